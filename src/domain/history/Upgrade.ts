// Reads a line of history that any release has written, as records of today. No other code knows an older form.
import * as Option from "effect/Option"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { Finished } from "../jobs/Job.ts"
import { textOf } from "../plan/EntryText.ts"
import { readItem } from "../plan/Item.ts"
import { endFields, MarkerSubject, startFields, type Subject, WakeupSubject } from "../runs/RunRecords.ts"
import { hashOf } from "../Text.ts"
import { type HistoryRecord, isRecord, type News } from "./HistoryRecord.ts"
import { OutagesPiece } from "./Outages.ts"
import type { Inherited } from "./Revisions.ts"
import { Flag, Ms, optional, record } from "./Slice.ts"
import { UsagePiece } from "./Usage.ts"
import { Launched, Waited } from "./Waits.ts"

// Until 0.2.0 there were no jobs, so each run becomes one, with the run's id. A subject had no `kind`.
const oldWakeup = Struct.omit(WakeupSubject.fields, ["kind"])
const oldMarker = Struct.omit(MarkerSubject.fields, ["kind"])
const oldStart = { ...Struct.omit(startFields, ["job"]), run: optional(Schema.String) }
const changes = Struct.pick(Finished.fields, ["files", "diff"])
const oldEnd = { ...endFields, ...changes, unseen: Flag }
const OldStart = Schema.Union([
  record("started", { ...oldWakeup, ...oldStart }),
  record("started", { ...oldMarker, ...oldStart }),
])
const OldEnd = Schema.Union([
  record("ended", { ...oldWakeup, ...oldEnd }),
  record("ended", { ...oldMarker, ...oldEnd }),
])

// An entry had no revisions. It was known by its number and a hash of its action.
const oldEntry = { index: Schema.Int, mark: Schema.Int, isNew: Flag }
const Saved = record("saved", { ...oldEntry, lines: Schema.Array(Schema.String), retimed: Schema.Boolean })

/** A cut kept its newest records, and then these totals. */
const Carried = record("carried", {
  ...UsagePiece.fields,
  nextIndex: Schema.Int,
  booked: optional(Schema.Array(Schema.Int)),
  outages: optional(OutagesPiece),
  told: optional(Schema.Array(Schema.String)),
  waits: optional(
    Schema.Array(
      Schema.Tuple([
        Schema.Int,
        Schema.Struct({ launched: optional(Launched), waited: optional(Waited), answeredMs: optional(Ms) }),
      ]),
    ),
  ),
})

const OldRecord = Schema.Union([
  ...OldStart.members,
  ...OldEnd.members,
  record("concluded", { run: Schema.String, ...Struct.pick(Finished.fields, ["ending", "detail"]), ...changes }),
  Saved,
  record("adopted", oldEntry),
  record("seen", oldEntry),
  record("removed", { index: Schema.Int }),
  Carried,
])
const decodeOld = Schema.decodeUnknownOption(OldRecord)

/** What a later release may write. Only its cost is of use. */
const decodeNewer = Schema.decodeUnknownOption(
  Schema.Struct({ v: Schema.Int, atMs: Ms, run: optional(Schema.String), usd: optional(Schema.Finite) }),
)
const parseJson = Schema.decodeOption(Schema.fromJsonString(Schema.Unknown))

const subjectOf = (old: typeof OldStart.Type | typeof OldEnd.Type): Subject =>
  "marker" in old ? { ...old, kind: "marker" } : { ...old, kind: "wakeup" }

const upgradeStart = (old: typeof OldStart.Type): Array<News> => {
  const { atMs, run = `old-${atMs}` } = old
  const start = { ...old, ...subjectOf(old), run, job: run }
  if (start.kind === "marker") return [start]
  const { index, mark, slotMs } = start
  // 0.1.0 named a wake-up's project only in its count.
  const project = start.project ?? (start.unattended || undefined)
  return [
    { type: "inherited", atMs, index, mark },
    { ...start, project, early: atMs < slotMs || undefined },
  ]
}

const upgradeEnd = (old: typeof OldEnd.Type): Array<News> => {
  const { atMs, run: job, ending, unseen, files, diff } = old
  const end = { ...old, ...subjectOf(old), job }
  const news: Array<News> = [end]
  if (job !== undefined)
    news.push({ v: 1, type: "finished", atMs, job, ending, unseen, files, diff, isInherited: true })
  if (end.kind === "marker") return news
  const { index, mark, slotMs, repeat } = end
  const isClosed = ending === "cancelled" || (!repeat && ["done", "closed", "skipped"].includes(ending))
  const cancelledMs = ending === "cancelled" ? slotMs : undefined
  return [...news, { type: "inherited", atMs, index, mark, cancelledMs, ...(isClosed && { isOpen: false }) }]
}

const upgradeSaved = ({ atMs, index, mark, isNew, lines, retimed }: typeof Saved.Type): Inherited => {
  const entry = Result.getOrUndefined(readItem(lines, { nowMs: atMs, zone: () => "UTC" }).entry)
  const retimedBy = retimed ? "request" : undefined
  return { type: "inherited", atMs, index, mark, isNew, isOpen: true, retimedBy, text: entry && textOf(entry) }
}

const upgradeCarried = (carried: typeof Carried.Type): Array<News> => {
  const { atMs, nextIndex, booked = [], outages, told = [], waits = [] } = carried
  const stamp = { v: 1, atMs } as const
  return [
    {
      ...stamp,
      type: "kept",
      revisions: { nextIndex },
      usage: carried,
      outages,
      told: told.map((key) => [key, 0]),
      waits: waits.map(([index, { answeredMs }]) => ({ index, slots: [], answeredMs })),
    },
    ...waits.flatMap(([, { launched, waited }]) => [launched, waited].filter((one) => one !== undefined)),
    ...booked.map((index): News => ({ ...stamp, type: "booked", index, mark: hashOf("") })),
  ]
}

const upgrade = (old: typeof OldRecord.Type): Array<News> => {
  const { atMs } = old
  switch (old.type) {
    case "started":
      return upgradeStart(old)
    case "ended":
      return upgradeEnd(old)
    case "concluded":
      return [{ ...old, type: "finished", job: old.run, isInherited: true }]
    case "saved":
      return [upgradeSaved(old)]
    case "adopted": {
      const { index, mark } = old
      return [
        { type: "inherited", atMs, index, mark, isOpen: true, retimedBy: "hand", typed: { mark, header: index + 1 } },
      ]
    }
    case "seen":
      return [{ type: "inherited", atMs, index: old.index, mark: old.mark, isOpen: true }]
    case "removed":
      return [{ type: "inherited", atMs, index: old.index, isOpen: false }]
    case "carried":
      return upgradeCarried(old)
  }
}

/** `undefined` for a damaged line. */
export const readLine = (line: string): ReadonlyArray<News> | undefined => {
  const json = Option.getOrUndefined(parseJson(line))
  if (isRecord(json)) return [json]
  const old = decodeOld(json)
  if (Option.isSome(old)) return upgrade(old.value)
  const { atMs, run, usd } = Option.getOrUndefined(decodeNewer(json)) ?? {}
  if (atMs === undefined) return undefined
  return run === undefined || usd === undefined ? [] : [{ v: 1, type: "spent", atMs, run, usd }]
}

/** The markers' jobs that 0.1.0 counted in its ledger, as records. The ids are fixed, so a second copy does not count. */
export const ledgerJobs = (
  jobs: ReadonlyArray<{ readonly atMs: number; readonly usd: number }>,
  project: string,
  limitUsd: number,
): Array<HistoryRecord> =>
  jobs.flatMap(({ atMs, usd }, place) => {
    const run = `${hashOf(project)}-${atMs}.${place}`
    const about = {
      v: 1,
      atMs,
      kind: "marker",
      marker: "marker",
      project,
      title: "A job of 0.1.0",
      run,
      job: run,
    } as const
    return [
      { ...about, type: "started", unattended: project, limitUsd },
      { ...about, type: "ended", ending: "done", usd },
      { v: 1, type: "finished", atMs, job: run, ending: "done", isInherited: true },
    ]
  })
