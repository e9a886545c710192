// Measures what watching a large project costs Pi.
import { appendFileSync, readFileSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { cardNumber, markerProject, obliging } from "../test/pi/markers-rig.ts"
import { Sandbox } from "../test/support/pi.ts"
import type { Pi } from "../test/support/rpc.ts"
import { median, PROBE, probe, type Reading } from "./probe.ts"

export interface MarkerFigures {
  /** From spawning Pi to its first reply, as medians. */
  readonly startMs: { readonly bare: number; readonly unused: number; readonly watching: number }
  /** The peak of resident memory over a bare Pi's: with no glob, from the start, in a scan, and some time after it. */
  readonly extraMb: Record<"unused" | "watching" | "scanning" | "rested", number>
  /** The longest that Pi's event loop was held, from its first reply on. */
  readonly stallMs: { readonly bare: number; readonly start: number; readonly scan: number; readonly jobs: number }
  /** Processor time, children included: from spawning Pi until it rests, less a bare Pi's, as a median; and in a scan. */
  readonly busyMs: { readonly start: number; readonly scan: number }
  /** The share of a core, in percent, while a watched log is appended to 100 times a second. */
  readonly appending: { readonly plain: number; readonly withMarker: number }
  /** From the end of the quiet time until the model has the request, for each job. */
  readonly latencyMs: ReadonlyArray<number>
}

const FILES_EACH = 10
const STARTS = 7
const JOBS = 3
const SCANS = 3
const SCAN_LIMIT_MS = 300_000
/** Long enough for the first scan to be under way. */
const START_MS = 3000
const DEBOUNCE_MS = 3000
const REST_MS = 1000
/** Long enough for V8 to give back what it no longer uses. */
const COLLECT_MS = 45_000

const APPEND_MS = 10_000
const TICK_MS = 10

/** What a process and the children that it has waited for have used. It needs Linux. */
const processorMs = ({ pid }: Pi): number => {
  const ticks = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]!.split(" ").slice(11, 15)
  return TICK_MS * ticks.reduce((sum, each) => sum + Number(each), 0)
}

async function processorMsAtRest(pi: Pi): Promise<number> {
  for (let last = -Infinity; ;) {
    await sleep(REST_MS)
    const now = processorMs(pi)
    if (now - last <= TICK_MS) return now
    last = now
  }
}

/** The log starts at 200 KB. */
async function shareWhileAppending(pi: Pi, path: string, firstLine: string): Promise<number> {
  const line = "2027-03-01T10:00:00Z info request served in 12 ms\n"
  appendFileSync(path, firstLine + line.repeat(4000))
  const [beganMs, usedMs] = [performance.now(), processorMs(pi)]
  const timer = setInterval(() => appendFileSync(path, line), 10)
  await sleep(APPEND_MS)
  clearInterval(timer)
  return (100 * (processorMs(pi) - usedMs)) / (performance.now() - beganMs)
}

/** Does something, and reads the probe once Pi has gone quiet. */
async function during(pi: Pi, act?: () => Promise<unknown>): Promise<Reading> {
  await pi.prompt("/probe-reset")
  const first = await probe(pi)
  await act?.()
  for (let last = first; ;) {
    await sleep(REST_MS)
    const now = await probe(pi)
    if (now.cpuMs - last.cpuMs < REST_MS / 20) return { ...now, cpuMs: now.cpuMs - first.cpuMs }
    last = now
  }
}

/** What git is told once the files are there. */
const GIT_STEPS = {
  tracked: ["init", "add --all", "-c gc.auto=0 commit --quiet --message=Start"],
  untracked: ["init", "commit --quiet --allow-empty --message=Start"],
  "no repository": [],
} as const
export type Tracking = keyof typeof GIT_STEPS

async function plant(sandbox: Sandbox, files: number, tracking: Tracking = "tracked"): Promise<void> {
  const root = sandbox.project()
  for (let index = 0; index < files; index++) {
    const folder = Math.floor(index / FILES_EACH)
    sandbox.write(`${root}/src/p${folder % 50}/m${folder}/f${index}.ts`, `export const value = ${index}\n`.repeat(40))
  }
  // git reads a file again at every look if it is as new as the index, which in a real project few are.
  await sleep(REST_MS)
  for (const args of GIT_STEPS[tracking]) await sandbox.exec(["git", ...args.split(" ")])
}

/** A child's processor time counts only once it has ended, so this waits for the scan's end. */
async function scanOnce(pi: Pi): Promise<void> {
  await pi.prompt("/llmiterate scan")
  await pi.waitFor(() => !pi.statuses.get("llmiterate")?.includes("scanning"), SCAN_LIMIT_MS)
}

/** Gives the probe's reading of a scan, whose processor time includes that of Pi's children. */
async function duringScan(pi: Pi): Promise<Reading> {
  const reading = await during(pi, () => scanOnce(pi))
  // The probe's timer takes processor time too, so that is measured in a second scan.
  await pi.prompt("/probe-reset still")
  const usedMs = await processorMsAtRest(pi)
  await scanOnce(pi)
  return { ...reading, cpuMs: (await processorMsAtRest(pi)) - usedMs }
}

export interface ScanFigures {
  /** The peak of resident memory over a bare Pi's: from the start until Pi rests, and in a scan. */
  readonly extraMb: Record<"watching" | "scanning", number>
  /** Children included. */
  readonly busyMs: number
  readonly stallMs: number
}

/** The medians of each extension, whose Pis take turns in one project. */
export async function measureScans(
  extensions: ReadonlyArray<string>,
  files: number,
  tracking: Tracking,
): Promise<Array<ScanFigures>> {
  const sandbox = await Sandbox.create({ loadPackage: false })
  try {
    await plant(sandbox, files, tracking)
    sandbox.configure({ llmiterate: { include: ["src/**/*.ts"] } })
    const probePath = sandbox.write("probe.js", PROBE)
    // A first start compiles each extension, which takes memory that no later one does.
    for (const extension of extensions) await (await sandbox.start({ extensions: [probePath, extension] })).quit()
    const idle = await sandbox.start({ extensions: [probePath] })
    const bare = await during(idle).finally(() => idle.quit())
    const rounds = extensions.map((): Array<{ watching: Reading; scan: Reading }> => [])
    for (let round = 0; round < SCANS; round++) {
      for (const [at, extension] of extensions.entries()) {
        const pi = await sandbox.start({ extensions: [probePath, extension] })
        const watching = await during(pi, () => sleep(START_MS))
        rounds[at]!.push({ watching, scan: await duringScan(pi) })
        await pi.quit()
      }
    }
    return rounds.map((all) => ({
      extraMb: {
        watching: median(all.map(({ watching }) => watching.peakMb)) - bare.peakMb,
        scanning: median(all.map(({ scan }) => scan.peakMb)) - bare.peakMb,
      },
      busyMs: median(all.map(({ scan }) => scan.cpuMs)),
      stallMs: median(all.map(({ scan }) => scan.stallMs)),
    }))
  } finally {
    await sandbox.dispose()
  }
}

/** `extension` is a path for Pi's `-e`: this checkout, or an unpacked llmiterate. */
export async function measureMarkers(extension: string, files: number): Promise<MarkerFigures> {
  const sandbox = await Sandbox.create({ loadPackage: false })
  try {
    await plant(sandbox, files)
    const probePath = sandbox.write("probe.js", PROBE)
    const start = (kind: keyof MarkerFigures["startMs"]): Promise<Pi> => {
      sandbox.configure({ llmiterate: { include: kind === "watching" ? ["src/**/*.ts"] : [] } })
      return sandbox.start({ extensions: kind === "bare" ? [probePath] : [probePath, extension] })
    }

    const starts = { bare: [] as Array<number>, unused: [] as Array<number>, watching: [] as Array<number> }
    const used = { bare: [] as Array<number>, watching: [] as Array<number> }
    for (let round = 0; round < STARTS; round++) {
      for (const kind of ["bare", "unused", "watching"] as const) {
        const beganMs = performance.now()
        const pi = await start(kind)
        starts[kind].push(performance.now() - beganMs)
        if (kind !== "unused") used[kind].push(await processorMsAtRest(pi))
        await pi.quit()
      }
    }

    const atRest = async (kind: "bare" | "unused"): Promise<Reading> => {
      const idle = await start(kind)
      return during(idle).finally(() => idle.quit())
    }
    const bare = await atRest("bare")
    const unused = await atRest("unused")
    const pi = await start("watching")
    const watching = await during(pi)
    const latencyMs: Array<number> = []
    const jobs = await during(pi, async () => {
      for (let job = 0; job < JOBS; job++) {
        const dueMs = Date.now() + DEBOUNCE_MS
        sandbox.write(`${sandbox.project()}/src/p0/m0/f${job}.ts`, `LLM job ${job}\n`)
        latencyMs.push((await pi.waitFor(() => sandbox.model.requests[job])).atMs - dueMs)
        await sleep(REST_MS)
      }
    })
    const scan = await duringScan(pi)
    await pi.prompt("/probe-reset still")
    await sleep(COLLECT_MS)
    const rested = await during(pi)
    await pi.prompt("/probe-reset still")
    const log = (name: string): string => `${sandbox.project()}/src/p0/${name}.ts`
    const plain = await shareWhileAppending(pi, log("plain"), "")
    const withMarker = await shareWhileAppending(pi, log("marked"), "LLM client ready\n")

    return {
      startMs: { bare: median(starts.bare), unused: median(starts.unused), watching: median(starts.watching) },
      extraMb: {
        unused: unused.peakMb - bare.peakMb,
        watching: watching.peakMb - bare.peakMb,
        scanning: scan.peakMb - bare.peakMb,
        rested: rested.peakMb - bare.peakMb,
      },
      stallMs: { bare: bare.stallMs, start: watching.stallMs, scan: scan.stallMs, jobs: jobs.stallMs },
      busyMs: { start: median(used.watching) - median(used.bare), scan: scan.cpuMs },
      appending: { plain, withMarker },
      latencyMs,
    }
  } finally {
    await sandbox.dispose()
  }
}

/** From the command to its answer, for a job in a file of this many lines to which the user has added since. */
export async function undoMs(lines: number): Promise<number> {
  const sandbox = await Sandbox.create({ script: obliging })
  try {
    const code = Array.from({ length: lines }, (_, n) => `export const value${n} = ${n}\n`).join("")
    const project = await markerProject(sandbox, { "a.ts": code })
    const pi = await project.start()
    const times: Array<number> = []
    for (let job = 1; job <= JOBS; job++) {
      project.save("a.ts", `${code}LLM job ${"again ".repeat(job)}now\n`)
      await cardNumber(pi, job)
      project.save("a.ts", `mine()\n${project.read("a.ts")}`)
      const beganMs = performance.now()
      await pi.prompt("/llmiterate undo")
      times.push(performance.now() - beganMs)
      if (project.read("a.ts").includes("did(")) throw new Error(`Nothing was undone: ${pi.notices.at(-1)}`)
      project.save("a.ts", code)
      await sleep(REST_MS)
    }
    return median(times)
  } finally {
    await sandbox.dispose()
  }
}
