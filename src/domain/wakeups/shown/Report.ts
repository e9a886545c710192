// The answer to `check`. The model reads it, so its size is bounded whatever the plan holds.
import * as Result from "effect/Result"
import { jobsOfEntry } from "../../history/Jobs.ts"
import { costOf, type Job, wasRun } from "../../jobs/Job.ts"
import { endingOf, lengthOf, listed } from "../../jobs/JobViews.ts"
import { expandHome, shortenHome } from "../../Paths.ts"
import { ownerOf } from "../../Peer.ts"
import { dueMs } from "../../plan/Entry.ts"
import { printEntry } from "../../plan/EntryLines.ts"
import { shownFields } from "../../plan/Fields.ts"
import { optionLabels, optionsOf } from "../../plan/Options.ts"
import { kindOf } from "../../plan/Wait.ts"
import { brakeOn } from "../../runs/Budget.ts"
import { outageName, outageText } from "../../runs/Outage.ts"
import { awaited } from "../../setup/Setup.ts"
import { brief, dollars, plural } from "../../Text.ts"
import { formatBoth, formatDuration, formatLocal, fromNow, iso } from "../../Time.ts"
import { type LastCheck, type LastChecks, lastCheckText } from "../../waits/Check.ts"
import { waitState } from "../../waits/WaitState.ts"
import { findEntry } from "../requests/Edits.ts"
import { belongsTo, type Origin } from "../Routing.ts"
import type { Snapshot } from "../Snapshot.ts"
import { type EntryStatus, outagesIn, statuses } from "../Status.ts"
import { modelAdvice, problemLine } from "./Notices.ts"

const MAX_ENTRIES = 30
const MAX_ENTRY_BYTES = 3200
const MAX_PROBLEM_BYTES = 1500
const MAX_RUNS = 5
const STATUS_NAMES: Partial<Record<EntryStatus["_tag"], string>> = {
  Later: "pending",
  Running: "running",
  Unclosed: "running",
  Paused: "paused",
  Braked: "held",
}

/** Why it has not fired, in a few words. Nothing for one whose time has simply not come. */
export const whyWaiting = (status: EntryStatus, { me, history, nowMs }: Snapshot): string | undefined => {
  const { entry, deliverer } = status
  switch (status._tag) {
    case "Later":
      return entry.retry?.tries ? `failed ${plural(entry.retry.tries, "time")}, to be tried again` : undefined
    case "Running":
      return status.peer && status.peer.id !== me ? `running in pid ${status.peer.pid}` : "running"
    case "Unclosed":
      return "in progress until done is called"
    case "Paused":
      return `paused: ${brief(entry.paused ?? "", 100)}`
    case "Expired":
      return "too late, and about to be skipped"
    case "Obstructed":
      return `waits for ${awaited(status.obstacle)}`
    case "Stranded":
      return entry.project === undefined ? "no Pi owns delivery" : "no Pi that delivers is open in its project"
    case "Braked":
      return `held by ${status.brake.limit}`
    case "Behind":
      return `waits until #${status.index} is done`
    case "Following":
      return `waits ${status.why}`
    case "Due": {
      const { launched } = waitState(entry, history)
      if (launched && status.isWaiting) return `its command has run for ${formatDuration(nowMs - launched.atMs, 2)}`
      if (status.backoff) return `waits: ${outageName(status.backoff.outage)}`
      if (status.isWaiting && entry.wait) return kindOf(entry.wait).waitsFor
      if (entry.background) return "waits for a worker"
      return `waits until ${deliverer?.id === me ? "this Pi" : `pid ${deliverer?.pid}`} is idle`
    }
  }
}

/** A line for each provider that one of these entries waits for. */
export const outageLines = (some: ReadonlyArray<EntryStatus>, { nowMs, zone }: Snapshot): Array<string> =>
  outagesIn(some).map((outage) =>
    [`Runs wait: ${outageText(outage, nowMs, zone())}`, modelAdvice(some, outage)].filter(Boolean).join("\n"),
  )

const jobLine = (job: Job, snapshot: Snapshot): string => {
  const { subject, startedMs, detail } = job
  const parts = [
    subject.kind === "wakeup" && `due ${iso(subject.slotMs)}`,
    `${wasRun(job) ? "started" : "at"} ${iso(startedMs)}`,
    lengthOf(job),
    wasRun(job) && dollars(costOf(job)),
  ]
  return `- ${endingOf(job, snapshot)}: ${parts.filter(Boolean).join(", ")}${detail ? `: ${brief(detail, 400)}` : ""}`
}

export const describeOne = (
  snapshot: Snapshot,
  index: number,
  checks: LastChecks,
  isForModel: boolean,
): Result.Result<string, string> => {
  const runs = listed(jobsOfEntry(snapshot.history.jobs, index)).slice(-MAX_RUNS)
  const lastRuns =
    runs.length > 0 ? ["Last runs:", ...runs.map((job) => jobLine(job, snapshot))] : ["It has not run yet."]
  if (!snapshot.plan.numbered.has(index) && runs.length > 0) {
    return Result.succeed([`#${index} (${runs[0]?.subject.title}) has left the plan.`, ...lastRuns].join("\n"))
  }
  return Result.map(findEntry(snapshot, index), (entry) => {
    const [status] = entry.status === "done" ? [] : statuses(snapshot, [entry])
    const due = `Due ${formatBoth(dueMs(entry), entry.zone ?? snapshot.zone())}, ${fromNow(dueMs(entry), snapshot.nowMs)}`
    const check = checks.get(index)
    const { log } = waitState(entry, snapshot.history).launched ?? {}
    const why = status && whyWaiting(status, snapshot)
    return [
      ...printEntry({ ...entry, revision: undefined, repository: undefined }),
      status ? `${due}${why ? `; ${why}` : ""}.` : "It is done.",
      ...outageLines(status ? [status] : [], snapshot),
      ...(check ? [lastCheckText(check, snapshot.nowMs, isForModel)] : []),
      ...(log ? [`Its command's output is in ${log}`] : []),
      ...lastRuns,
    ].join("\n")
  })
}

/** The first lines, as many as fit. */
const within = (lines: ReadonlyArray<string>, maxBytes: number): ReadonlyArray<string> => {
  let bytes = 0
  return lines.filter((line) => {
    bytes += Buffer.byteLength(line) + 1
    return bytes <= maxBytes
  })
}

const entryLine = (status: EntryStatus, snapshot: Snapshot): string => {
  const { entry } = status
  const notes = [
    fromNow(dueMs(entry), snapshot.nowMs),
    entry.rule && `every ${entry.rule.text}`,
    ...optionLabels(entry, 24),
    whyWaiting(status, snapshot),
  ]
  return `#${entry.index} ${formatLocal(dueMs(entry), snapshot.zone())} (${notes.filter(Boolean).join("; ")}) | ${brief(entry.action, 56)}`
}

const ownerLine = (snapshot: Snapshot): string => {
  const { peers, me, home } = snapshot
  const owner = ownerOf(peers)
  const stopped = snapshot.self?.stopped ? " This Pi is stopped; /wakeup-start starts it." : ""
  if (owner?.id === me) return "This Pi owns delivery."
  const who = owner ? `Pid ${owner.pid} in ${shortenHome(owner.cwd, home)}` : "No Pi"
  return `${who} owns delivery.${stopped}`
}

export const describeAll = (snapshot: Snapshot, origin: Origin): string => {
  const { plan, nowMs } = snapshot
  const here = statuses(
    snapshot,
    plan.open.filter((entry) => belongsTo(entry, origin, snapshot)),
  )
  const problems = within(plan.problems.slice(0, MAX_ENTRIES).map(problemLine), MAX_PROBLEM_BYTES)
  const lines = here.slice(0, MAX_ENTRIES).map((status) => entryLine(status, snapshot))
  const fitting = within(lines, MAX_ENTRY_BYTES - Buffer.byteLength(problems.join("\n")))
  const brake = brakeOn(snapshot, [{ of: "wake-ups", project: origin.project ?? "" }])
  const counted = (count: number, text: string): string | false => count > 0 && `${count} ${text}`
  return [
    `The time is ${formatBoth(nowMs, snapshot.zone())}. ${ownerLine(snapshot)}`,
    brake && `Wake-ups are held: ${brake.reason}.`,
    ...outageLines(here, snapshot).slice(0, 2),
    ...snapshot.warnings.slice(0, 4),
    ...problems,
    counted(plan.problems.length - problems.length, "more lines have problems."),
    here.length > 0 ? "Open entries:" : "No open entries here.",
    ...fitting,
    counted(here.length - fitting.length, "more are not shown."),
    counted(plan.drafts.length, "just typed, to be taken up once the plan has been quiet for 5 s."),
    counted(plan.open.length - here.length, "in other projects."),
  ]
    .filter(Boolean)
    .join("\n")
}

export const entryJson = (status: EntryStatus, snapshot: Snapshot, check: LastCheck | undefined): object => {
  const { entry } = status
  const { retry: _retry, ...fields } = shownFields(entry)
  return {
    index: entry.index,
    action: entry.action,
    due: iso(dueMs(entry)),
    status: STATUS_NAMES[status._tag] ?? "due",
    why: whyWaiting(status, snapshot),
    ...fields,
    ...Object.fromEntries(optionsOf(entry).map(({ name, value }) => [name, value(entry)])),
    background: entry.background !== undefined,
    here: entry.background === "here" || undefined,
    project: entry.project && expandHome(entry.project, snapshot.home),
    lastCheck: check && { at: iso(check.atMs), exitCode: check.exitCode ?? null, output: check.output },
  }
}
