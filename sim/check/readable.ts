// Promise 4: what happens is what the plan says, the user's edits stand, and the user's own lines survive.
import { PLAN } from "../../src/testing/index.ts"
import { isOpen, type Line, notesIn, readPlan, revisionOf } from "../plan.ts"
import { iso, type Job, only, SECOND } from "../Trace.ts"
import { PROJECTS } from "../World.ts"
import { EXCUSES } from "./excuses.ts"
import { breach, lineOf, newerThan, requestsFor, type Revision, type Rule, type Story, wasSavedAs } from "./Story.ts"
import { lasting } from "./versions.ts"

export const sentAsPlanned: Rule = function* ({ turns }) {
  for (const turn of turns) {
    const { name, claim, text } = turn
    if (!claim || turns.some((other) => other.at < turn.at && other.claim === claim)) {
      yield breach("unplanned", turn, `${name} was sent, and the plan never showed that`)
    } else if (!text.includes(`#${claim.line.index}\n${claim.line.action}\n`)) {
      yield breach("unplanned", turn, `${name} was not sent in the plan's words`)
    }
  }
}

/** Whether the user gave the entry this time, or its rule leads there without passing over a slot still to come. */
const isItsTime = (story: Story, job: Job, line: Line, { at }: Revision): boolean => {
  const known = [
    job.slotMs,
    ...story.revisions.flatMap((earlier) => (earlier.at < at ? (lineOf(earlier.plan, job.name)?.slotMs ?? []) : [])),
    ...requestsFor(story, "move", line.name, at).flatMap(({ wish }) => (wish.verb === "move" ? wish.slotMs : [])),
  ].filter((ms) => !Number.isNaN(ms))
  if (known.includes(line.slotMs)) return true
  const { delayMs, periodMs } = job
  const asked = story.requests.find(({ wish }) => wish.verb === "schedule" && wish.job === job)
  const isFirst = !story.revisions.some((earlier) => earlier.at < at && lineOf(earlier.plan, job.name))
  if (asked && delayMs !== undefined && isFirst) {
    const clocks = story.trace
      .slice(asked.at, at + 1)
      .map((event) => event.wallMs + (event.type === "jumped" ? event.byMs : 0) + delayMs)
    return line.slotMs >= Math.min(...clocks) && line.slotMs < Math.max(...clocks) + SECOND
  }
  const reachedMs = Math.max(...known, ...story.trace.slice(0, at + 1).map(({ wallMs }) => wallMs + 50))
  return (
    periodMs !== undefined &&
    line.slotMs <= reachedMs + periodMs &&
    known.some((ms) => (line.slotMs - ms) % periodMs === 0)
  )
}

/** Whether a done line is from a buffer that is older than a new time which the user has given it. */
const wasRetimedBefore = ({ trace, revisions }: Story, line: Line, at: number): boolean =>
  only(trace.slice(0, at), "retimed").some(({ name }) => name === line.name) &&
  revisions.some(
    (one) =>
      one.at <= at && one.pid !== undefined && revisionOf(lineOf(one.plan, line.name) ?? line) > revisionOf(line),
  )

export const editsStand: Rule = function* (story) {
  const saves = only(story.trace, "saved").filter(({ path }) => path === PLAN)
  const revisionSaved = (at: number): Revision | undefined =>
    story.revisions.findLast((one) => one.at < at && one.pid === undefined)
  for (const revision of story.revisions) {
    const { pid, at, plan, before } = revision
    if (pid === undefined) continue
    for (const line of plan.entries.filter(isOpen)) {
      const { name } = line
      const [was, job] = [lineOf(before, name), story.jobs.get(name)]
      const wasAsked = (verb: string): boolean => requestsFor(story, verb, name, at).length > 0
      const fault = (what: string): ReturnType<typeof breach> => breach("edit", revision, `pid ${pid} ${what}`)
      if (plan.entries.some((other) => other.name === name && other.from < line.from))
        yield fault(`wrote ${name} twice`)
      const save = was ? undefined : saves.findLast((one) => one.at < at && one.text === revisionSaved(at)?.text)
      // A request that was tried again may have another number than the line that the user saw and deleted.
      const isNewer = (): boolean =>
        job?.session !== undefined && (line.index ?? 0) >= (readPlan(save?.text ?? "").header ?? Infinity)
      if (save?.deleted.includes(name) && !isNewer()) yield fault(`brought back ${name}`)
      if (was?.status === "x" && !wasAsked("move") && !wasRetimedBefore(story, was, at)) yield fault(`reopened ${name}`)
      const isUsers = (): boolean =>
        was !== undefined && wasSavedAs(story, was, at, ({ action }) => action === line.action)
      if (was && was.action !== line.action && !isUsers()) yield fault(`reworded ${name}`)
      if (
        was?.fields["paused"] &&
        !line.fields["paused"] &&
        !wasAsked("resume") &&
        !wasAsked("move") &&
        !newerThan(story, was, at, "toggled")
      )
        yield fault(`resumed ${name}`)
      const isInWords = Number.isNaN((was ?? line).slotMs)
      if (job && !isInWords && !isItsTime(story, job, line, revision))
        yield fault(`moved ${name} to ${iso(line.slotMs)}`)
    }
  }
}

export const notesSurvive: Rule = function* ({ trace }) {
  for (const path of [PLAN, ...PROJECTS.map((project) => `${project}/main.ts`)]) {
    const all = only(trace, "version").filter((version) => version.path === path)
    /** Whether that Pi's own swap had taken this note out of the file, so that it is right to put it back. */
    const wasDisplaced = (
      note: string,
      { pid, at }: { readonly pid?: number | undefined; readonly at: number },
    ): boolean =>
      all.some(
        (one, place) =>
          one.at < at &&
          one.pid === pid &&
          !notesIn(one.text).includes(note) &&
          notesIn(all[place - 1]?.text ?? "").includes(note),
      )
    let notes: ReadonlyArray<string> = []
    for (const version of lasting(trace, path)) {
      const now = notesIn(version.text)
      const isSame = (): boolean =>
        now.filter((note) => notes.includes(note) || !wasDisplaced(note, version)).join() === notes.join()
      if (version.isCutOff) yield breach("notes", version, `a save of ${path} was lost`, EXCUSES.cutOff)
      else if (version.pid !== undefined && !isSame()) {
        yield breach("notes", version, `pid ${version.pid} changed the user's own lines in ${path}`)
      }
      notes = now
    }
  }
}
