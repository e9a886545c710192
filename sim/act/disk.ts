// Comes between any two file operations of a Pi, with a delay, an error, a kill, a freeze or an editor's save.
import * as Effect from "effect/Effect"
import { type DiskScript, type ErrorCode, HISTORY, PLAN } from "../../src/testing/index.ts"
import { readPlan } from "../plan.ts"
import { type Logged, SECOND } from "../Trace.ts"
import { PROJECTS, windowOf, type World } from "../World.ts"
import { touchPlan } from "./handEdits.ts"
import { sourceIn, typeCode } from "./markers.ts"
import { freezeOne } from "./pis.ts"
import { addLine, workIn } from "./proposals.ts"

/** Most operations only look. A fault there is allowed, but teaches less. */
const LOOKING_ODDS = 0.1
/** Pis that rewrite a file without end must fail the seed, not hang it. */
const MAX_EVENTS = 10_000

/** The copy of a file that is made beside it, to take its place. */
const COPY = /^(.*)\/\.([^/]+)\.[^./]+-tmp$/

const observeHistory = ({ harness, note }: World): void => {
  let before = ""
  harness.observe(HISTORY, (text, pid = 0) => {
    const isCut = !text.startsWith(before)
    const lines = isCut ? [] : text.slice(before.length).split("\n").filter(Boolean)
    before = text
    if (isCut) note({ type: "cut", pid })
    if (lines.length > 0) note({ type: "logged", pid, records: lines.map((line): Logged => JSON.parse(line)) })
  })
}

/** Also puts every version of the files that matter on the trace. */
export const diskOf = (world: World): DiskScript => {
  const { harness, dice, mix, note } = world
  /** What a file held when a Pi last worked on a new copy of it, by pid and path, until that Pi writes the file. */
  const staged = new Map<string, string | undefined>()
  /** Errors that last, by pid and path. */
  const outages = new Map<string, { readonly code: ErrorCode; readonly untilMs: number }>()

  observeHistory(world)
  for (const path of [PLAN, ...PROJECTS.map(sourceIn), ...PROJECTS.map(workIn)]) {
    harness.observe(path, (text, pid) => {
      if (pid === undefined && text === world.files.get(path)) return
      const key = `${pid} ${path}`
      const isAgain = pid !== undefined && !staged.has(key)
      const isBlind = staged.has(key) && staged.get(key) !== world.files.get(path)
      staged.delete(key)
      world.files.set(path, text)
      const written = path === PLAN && pid !== undefined ? readPlan(text).entries : []
      // A copy has its original's id until it is given its own, and stands below it.
      for (const { index, name, fields } of written.toReversed()) if (fields["id"]) world.names.set(index, name)
      note({ type: "version", path, text, pid, isBlind, isAgain })
    })
  }

  return ({ method, path, writes }, pid) => {
    if (method === "pollLock") return Effect.undefined
    if (world.trace.length > MAX_EVENTS) return Effect.sync(() => (note({ type: "runaway", pid }), "kill" as const))
    const key = `${pid} ${path}`
    const proceed = (): undefined => {
      if (method === "lock" && path.endsWith("plan.lock")) note({ type: "locked", pid })
      const original = writes ? COPY.exec(path)?.slice(1).join("/") : undefined
      if (original && method !== "remove") staged.set(`${pid} ${original}`, world.files.get(original))
    }
    const isAtWork = writes || method === "lock" || path.endsWith("-tmp")
    const outage = outages.get(key)
    const fail = (code: ErrorCode): Effect.Effect<ErrorCode> => (
      note({ type: "fault", pid, code, method, path }),
      Effect.succeed(code)
    )
    if (outage && writes && !world.isCalm && harness.now() < outage.untilMs) return fail(outage.code)
    if (world.isCalm || !(isAtWork || dice.chance(LOOKING_ODDS))) return Effect.succeed(proceed())

    const window = windowOf(world, pid)
    if (window?.state === "awake" && dice.chance(mix.disk.kill)) {
      window.state = "closed"
      note({ type: "killed", pid, before: `${method} ${path}` })
      return Effect.succeed("kill" as const)
    }
    if (dice.chance(mix.disk.error)) {
      const code = dice.pick(["EIO", "ENOSPC", "EMFILE", "EACCES"])
      if (dice.chance(0.25)) outages.set(key, { code, untilMs: harness.now() + dice.pick([3, 40]) * SECOND })
      return fail(code)
    }
    const after = (event: Effect.Effect<unknown>): Effect.Effect<undefined> => Effect.map(event, proceed)
    if (window?.state === "awake" && dice.chance(mix.disk.freeze)) return after(freezeOne(world, window))
    // The moment before a file is replaced is the one that matters most.
    if (dice.chance(mix.disk.save * (method === "swap" ? 8 : 1))) {
      const project = PROJECTS.find((one) => path === workIn(one))
      if (project) return after(addLine(world, project))
      return after(path.includes("main.ts") ? typeCode(world) : touchPlan(world))
    }
    return dice.chance(mix.disk.delay) ? after(Effect.sleep(dice.pick([1, 5, 60]))) : Effect.succeed(proceed())
  }
}
