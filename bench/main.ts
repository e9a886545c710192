// `npm run bench [wakeups] [waits] [away] [markers] [harness]`: pi-rouse beside its peers, as a table of medians and ratios.
import { availableParallelism, cpus } from "node:os"
import { join } from "node:path"
import { installPackages } from "../test/support/install.ts"
import { CHECKOUT, Sandbox } from "../test/support/pi.ts"
import * as Away from "./away.ts"
import { measureYear } from "./harness.ts"
import { type MarkerFigures, measureMarkers } from "./markers.ts"
import { median } from "./probe.ts"
import * as Waits from "./waits.ts"
import * as Wakeups from "./wakeups.ts"

const { BARE, ROUSE } = Wakeups

const row = (...cells: Array<string>): void => console.log(`| ${cells.join(" | ")} |`)
const head = (...cells: Array<string>): void =>
  console.log(`\n| ${cells.join(" | ")} |\n${"|---".repeat(cells.length)}|`)
const ms = (value: number): string => `${value.toFixed(value < 20 ? 1 : 0)} ms`
const extraMb = (value: number): string => `${value < 0 ? "" : "+"}${value.toFixed(1)} MB`
const against = (value: number, base: number): string => `${ms(value)} (${(value / base).toFixed(2)}×)`

async function wakeups(packages: string): Promise<void> {
  const peer = Wakeups.schedulePrompt(join(packages, "pi-schedule-prompt"))
  const all = [BARE, peer, ROUSE]
  const each = async <A>(
    some: Array<Wakeups.Contender>,
    measure: (who: Wakeups.Contender) => Promise<A>,
  ): Promise<Array<A>> => {
    const results: Array<A> = []
    for (const who of some) results.push(await measure(who))
    return results
  }
  head("Wake-ups", "Bare Pi", "pi-schedule-prompt", "pi-rouse")

  const starts = await Wakeups.startUpMs(all)
  row("Start-up, warm", ...starts.map((took, at) => (at === 0 ? ms(took) : against(took, starts[0]!))))
  const rests = await Wakeups.atRest(all)
  row("Longest stall afterwards", ...rests.map(({ stallMs }) => ms(stallMs)))
  row("Memory", ...rests.map(({ mb }, at) => (at === 0 ? `${mb.toFixed(0)} MB` : extraMb(mb - rests[0]!.mb))))
  const [bare, ...bytes] = await each(all, Wakeups.requestBytes)
  row(
    "Bytes added to the 1st and 2nd request",
    "",
    ...bytes.map((sizes) => sizes.map((size, at) => size - bare![at]!).join(", ")),
  )
  const [theirs, ours] = await each([peer, ROUSE], Wakeups.latency)
  row("Due time to model request", "", ms(theirs!.medianMs), against(ours!.medianMs, theirs!.medianMs))
  row("Of those 21, not delivered", "", String(theirs!.missed), String(ours!.missed))
  const idle = await Promise.all(all.map(Wakeups.idle))
  row("Idle with 500 entries, share of a core", ...idle.map(({ percent }) => `${percent.toFixed(3)}%`))
  row("Reads of the plan while idle", "", "", String(idle[2]!.planReads))

  const at500 = await each([peer, ROUSE], (who) => Wakeups.withEntries(who, 500))
  const at5000 = await each([peer, ROUSE], (who) => Wakeups.withEntries(who, 5000))
  const full = await Wakeups.withEntries(ROUSE, 500, Wakeups.fillHistory)
  row("Schedule, 500 entries", "", ...at500.map(({ scheduleMs }) => ms(scheduleMs)))
  row("Schedule, 5,000 entries", "", ...at5000.map(({ scheduleMs }, at) => against(scheduleMs, at500[at]!.scheduleMs)))
  row("Schedule, 500 entries and history at its bound", "", "", ms(full.scheduleMs))
  row("List, 500 entries: bytes to the model", "", ...at500.map(({ listBytes }) => String(listBytes)))
  row(
    "Stall at start: 500, 5,000, 500 with full history",
    "",
    "",
    [at500[1]!, at5000[1]!, full].map(({ stallMs }) => ms(stallMs)).join(", "),
  )
}

async function waits(packages: string): Promise<void> {
  const peer = Wakeups.processes(join(packages, "@aliou", "pi-processes"))
  head("Waits", "pi-processes", "pi-rouse")
  const [bareMs, ...starts] = await Wakeups.startUpMs([BARE, peer, ROUSE])
  row("Start-up, warm", ...starts.map((took) => against(took, bareMs!)))
  const [bare, ...bytes] = await Promise.all([BARE, peer, ROUSE].map(Wakeups.requestBytes))
  row("Bytes added to each request", ...bytes.map(([size]) => String(size! - bare![0]!)))
  const theirs = await Waits.exitLatencyMs(peer, Waits.PROCESS)
  row("A command's exit to model request", ms(theirs), against(await Waits.exitLatencyMs(ROUSE, Waits.AFTER), theirs))
  for (const count of [200, 2000])
    row(`Longest stall with ${count} checks due`, "", ms(await Waits.checksStallMs(count)))
  for (const runs of [50, 500]) row(`Input tokens of ${runs} quiet runs`, "", String(await Waits.quietTokens(runs)))
}

async function away(): Promise<void> {
  head("Lists and the command line", "500 entries", "5,000 entries")
  const stalls = [await Away.listStallsMs(500), await Away.listStallsMs(5000)]
  for (const [at, list] of Object.keys(Away.LISTS).entries())
    row(`Longest stall in /wakeup ${list}`, ...stalls.map((own) => ms(own[at]!)))
  const prints = [await Away.printMs(500), await Away.printMs(5000)]
  for (const [at, name] of Object.keys(Away.PRINT_RUNS).entries())
    row(name, ...prints.map((own) => against(own[at]!, own[0]!)))
}

async function markers(packages: string): Promise<void> {
  const both = [await measureMarkers(join(packages, "@bugabinga", "pi-ext-llmiterate")), await measureMarkers(CHECKOUT)]
  const line = (name: string, cell: (figures: MarkerFigures) => string): void => row(name, ...both.map(cell))
  head("Markers, 50,000 files in 5,000 folders", "llmiterate", "pi-rouse")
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
}

async function harness(): Promise<void> {
  head("Harness", "pi-rouse")
  row("A simulated year of ten daily routines", ms(await measureYear()))
}

const asked = process.argv.slice(2)
const scratch = await Sandbox.create({ loadPackage: false })
try {
  const packages = await installPackages(
    scratch,
    "pi-schedule-prompt@0.4.1",
    "@aliou/pi-processes@0.12.0",
    "@bugabinga/pi-ext-llmiterate@0.1.0",
  )
  console.log(
    `${process.platform} ${process.arch}, ${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}`,
  )
  for (const [name, part] of Object.entries({ wakeups, waits, away, markers, harness })) {
    if (asked.length === 0 || asked.includes(name)) await part(packages)
  }
} finally {
  await scratch.dispose()
}
