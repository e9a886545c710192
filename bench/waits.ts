// Measures waiting and quiet runs in real Pi: `after` beside pi-processes, many checks at once, and tokens.
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { call, type Reply } from "../test/support/model.ts"
import type { Sandbox } from "../test/support/pi.ts"
import { median, probe } from "./probe.ts"
import { callTool, type Contender, inSandbox, ROUSE } from "./wakeups.ts"

const EXITS = 21
/** Its last act is to write down the time. */
const COMMAND = "sleep 0.4; date +%s%N > exited"

export const AFTER = (n: number): Reply =>
  call("wakeup", { action: "schedule", input: `now | Exit ${n}`, after: COMMAND })
export const PROCESS = (n: number): Reply =>
  call("process", { action: "start", name: `exit-${n}`, command: COMMAND, notify: { onSuccess: "turn" } })

/** From a command's exit until the model has the request. */
export const exitLatencyMs = (who: Contender, start: (n: number) => Reply): Promise<number> =>
  inSandbox(async (sandbox, open) => {
    const pi = await open(who)
    const delays: Array<number> = []
    for (let n = 0; n < EXITS; n++) {
      await callTool(sandbox, pi, start(n))
      const before = sandbox.model.requests.length
      // Not by polling, which would delay the model's own clock.
      await sleep(1700)
      const exitedMs = Number(sandbox.read(join(sandbox.project(), "exited"))) / 1e6
      delays.push(sandbox.model.requests[before]!.atMs - exitedMs)
    }
    return median(delays)
  })

/** The longest stall from `act` until the model has the prompt of an entry with this wait. */
const stallUntilPromptMs = (wait: string, act: (sandbox: Sandbox) => unknown, prepare = act): Promise<number> =>
  inSandbox(async (sandbox, open) => {
    const pi = await open(ROUSE)
    prepare(sandbox)
    // Pi's own first request is slow, and is not what is measured here.
    await pi.prompt("Hello")
    await pi.prompt(`/wakeup ${wait} in 2s | Look`)
    await pi.prompt("/probe-reset")
    act(sandbox)
    await pi.waitFor(() => sandbox.model.requests.length > 1)
    return (await probe(pi)).stallMs
  })

export const floodStallMs = (mb: number): Promise<number> =>
  stallUntilPromptMs(`--after "yes Compiling one more module | head -c ${mb}000000"`, () => {})

export function newsStallMs(lines: number): Promise<number> {
  const old = Array.from({ length: lines }, (_, n) => `Comment number ${n}\n`).join("")
  const feed = (text: string) => (sandbox: Sandbox) => sandbox.project("app", { feed: text })
  return stallUntilPromptMs(`--watch "cat feed"`, feed(`New\n${old}Newer\n`), feed(old))
}

const numbered = (line: (n: number) => string): string => Array.from({ length: 10_000 }, (_, n) => line(n)).join("")
const comment = (n: number): string => `  Comment number ${n} of this page\n`
const item = (n: number): string => `<li class="item">Comment number ${n}</li>`

/** Outputs of 10,000 lines, or of one of 400 KB, before and after. Indented lines are the slower to compare. */
export const CHANGES: Record<string, readonly [before: string, after: string]> = {
  "all changed": [numbered(comment), numbered((n) => comment(n + 10_000))],
  "every second": [numbered(comment), numbered((n) => comment(n % 2 ? n : n + 10_000))],
  shuffled: [numbered(comment), numbered((n) => comment((n * 7919) % 10_000))],
  "one line": [numbered(item), numbered((n) => item(n % 4000 === 1 ? -n : n))],
}

export function changeStallMs([before, after]: readonly [string, string]): Promise<number> {
  const feed = (text: string) => (sandbox: Sandbox) => sandbox.project("app", { feed: text })
  return stallUntilPromptMs(`--watch "cat feed"`, feed(after), feed(before))
}

/** The longest stall while this many repeats fall due together, each with a check that finds nothing. */
export const checksStallMs = (count: number): Promise<number> =>
  inSandbox(async (sandbox, open) => {
    const due = `${new Date(Date.now() + 5000).toISOString().slice(0, 19)}Z`
    const lines = Array.from(
      { length: count },
      (_, n) => `${n}. [ ] ${due} | Job ${n}\n      - every: 1d\n      - if: test -e done-${n}\n`,
    )
    sandbox.write(sandbox.planPath, lines.join(""))
    const pi = await open(ROUSE)
    await sleep(Date.parse(due) - 500 - Date.now())
    await pi.prompt("/probe-reset")
    while (sandbox.read(sandbox.planPath).includes(due)) await sleep(250)
    return (await probe(pi)).stallMs
  })

/** The input of this many runs in one chat that each read 1.7 KB and find nothing, at four bytes to a token. */
export const quietTokens = (runs: number): Promise<number> =>
  inSandbox(async (sandbox, open) => {
    sandbox.configure({ wakeup: { maxUnattendedRuns: 1e6 } })
    sandbox.project("app", { "status.txt": "All systems are working as usual.\n".repeat(50) })
    sandbox.model.script = ({ last }) => (last.role === "tool" ? "NO_REPLY" : call("read", { path: "status.txt" }))
    const pi = await open(ROUSE)
    await pi.prompt("/wakeup every 1d | Read status.txt, and report what is wrong")
    for (let run = 1; run <= runs; run++) {
      await pi.prompt("/wakeup run 0")
      await pi.waitFor(
        () => sandbox.model.requests.length === 2 * run && !sandbox.read(sandbox.planPath).includes("[~]"),
      )
    }
    return Math.round(sandbox.model.requests.reduce((bytes, { body }) => bytes + Buffer.byteLength(body), 0) / 4)
  })
