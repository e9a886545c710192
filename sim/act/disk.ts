// Comes between any two file operations of a Pi, with a delay, an error, a kill, a freeze or an editor's save.
import * as Effect from "effect/Effect"
import { type DiskScript, HISTORY, PLAN } from "../../src/testing/index.ts"
import type { Logged } from "../Trace.ts"
import { PROJECTS, windowOf, type World } from "../World.ts"
import { editPlan } from "./handEdits.ts"
import { sourceIn, typeCode } from "./markers.ts"
import { freezeOne } from "./pis.ts"

/** Most operations only look. A fault there is allowed, but teaches less. */
const LOOKING_ODDS = 0.1

const observeHistory = ({ harness, note }: World): void => {
  let length = 0
  harness.observe(HISTORY, (text, pid = 0) => {
    const lines = text.slice(length).split("\n").filter(Boolean)
    length = text.length
    if (lines.length === 0) return
    note({ type: "logged", pid, records: lines.map((line): Logged => JSON.parse(line)) })
  })
}

/** Also puts every version of the files that matter on the trace. */
export const diskOf = (world: World): DiskScript => {
  const { harness, dice, mix, note } = world
  /** Who has read or written each file since it last changed. */
  const informed = new Map<string, Set<number>>()
  /** Who has written each file since they last wrote a copy of it. */
  const writers = new Map<string, Set<number>>()

  observeHistory(world)
  for (const path of [PLAN, ...PROJECTS.map(sourceIn)]) {
    harness.observe(path, (text, pid) => {
      if (pid === undefined && text === world.files.get(path)) return
      const isBlind = pid !== undefined && !informed.get(path)?.has(pid)
      const isAgain = pid !== undefined && (writers.get(path)?.has(pid) ?? false)
      if (pid !== undefined) writers.set(path, (writers.get(path) ?? new Set<number>()).add(pid))
      world.files.set(path, text)
      informed.set(path, new Set())
      note({ type: "version", path, text, pid, isBlind, isAgain })
    })
  }

  return ({ method, path, writes }, pid) => {
    const proceed = (): undefined => {
      if (method === "lock" && path.endsWith("plan.lock")) note({ type: "locked", pid })
      if (method === "readFile") informed.get(path)?.add(pid)
      if (writes && path.endsWith("-tmp")) writers.get(path.replace(/\.([^/]+)\.[^./]+$/, "$1"))?.delete(pid)
    }
    const isAtWork = writes || method === "lock" || path.endsWith("-tmp")
    if (world.isCalm || !(isAtWork || dice.chance(LOOKING_ODDS))) return Effect.succeed(proceed())

    const window = windowOf(world, pid)
    if (window?.state === "awake" && dice.chance(mix.disk.kill)) {
      window.state = "closed"
      note({ type: "killed", pid, before: `${method} ${path}` })
      return Effect.succeed("kill" as const)
    }
    if (dice.chance(mix.disk.error)) {
      const code = dice.pick(["EIO", "ENOSPC", "EMFILE", "EACCES"])
      note({ type: "fault", pid, code, method, path })
      return Effect.succeed(code)
    }
    const after = (event: Effect.Effect<unknown>): Effect.Effect<undefined> => Effect.map(event, proceed)
    if (window?.state === "awake" && dice.chance(mix.disk.freeze)) return after(freezeOne(world, window))
    // The moment before a file is replaced is the one that matters most.
    if (dice.chance(mix.disk.save * (method === "swap" ? 8 : 1))) {
      return after(path.includes("main.ts") ? typeCode(world) : editPlan(world))
    }
    return dice.chance(mix.disk.delay) ? after(Effect.sleep(dice.pick([1, 5, 60]))) : Effect.succeed(proceed())
  }
}
