// One line of the history file. What a release has written must stay readable, which `Upgrade.ts` sees to.
import * as Schema from "effect/Schema"
import * as SchemaJITCompiler from "effect/schema/SchemaJITCompiler"
import { Finished, Worked } from "../jobs/Job.ts"
import { Changed, Decided } from "../jobs/Work.ts"
import { RunEnded, RunStarted, Spent } from "../runs/RunRecords.ts"
import { Forgotten } from "./Forgotten.ts"
import { Kept } from "./HistoryIndex.ts"
import { Read } from "./Inbox.ts"
import { ProviderBack, ProviderFailed } from "./Outages.ts"
import { Deleted, type Inherited, Revised } from "./Revisions.ts"
import { Booked } from "./Tallies.ts"
import { TellsOf } from "./Told.ts"
import { Attended, Lifted, Warmed } from "./Usage.ts"
import { Launched, Waited } from "./Waits.ts"

export const HISTORY_FILE = "wakeup-history.jsonl"

const HistoryRecord = Schema.Union([
  Revised,
  Deleted,
  Booked,
  ...RunStarted.members,
  Spent,
  Warmed,
  Worked,
  Changed,
  Decided,
  ...RunEnded.members,
  Finished,
  Read,
  Launched,
  Waited,
  Attended,
  Lifted,
  ProviderFailed,
  ProviderBack,
  TellsOf,
  Forgotten,
  Kept,
])
export type HistoryRecord = typeof HistoryRecord.Type

/** What the fold hears of. */
export type News = HistoryRecord | Inherited

// Every Pi reads all of history as it starts, and the compiled test takes a quarter of the time.
SchemaJITCompiler.enable(HistoryRecord.ast)

export const isRecord = Schema.is(HistoryRecord)
