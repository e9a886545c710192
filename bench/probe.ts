// An extension that measures Pi from the inside, and the helpers that read it.
import type { Pi } from "../test/support/rpc.ts"

export const PROBE = `
import fs from "node:fs"
import { syncBuiltinESMExports } from "node:module"

export default (pi) => {
  let stallMs = 0, peakBytes = 0, planReads = 0, toolMs = [], lastMs, timer, calledMs
  const { readFile } = fs
  fs.readFile = (path, ...rest) => ((planReads += String(path).endsWith("WAKEUP.md")), readFile(path, ...rest))
  syncBuiltinESMExports()

  const tick = () => {
    stallMs = Math.max(stallMs, performance.now() - lastMs)
    peakBytes = Math.max(peakBytes, process.memoryUsage.rss())
    lastMs = performance.now()
  }
  const reset = async (mode) => {
    clearInterval(timer)
    ;[stallMs, peakBytes, planReads, toolMs, lastMs] = [0, 0, 0, [], performance.now()]
    if (mode !== "still") timer = setInterval(tick, 2).unref()
  }
  const read = async (_, ctx) => {
    tick()
    const { user, system } = process.cpuUsage()
    const [mb, peakMb] = [process.memoryUsage.rss() / 2 ** 20, peakBytes / 2 ** 20]
    ctx.ui.notify(JSON.stringify({ stallMs, mb, peakMb, planReads, toolMs, cpuMs: (user + system) / 1e3 }))
  }
  pi.on("tool_execution_start", () => void (calledMs = performance.now()))
  pi.on("tool_execution_end", () => void toolMs.push(performance.now() - calledMs))
  pi.registerCommand("probe-reset", { handler: reset })
  pi.registerCommand("probe", { handler: read })
}`

/** Since the last `/probe-reset`, except `mb` and `cpuMs`. */
export interface Reading {
  /** The longest gap of a 2 ms timer. `/probe-reset still` runs no timer, so that an idle Pi is idle. */
  readonly stallMs: number
  readonly mb: number
  readonly peakMb: number
  readonly planReads: number
  readonly toolMs: ReadonlyArray<number>
  readonly cpuMs: number
}

export const probe = async (pi: Pi): Promise<Reading> =>
  JSON.parse((await pi.prompt("/probe")).findLast((notice) => notice.startsWith("{"))!)

export const median = (values: ReadonlyArray<number>): number => values.toSorted((a, b) => a - b)[values.length >> 1]!
