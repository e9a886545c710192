// `npm run bench [weight] [wakeups] [waits] [warming] [quiet] [away] [copies] [markers] [job] [commands] [scans] [harness]`: pi-rouse beside its peers, as a table of medians and ratios.
import { writeFileSync } from "node:fs"
import { availableParallelism, cpus } from "node:os"
import { join } from "node:path"
import { install, installFromTarball, installPackages } from "../test/support/install.ts"
import { CHECKOUT, Sandbox } from "../test/support/pi.ts"
import * as Away from "./away.ts"
import { TABLES } from "./commands.ts"
import { type CopyFigures, diskAfterJobs, LARGE, measureCopies, measureLarge } from "./copies.ts"
import { measureYear } from "./harness.ts"
import { measureMarkerJob } from "./markerJob.ts"
import { type MarkerFigures, measureMarkers, measureScans, undoMs } from "./markers.ts"
import { median } from "./probe.ts"
import { quietRunCpuMs } from "./quiet.ts"
import { fillHistory } from "./stored.ts"
import * as Waits from "./waits.ts"
import * as Wakeups from "./wakeups.ts"
import { SCENES, sceneUsd } from "./warming.ts"

const { BARE, ROUSE } = Wakeups
const PEERS = ["pi-schedule-prompt@0.4.1", "@aliou/pi-processes@0.12.0", "@bugabinga/pi-ext-llmiterate@0.1.0"]

const row = (...cells: Array<string>): void => console.log(`| ${cells.join(" | ")} |`)
const head = (...cells: Array<string>): void =>
  console.log(`\n| ${cells.join(" | ")} |\n${"|---".repeat(cells.length)}|`)
const ms = (value: number): string => `${value.toFixed(value < 20 ? 1 : 0)} ms`
const extraMb = (value: number): string => `${value < 0 ? "" : "+"}${value.toFixed(1)} MB`
const against = (value: number, base: number): string => `${ms(value)} (${(value / base).toFixed(2)}×)`

async function each<Who, A>(some: ReadonlyArray<Who>, measure: (who: Who) => Promise<A>): Promise<Array<A>> {
  const results: Array<A> = []
  for (const who of some) results.push(await measure(who))
  return results
}

const schedulePrompt = (packages: string): Wakeups.Contender =>
  Wakeups.schedulePrompt(join(packages, "pi-schedule-prompt"))
const processes = (packages: string): Wakeups.Contender => Wakeups.processes(join(packages, "@aliou", "pi-processes"))

async function weight(packages: string): Promise<void> {
  const all = [BARE, schedulePrompt(packages), processes(packages), ROUSE]
  head("Weight", "Bare Pi", "pi-schedule-prompt", "pi-processes", "pi-rouse")
  const [bare, ...bytes] = await each(all, Wakeups.requestBytes)
  const added = bytes.map((sizes) => sizes.map((size, at) => size - bare![at]!).join(", "))
  row("Bytes added to the 1st and 2nd request", "", ...added)
  const [strictBare, ...strict] = await each(all, Wakeups.strictBytes)
  row("The same, under strict sampling", "", ...strict.map((size) => String(size - strictBare!)))
  const empty = join(packages, "empty.ts")
  writeFileSync(empty, "export default (): void => {}\n")
  const [emptyMs, ...starts] = await Wakeups.startUpMs([{ ...BARE, extensions: [empty] }, ...all])
  row("Start-up, warm", ...starts.map((took, at) => (at === 0 ? ms(took) : against(took, starts[0]!))))
  row("The same, with an extension that does nothing", against(emptyMs!, starts[0]!), "", "", "")
  const rests = await Wakeups.atRest(all)
  row("Longest stall afterwards", ...rests.map(({ stallMs }) => ms(stallMs)))
  row("Memory", ...rests.map(({ mb }, at) => (at === 0 ? `${mb.toFixed(0)} MB` : extraMb(mb - rests[0]!.mb))))
  const idle = await Promise.all([
    ...all.map((who) => Wakeups.idle(who)),
    Wakeups.idle(ROUSE, "standby"),
    Wakeups.idle(ROUSE, "held"),
  ])
  const shares = idle.map(({ percent }) => `${percent.toFixed(3)}%`)
  row("Idle with 500 entries, share of a core", ...shares.slice(0, all.length))
  row("The same: standby, held by a provider", "", "", "", shares.slice(all.length).join(", "))
  const reads = idle.slice(all.length - 1).map(({ planReads }) => planReads)
  row("Reads of the plan: owner, standby, held", "", "", "", reads.join(", "))
  const installs = PEERS.slice(0, 2).map((name) => (sandbox: Sandbox) => install(sandbox, `npm:${name}`))
  const sizes = await each([...installs, installFromTarball], Wakeups.installedMb)
  row("On disk", "", ...sizes.map((mb) => `${mb.toFixed(1)} MB`))
}

async function wakeups(packages: string): Promise<void> {
  const peer = schedulePrompt(packages)
  head("Wake-ups", "pi-schedule-prompt", "pi-rouse")
  const [theirs, ours] = await each([peer, ROUSE], Wakeups.latency)
  row("Due time to model request", ms(theirs!.medianMs), against(ours!.medianMs, theirs!.medianMs))
  row("Of those 21, not delivered", String(theirs!.missed), String(ours!.missed))

  const at500 = await each([peer, ROUSE], (who) => Wakeups.withEntries(who, 500))
  const at5000 = await each([peer, ROUSE], (who) => Wakeups.withEntries(who, 5000))
  const busy = await each([500, 5000], (count) => Wakeups.withEntries(ROUSE, count, fillHistory))
  const first = await Wakeups.withEntries(Wakeups.ROUSE_AT_FIRST, 5000)
  row("Schedule, 500 entries", ...at500.map(({ scheduleMs }) => ms(scheduleMs)))
  row("Schedule, 5,000 entries", ...at5000.map(({ scheduleMs }, at) => against(scheduleMs, at500[at]!.scheduleMs)))
  row("Schedule after a busy month: 500, 5,000", "", busy.map(({ scheduleMs }) => ms(scheduleMs)).join(", "))
  row("List, 500 entries: bytes to the model", ...at500.map(({ listBytes }) => String(listBytes)))
  const stalls = (some: Array<Wakeups.ToolFigures>): string => some.map(({ stallMs }) => ms(stallMs)).join(", ")
  row("Stall at start: 500, 5,000", "", stalls([at500[1]!, at5000[1]!]))
  row("The same after a busy month", "", stalls(busy))
  row("The same, as 5,000 entries get their ids", "", stalls([first]))
}

async function waits(packages: string): Promise<void> {
  head("Waits", "pi-processes", "pi-rouse")
  const theirs = await Waits.exitLatencyMs(processes(packages), Waits.PROCESS)
  row("A command's exit to model request", ms(theirs), against(await Waits.exitLatencyMs(ROUSE, Waits.AFTER), theirs))
  for (const mb of [10, 100]) row(`Longest stall while an after prints ${mb} MB`, "", ms(await Waits.floodStallMs(mb)))
  for (const lines of [1000, 10_000])
    row(`Longest stall as a watch finds news in ${lines} lines`, "", ms(await Waits.newsStallMs(lines)))
  for (const [name, change] of Object.entries(Waits.CHANGES))
    row(`Longest stall as a watch compares 10000 lines: ${name}`, "", ms(await Waits.changeStallMs(change)))
  for (const count of [200, 2000])
    row(`Longest stall with ${count} checks due`, "", ms(await Waits.checksStallMs(count)))
  for (const runs of [50, 500]) row(`Input tokens of ${runs} quiet runs`, "", String(await Waits.quietTokens(runs)))
}

async function warming(): Promise<void> {
  head("Cost with the cache kept warm, against a cold one", "150,000 tokens", "1,500,000")
  for (const [name, scene] of Object.entries(SCENES)) {
    const cell = async (tokens: number): Promise<string> => {
      const [warm, cold] = await Promise.all([sceneUsd(scene, tokens, "idle"), sceneUsd(scene, tokens, "off")])
      return `$${warm.toFixed(2)} against $${cold.toFixed(2)} (${(warm / cold).toFixed(2)}×)`
    }
    row(name, ...(await each([150_000, 1_500_000], cell)))
  }
}

async function quiet(): Promise<void> {
  head("Processor time in one chat", "At first", "After 200 quiet runs", "After 2,000")
  const all = await each([0, 200, 2000], quietRunCpuMs)
  row("A quiet run", ...all.map(({ runMs }) => against(runMs, all[0]!.runMs)))
  row("A typed turn there, in bare Pi", ...all.map(({ bareMs }) => against(bareMs, all[0]!.bareMs)))
}

async function away(): Promise<void> {
  head("Lists and the command line", "500 entries", "5,000 entries")
  const stalls = [await Away.listStallsMs(500), await Away.listStallsMs(5000)]
  for (const [at, list] of Object.keys(Away.LISTS).entries())
    row(`Longest stall in /wakeup ${list}`, ...stalls.map((own) => ms(own[at]!)))
  for (const hasMonth of [false, true]) {
    const when = hasMonth ? ", after a busy month" : ""
    const prints = await each([500, 5000], (count) => Away.printMs(count, hasMonth))
    for (const [at, name] of Object.keys(Away.PRINT_RUNS).entries())
      row(name + when, ...prints.map((own) => against(own[at]!, own[0]!)))
    const runs = await each([500, 5000], (count) => Away.runDueMs(count, hasMonth))
    row(`--wakeup-run-due, one background run${when}`, ...runs.map(ms))
  }
}

async function copies(): Promise<void> {
  head("Copies and proposals", "5,000 files", "50,000 files")
  const all = await each([5000, 50_000], measureCopies)
  const line = (name: string, cell: (figures: CopyFigures) => string): void => row(name, ...all.map(cell))
  line("A fresh git worktree add", ({ worktreeMs }) => ms(worktreeMs))
  line("Getting the copy ready, first job", ({ firstMs, worktreeMs }) => against(firstMs, worktreeMs))
  line("The same, later jobs", ({ readyMs, worktreeMs }) => against(readyMs, worktreeMs))
  line("Storing a proposal of 100 files", ({ storeMs }) => ms(storeMs))
  line("Its diff, keep and undo", ({ commandMs }) => commandMs.map(ms).join(", "))
  line("Longest stall in all of that", ({ stallMs }) => ms(stallMs))
  head("Proposals", "pi-rouse")
  const { copyMb, jobsMb } = await diskAfterJobs(200)
  row("On disk after 200 jobs in 5,000 files: the copy, the jobs", `${copyMb.toFixed(0)} MB, ${jobsMb.toFixed(0)} MB`)
  for (const [name, command] of Object.entries(LARGE)) {
    const { jobMs, keepMs, stallMs } = await measureLarge(command)
    row(`${name}: the job, keep, longest stall`, [jobMs, keepMs, stallMs].map(ms).join(", "))
  }
}

const llmiterate = (packages: string): string => join(packages, "@bugabinga", "pi-ext-llmiterate")

async function markers(packages: string): Promise<void> {
  const peer = llmiterate(packages)
  const sizes = [5000, 50_000].flatMap((files) => [peer, CHECKOUT].map((extension) => ({ extension, files })))
  const all = await each(sizes, ({ extension, files }) => measureMarkers(extension, files))
  const line = (name: string, cell: (figures: MarkerFigures) => string): void => row(name, ...all.map(cell))
  head("Markers", "llmiterate, 5,000 files", "pi-rouse", "llmiterate, 50,000 files", "pi-rouse")
  line("Start-up, against bare Pi", ({ startMs }) => against(startMs.watching, startMs.bare))
  line("Peak memory, at start", (figures) => extraMb(figures.extraMb.watching))
  line("Peak memory, in a scan", (figures) => extraMb(figures.extraMb.scanning))
  line("Memory 45 s later", (figures) => extraMb(figures.extraMb.rested))
  line("Longest stall: at start, in a scan", ({ stallMs }) => `${ms(stallMs.start)}, ${ms(stallMs.scan)}`)
  line("Processor time: at start, in a scan", ({ busyMs }) => `${ms(busyMs.start)}, ${ms(busyMs.scan)}`)
  line("A log grows 100 times a second: plain, with a marker", ({ appending }) =>
    [appending.plain, appending.withMarker].map((share) => `${share.toFixed(1)}%`).join(", "),
  )
  line("Quiet time's end to model request, first job", ({ latencyMs }) => ms(latencyMs[0]!))
  line("The same, later jobs", ({ latencyMs }) => ms(median(latencyMs.slice(1))))
  const undos = await each([1000, 10_000], undoMs)
  row("Undo in a file of 1,000 lines, and of 10,000", "", ms(undos[0]!), "", ms(undos[1]!))
}

async function job(): Promise<void> {
  const all = await each([100, 1000], measureMarkerJob)
  head("A marker's job", "A file of 100 lines", "1,000")
  row("Bare Pi's start", ...all.map(({ bareStartMs }) => ms(bareStartMs)))
  row("The save of a finished sentence to the first request", ...all.map(({ requestMs }) => ms(requestMs)))
  row("Requests, and their bytes", ...all.map(({ requests, bytes }) => `${requests}, ${bytes}`))
}

async function commands(): Promise<void> {
  for (const { title, unit, usual, measure } of TABLES) {
    const sizes = [usual, 10 * usual]
    const [small, large] = await each(sizes, measure)
    head(title, ...sizes.map((size) => `${size.toLocaleString("en")} ${unit}`))
    for (const [name, took] of small!) row(name, ms(took), against(large!.get(name)!, took))
  }
}

async function scans(packages: string): Promise<void> {
  head("50,000 files", "Memory: at start, in a scan", "Processor time of a scan", "Longest stall in it")
  for (const tracking of ["tracked", "untracked", "no repository"] as const) {
    const all = await measureScans([llmiterate(packages), CHECKOUT], 50_000, tracking)
    for (const [at, { extraMb: mb, busyMs, stallMs }] of all.entries()) {
      const name = `${at === 0 ? "llmiterate" : "pi-rouse"}, ${tracking}`
      row(name, `${extraMb(mb.watching)}, ${extraMb(mb.scanning)}`, ms(busyMs), ms(stallMs))
    }
  }
}

async function harness(): Promise<void> {
  head("Harness", "pi-rouse")
  row("A simulated year of ten daily routines", ms(await measureYear()))
}

const asked = process.argv.slice(2)
const scratch = await Sandbox.create({ loadPackage: false })
try {
  const packages = await installPackages(scratch, ...PEERS)
  console.log(
    `${process.platform} ${process.arch}, ${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}`,
  )
  const parts = { weight, wakeups, waits, warming, quiet, away, copies, markers, job, commands, scans, harness }
  for (const [name, part] of Object.entries(parts)) {
    if (asked.length === 0 || asked.includes(name)) await part(packages)
  }
} finally {
  await scratch.dispose()
}
