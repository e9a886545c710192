// The processor time of a quiet run, in a chat that has had many before it.
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { HISTORY, HOME, makeHarness, PLAN } from "../src/testing/index.ts"
import { call } from "../test/support/model.ts"
import { CHECKOUT, type Sandbox } from "../test/support/pi.ts"
import type { Pi } from "../test/support/rpc.ts"
import { probe } from "./probe.ts"
import { inSandbox } from "./wakeups.ts"

const REPEAT = "/wakeup every 2d | Read status.txt, and report what is wrong"
const WARM_UP_TURNS = 5
const TIMED_TURNS = 20

/** The plan and history after this many quiet runs, a second apart. */
const storedAfter = Effect.fnUntraced(function* (runs: number) {
  const now = new Date(Date.now() - (runs + 60) * 1000).toISOString()
  const machine = yield* makeHarness({ now, model: () => Effect.succeed("NO_REPLY") })
  const pi = yield* machine.start()
  yield* pi.command(REPEAT)
  for (let run = 0; run < runs; run++) yield* Effect.andThen(pi.command("/wakeup run 0"), machine.advance("1 second"))
  return { plan: yield* machine.read(PLAN), history: yield* machine.read(HISTORY) }
}, Effect.scoped)

async function quietRun(sandbox: Sandbox, pi: Pi): Promise<void> {
  const settled = pi.eventsOf("agent_settled").length
  await pi.prompt("/wakeup run 0")
  await pi.waitFor(
    () => pi.eventsOf("agent_settled").length > settled && !sandbox.read(sandbox.planPath).includes("[~]"),
  )
}

/** Adds copies of the session's last run to it, each with ids of its own. */
function withCopies(session: string, copies: number): string {
  const lines = session.trimEnd().split("\n")
  const run = lines.slice(lines.findLastIndex((line) => line.includes('"customType":"wakeup"')))
  const entries: Array<{ id: string; targetId?: string }> = run.map((line) => JSON.parse(line))
  let parentId = entries.at(-1)!.id
  for (let copy = 0; copy < copies; copy++) {
    for (const entry of entries) {
      const id = `${entry.id}-${copy}`
      lines.push(JSON.stringify({ ...entry, id, parentId, targetId: entry.targetId && `${entry.targetId}-${copy}` }))
      parentId = id
    }
  }
  return `${lines.join("\n")}\n`
}

/** Stores what this many quiet runs leave, and gives the file of their session. */
async function fillChat(sandbox: Sandbox, runs: number): Promise<string> {
  const { plan, history } = await Effect.runPromise(storedAfter(runs))
  sandbox.write(sandbox.planPath, plan)
  sandbox.write(join(sandbox.agentDir, "wakeup-history.jsonl"), history.replaceAll(HOME, sandbox.home))
  sandbox.project("app", { "status.txt": "All systems are working as usual.\n".repeat(50) })
  sandbox.model.script = ({ last }) => (last.role === "tool" ? "NO_REPLY" : call("read", { path: "status.txt" }))
  const pi = await sandbox.start({ extensions: [CHECKOUT] })
  await pi.prompt("Hello")
  await quietRun(sandbox, pi)
  const file = (await pi.state()).sessionFile!
  await pi.quit()
  return sandbox.write(file, withCopies(sandbox.read(file), runs))
}

async function meanCpuMs(pi: Pi, turn: () => Promise<unknown>): Promise<number> {
  for (let count = 0; count < WARM_UP_TURNS; count++) await turn()
  const before = await probe(pi)
  for (let count = 0; count < TIMED_TURNS; count++) await turn()
  const after = await probe(pi)
  await pi.quit()
  return (after.cpuMs - before.cpuMs) / TIMED_TURNS
}

/** `bareMs` is for a typed turn with the same two requests, in the same session, in a Pi without pi-rouse. */
export const quietRunCpuMs = (earlierRuns: number): Promise<{ runMs: number; bareMs: number }> =>
  inSandbox(async (sandbox) => {
    const file = await fillChat(sandbox, earlierRuns)
    const copy = sandbox.write("copy.jsonl", sandbox.read(file))
    const probePath = join(sandbox.root, "probe.js")
    const pi = await sandbox.start({ args: ["--session", file], extensions: [probePath, CHECKOUT] })
    const runMs = await meanCpuMs(pi, () => quietRun(sandbox, pi))
    const bare = await sandbox.start({ args: ["--session", copy], extensions: [probePath] })
    return { runMs, bareMs: await meanCpuMs(bare, () => bare.prompt("Read status.txt")) }
  })
