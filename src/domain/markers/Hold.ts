// Why a marker is held and not run, and the other things that can become of one.
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"

export const FLOOD = 10

const HOLDS = {
  before: "it was there before watching began",
  git: "git brought it",
  merging: "a merge or rebase was under way",
  agent: "an agent wrote it",
  returned: "it came back after it ran",
  undone: "its job was undone",
  flood: `more than ${FLOOD} appeared at once`,
  long: "it is longer than 16 KB",
  brake: "this project's markers have reached maxUnattendedRuns or maxDailyUsd in 24 h",
  orphaned: "its Pi ended before its turn",
  unknown: "its origin is unknown",
} as const

/** The ledger stores these names, so the words above can change. */
export const Hold = Schema.Literals(Struct.keys(HOLDS))
export type Hold = typeof Hold.Type

export interface Verdict {
  readonly status: "held" | "queued" | "running" | "done" | "failed" | "cancelled" | "skipped"
  readonly reason: string
  readonly hold?: Hold | undefined
}

export const held = (hold: Hold, detail?: string): Verdict => ({
  status: "held",
  hold,
  reason: detail === undefined ? HOLDS[hold] : `${HOLDS[hold]}: ${detail}`,
})

export const queued: Verdict = { status: "queued", reason: "" }

/** Whether somebody other than the user may have written it. */
export const isForeign = ({ hold }: Verdict): boolean => hold === "git" || hold === "merging" || hold === "agent"

export const hasRun = ({ status, hold }: Verdict): boolean =>
  status === "held" ? hold === "returned" || hold === "undone" : status !== "queued" && status !== "skipped"
