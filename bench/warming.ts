// What a long chat costs with its prompt cache kept warm and without, against a model that bills as Anthropic does.
import { setTimeout as sleep } from "node:timers/promises"
import { endings } from "../test/pi/support.ts"
import { call, type ModelRequest, type Reply, type Script } from "../test/support/model.ts"
import { Sandbox } from "../test/support/pi.ts"
import type { Pi } from "../test/support/rpc.ts"

/** Dollars for a million tokens. */
const PRICES = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 }
/** Pi refreshes 10 s before the end, so one refresh spans a wait that is just longer, as it does with five minutes. */
const LIFETIME_S = 30
const WAIT_S = LIFETIME_S + 2
const BYTES_PER_TOKEN = 4
const RUNS = 3

/** A request reads the longest prefix that was sent within the cache's lifetime, and writes the rest. */
function withCache(reply: (request: ModelRequest) => Reply): Script {
  const sentMs = new Map<string, number>()
  return (request) => {
    const prompt = [request.system, JSON.stringify(request.tools), ...request.messages.map(({ text }) => text)].join()
    const hits = [...sentMs].filter(([old, atMs]) => request.atMs - atMs < LIFETIME_S * 1000 && prompt.startsWith(old))
    const inputTokens = Math.ceil(prompt.length / BYTES_PER_TOKEN)
    const read = Math.ceil(Math.max(0, ...hits.map(([old]) => old.length)) / BYTES_PER_TOKEN)
    sentMs.set(prompt, request.atMs)
    const isRefresh = /"max_(completion_)?tokens":1\b/.test(request.body)
    return { ...(isRefresh ? { text: "." } : reply(request)), inputTokens, cache: { read, write: inputTokens - read } }
  }
}

export interface Scene {
  readonly command: string
  readonly runs: number
  readonly reply: (request: ModelRequest) => Reply
}

export const SCENES: Record<string, Scene> = {
  "A repeat just slower than the cache": {
    command: `/wakeup --times ${RUNS} every ${WAIT_S}s | Look`,
    runs: RUNS,
    reply: () => ({ text: "Nothing new." }),
  },
  "A wake-up's turn with one slow tool": {
    command: "/wakeup now | Build",
    runs: 1,
    reply: ({ last }) => (last.text.includes("Build") ? call("bash", { command: `sleep ${WAIT_S}` }) : { text: "OK" }),
  },
}

const sessionUsd = async (pi: Pi): Promise<number> => (await pi.send({ type: "get_session_stats" })).cost

/** By Pi's own totals, from the end of the user's turn that made the chat this long. */
export async function sceneUsd(scene: Scene, tokens: number, cacheWarming: "idle" | "off"): Promise<number> {
  const sandbox = await Sandbox.create({
    script: withCache(scene.reply),
    traits: { cost: PRICES, promptCache: { short: LIFETIME_S }, contextWindow: 10 * tokens },
    settings: { cacheWarming, wakeup: { maxDailyUsd: 1000 } },
  })
  try {
    const pi = await sandbox.start()
    await pi.prompt("x".repeat(tokens * BYTES_PER_TOKEN))
    const beforeUsd = await sessionUsd(pi)
    await pi.prompt(scene.command)
    await sleep(scene.runs * WAIT_S * 1000)
    await pi.waitFor(() => endings(sandbox).length === scene.runs)
    return (await sessionUsd(pi)) - beforeUsd
  } finally {
    await sandbox.dispose()
  }
}
