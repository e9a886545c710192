// Measures bare Pi, pi-schedule-prompt and pi-rouse in turn, in real Pi against one scripted model.
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { serveProvider } from "../test/pi/provider-rig.ts"
import { call, type Reply } from "../test/support/model.ts"
import { CHECKOUT, Sandbox } from "../test/support/pi.ts"
import type { Pi } from "../test/support/rpc.ts"
import { median, PROBE, probe } from "./probe.ts"
import { adopt, typePlan } from "./stored.ts"

const STARTS = 41
const RESTS = 7
const CALLS = 51
const FIRINGS = 21
/** V8 collects its garbage a few times in a process's first 20 s. */
const SETTLE_MS = 30_000
const IDLE_MS = 30_000
/** Within 24 days, past which the peer fires at once. */
const FAR = `${new Date(Date.now() + 20 * 86_400_000).toISOString().slice(0, 19)}Z`

export interface Contender {
  readonly extensions: ReadonlyArray<string>
  readonly schedule: (time: string, action: string) => Reply
  readonly list: Reply
  /** Stores this many entries that are far in the future. */
  readonly fill: (sandbox: Sandbox, count: number) => Promise<void> | void
}

const actions = (count: number): Array<string> =>
  Array.from({ length: count }, (_, n) => `Check the build of branch ${n}`)

function typeEntries(sandbox: Sandbox, count: number): void {
  const lines = actions(count).map(
    (action, n) => `${100 + n}. [ ] ${FAR} | ${action}\n     - project: ~/app\n     - session: s\n`,
  )
  typePlan(sandbox, `> N: task index, starts from ${100 + count}\n\n${lines.join("")}`)
}

export const BARE: Contender = { extensions: [], schedule: () => ({}), list: {}, fill: () => {} }

export const ROUSE: Contender = {
  extensions: [CHECKOUT],
  schedule: (time, action) => call("wakeup", { action: "schedule", input: `${time} | ${action}` }),
  list: call("wakeup", { action: "check" }),
  fill: (sandbox, count) => {
    typeEntries(sandbox, count)
    return adopt(sandbox)
  },
}

/** With a plan that it has never seen, as after an upgrade. */
export const ROUSE_AT_FIRST: Contender = { ...ROUSE, fill: typeEntries }

export const schedulePrompt = (path: string): Contender => ({
  extensions: [path],
  schedule: (schedule, prompt) => call("schedule_prompt", { action: "add", type: "once", schedule, prompt }),
  list: call("schedule_prompt", { action: "list" }),
  fill: (sandbox, count) => {
    const base = { schedule: FAR, enabled: true, type: "once", createdAt: FAR, runCount: 0 }
    const jobs = actions(count).map((prompt, n) => ({ ...base, id: `job${n}`, name: `job-${n}`, prompt }))
    sandbox.write(
      join(sandbox.project(), ".pi", "schedule-prompts.json"),
      JSON.stringify({ version: 1, jobs }, null, 2),
    )
  },
})

/** It runs commands and has no times, so it stores nothing. */
export const processes = (path: string): Contender => ({ ...BARE, extensions: [path] })

export async function inSandbox<A>(
  measure: (sandbox: Sandbox, start: (who: Contender) => Promise<Pi>) => Promise<A>,
): Promise<A> {
  const sandbox = await Sandbox.create({ loadPackage: false })
  const probePath = sandbox.write("probe.js", PROBE)
  try {
    return await measure(sandbox, ({ extensions }) => sandbox.start({ extensions: [probePath, ...extensions] }))
  } finally {
    await sandbox.dispose()
  }
}

/** Takes turns, so that a slow moment of the machine costs all alike. The first round only warms the caches. */
export async function inTurn<Who, A>(
  all: ReadonlyArray<Who>,
  rounds: number,
  measure: (who: Who) => Promise<A>,
): Promise<Array<Array<A>>> {
  const results = all.map((): Array<A> => [])
  for (let round = 0; round <= rounds; round++)
    for (const [at, who] of all.entries()) results[at]!.push(await measure(who))
  return results.map((own) => own.slice(1))
}

/** From spawning Pi to its first reply. */
export const startUpMs = (all: ReadonlyArray<Contender>): Promise<Array<number>> =>
  inSandbox(async (sandbox) => {
    const times = await inTurn(all, STARTS, async ({ extensions }) => {
      const beganMs = performance.now()
      const pi = await sandbox.start({ extensions })
      const tookMs = performance.now() - beganMs
      await pi.quit()
      return tookMs
    })
    return times.map(median)
  })

/** The two seconds after Pi's first reply. */
export const atRest = (all: ReadonlyArray<Contender>): Promise<Array<{ stallMs: number; mb: number }>> =>
  inSandbox(async (_, start) => {
    const readings = await inTurn(all, RESTS, async (who) => {
      const pi = await start(who)
      await pi.prompt("/probe-reset")
      await sleep(2000)
      return probe(pi).finally(() => pi.quit())
    })
    return readings.map((own) => ({
      stallMs: median(own.map(({ stallMs }) => stallMs)),
      mb: median(own.map(({ mb }) => mb)),
    }))
  })

/** The system prompt and the tools of each of two requests. */
export const requestBytes = (who: Contender): Promise<Array<number>> =>
  inSandbox(async (sandbox, start) => {
    await who.fill(sandbox, 3)
    const pi = await start(who)
    for (const text of ["One", "Two"]) await pi.prompt(text)
    return sandbox.model.requests.map(({ system, body }) =>
      Buffer.byteLength(JSON.stringify([system, JSON.parse(body).tools])),
    )
  })

/** The instructions and the tools as Pi's Codex adapter sends them, which is with strict sampling where a tool asks for it. */
export const strictBytes = (who: Contender): Promise<number> =>
  inSandbox(async (sandbox, start) => {
    const requests = await serveProvider(sandbox, "openai-codex-responses", () => ({ status: 400, body: {} }))
    await (await start(who)).prompt("One")
    const { instructions, tools } = JSON.parse(requests[0]!)
    return Buffer.byteLength(JSON.stringify([instructions, tools]))
  })

/** What `pi install` leaves on disk, dependencies included. */
export const installedMb = (install: (sandbox: Sandbox) => Promise<unknown>): Promise<number> =>
  inSandbox(async (sandbox) => {
    await install(sandbox)
    return Number.parseInt(await sandbox.exec(["du", "-sk", join(sandbox.agentDir, "npm", "node_modules")])) / 1024
  })

export const callTool = async (sandbox: Sandbox, pi: Pi, reply: Reply): Promise<void> => {
  sandbox.model.script = ({ last }) => (last.text === "Go" ? reply : "OK")
  await pi.prompt("Go")
}

/** From the due time until the model has the request. */
export const latency = (who: Contender): Promise<{ medianMs: number; missed: number }> =>
  inSandbox(async (sandbox, start) => {
    const pi = await start(who)
    const dues = Array.from({ length: FIRINGS }, (_, n) => Math.ceil(Date.now() / 1000 + 3 + n) * 1000)
    const calls = dues.flatMap((dueMs) => who.schedule(new Date(dueMs).toISOString(), `due-${dueMs}`).calls!)
    await callTool(sandbox, pi, { calls })
    const arrival = (dueMs: number) =>
      sandbox.model.requests.find(({ last }) => last.role === "user" && last.text.includes(`due-${dueMs}`))
    // Not by polling, which would delay the model's own clock.
    await sleep(dues.at(-1)! + 500 - Date.now())
    const delays = dues.map((dueMs) => (arrival(dueMs)?.atMs ?? NaN) - dueMs).filter(Number.isFinite)
    return { medianMs: median(delays), missed: FIRINGS - delays.length }
  })

/** `standby` is a second Pi beside the owner, and `held` an owner whose due entry waits for a usage limit. */
export const idle = (who: Contender, role?: "standby" | "held"): Promise<{ percent: number; planReads: number }> =>
  inSandbox(async (sandbox, start) => {
    await who.fill(sandbox, 500)
    if (role === "standby") await (await start(who)).prompt("/wakeup check")
    const pi = await start(who)
    if (role === "held") {
      sandbox.model.script = () => ({ status: 429, headers: { "retry-after": "10800" } })
      await pi.prompt("/wakeup now | Deploy")
      await pi.waitFor(() => pi.statuses.get("wakeup")?.includes("usage limit"))
    }
    await sleep(SETTLE_MS)
    await pi.prompt("/probe-reset still")
    const before = await probe(pi)
    await sleep(IDLE_MS)
    const after = await probe(pi)
    return { percent: (100 * (after.cpuMs - before.cpuMs)) / IDLE_MS, planReads: after.planReads }
  })

export interface ToolFigures {
  readonly scheduleMs: number
  readonly listMs: number
  readonly listBytes: number
  /** From Pi's first reply until it has read what is stored. */
  readonly stallMs: number
}

export const withEntries = (
  who: Contender,
  count: number,
  prepare?: (sandbox: Sandbox) => Promise<void>,
): Promise<ToolFigures> =>
  inSandbox(async (sandbox, start) => {
    await prepare?.(sandbox)
    await who.fill(sandbox, count)
    const pi = await start(who)
    await pi.prompt("/probe-reset")
    await sleep(2000)
    const { stallMs } = await probe(pi)
    const timed = async (reply: (n: number) => Reply, calls: number): Promise<number> => {
      await pi.prompt("/probe-reset still")
      for (let n = 0; n < calls; n++) await Promise.all([callTool(sandbox, pi, reply(n)), sleep(100)])
      return median((await probe(pi)).toolMs)
    }
    const scheduleMs = await timed((n) => who.schedule(FAR, `One more, number ${n}`), CALLS)
    const listMs = await timed(() => who.list, 3)
    return { scheduleMs, listMs, stallMs, listBytes: Buffer.byteLength(sandbox.model.requests.at(-1)!.last.text) }
  })
