// Lets the user pick an entry or a job from a list, look at it, and act on it. Esc goes back to the list.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import type { Diff } from "../../domain/changes/DiffLines.ts"
import { jobById, lastJobOf } from "../../domain/history/Jobs.ts"
import { folderOf, isFinished, type Job } from "../../domain/jobs/Job.ts"
import { gistOf } from "../../domain/jobs/JobCard.ts"
import { jobForModel, pastJobCard } from "../../domain/jobs/JobViews.ts"
import { actionOf } from "../../domain/jobs/PastWork.ts"
import { expandHome, shortenHome } from "../../domain/Paths.ts"
import type { Entry } from "../../domain/plan/Entry.ts"
import { openEntryAt } from "../../domain/plan/Plan.ts"
import { proposalOf } from "../../domain/proposals/Choices.ts"
import { reviewKeys } from "../../domain/proposals/Keys.ts"
import { asWhole, isOpen, shownWith, taskAt, withEarlierSteps } from "../../domain/proposals/Steps.ts"
import { whereChangesAre } from "../../domain/proposals/Wording.ts"
import { explain } from "../../domain/Text.ts"
import type { Card, Opens, ReviewKey, ReviewVerb, Row, Sheet } from "../../domain/View.ts"
import { DEFAULT_SNOOZE } from "../../domain/wakeups/requests/Parse.ts"
import { USERS_ONLY } from "../../domain/wakeups/requests/Request.ts"
import { belongsTo, type Origin } from "../../domain/wakeups/Routing.ts"
import { entryCard } from "../../domain/wakeups/shown/Sheets.ts"
import type { Snapshot } from "../../domain/wakeups/Snapshot.ts"
import type { CommandCall } from "../../services/Commands.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Markers } from "../../services/Markers.ts"
import { PiHost, type Session } from "../../services/PiHost.ts"
import { Requests } from "../../services/Requests.ts"
import { Ui } from "../../services/Ui.ts"
import { orRefuse, Refused, Wakeups } from "../../services/Wakeups.ts"
import type { EntryActions } from "./entryActions.ts"
import type { Inbox } from "./inbox.ts"
import type { Review } from "./review.ts"

/** What came of a choice. Nothing goes back to the list as it was. */
type Done =
  /** It closes the list. */
  | { readonly _tag: "Answer"; readonly text: string }
  /** The list stays open, and says this. */
  | { readonly _tag: "Decision"; readonly verb: ReviewVerb; readonly text: string; readonly isRefused: boolean }
  | undefined

/** Gives the answer for the user, or nothing to go back to the list. */
type Act = Effect.Effect<string | undefined, Error>
type Choice = readonly [label: string, act: Act]

/** `decided` are the jobs that the user has acted on since the list was opened. */
export type List = (snapshot: Snapshot, decided: ReadonlyArray<string>) => Effect.Effect<Sheet>

const AGAIN = "Run it again"

/** A Pi that a run has started may see a list, but what a row opens is full of the user's decisions. */
const requireUser = ({ isInRun }: CommandCall): Effect.Effect<void, Refused> =>
  isInRun ? Effect.fail(new Refused({ message: USERS_ONLY })) : Effect.void

const awaitsDecision = ({ keys = [] }: Row): boolean => keys.length > 0 && keys.every(({ verb }) => verb !== "undo")

export const makeBrowser = Effect.fnUntraced(function* (actions: EntryActions, review: Review, inbox: Inbox) {
  const fs = yield* FileSystem.FileSystem
  const folders = yield* JobFolders
  const host = yield* PiHost
  const markers = yield* Markers
  const requests = yield* Requests
  const ui = yield* Ui
  const wakeups = yield* Wakeups

  const decide = ({ verb, task }: ReviewKey): Effect.Effect<Done> =>
    Effect.match(review.decide(verb, task), {
      onSuccess: (text): Done => (text === undefined ? undefined : { _tag: "Decision", verb, text, isRefused: false }),
      onFailure: (error): Done => ({ _tag: "Decision", verb, text: explain(error), isRefused: true }),
    })

  const choose = Effect.fnUntraced(function* (
    card: Card,
    offers: ReadonlyArray<Choice | false | undefined>,
    { diff, keys = [] }: { readonly diff?: Diff | undefined; readonly keys?: ReadonlyArray<ReviewKey> } = {},
  ): Effect.fn.Return<Done, Error> {
    const choices = offers.filter((offer) => typeof offer === "object")
    const rows = choices.map(([label]) => ({ line: [label], value: label, keys }))
    const chosen = yield* ui.sheet({ title: card.title, card, diff, rows })
    const key = keys.find(({ value }) => value === chosen)
    if (key) return yield* decide(key)
    const act = choices.find(([label]) => label === chosen)?.[1]
    const text = act && (yield* act)
    return text === undefined ? undefined : { _tag: "Answer", text }
  })

  /** A run in the chat works on this folder's files, whichever project its prompt was written for. */
  const afterAsking = (project: string | undefined, act: Act): Act =>
    project === undefined
      ? act
      : Effect.flatMap(
          ui.confirm("Run it here?", `It belongs to ${project}, and would work in this folder instead.`),
          (isSure) => (isSure ? act : Effect.undefined),
        )

  const runEntry = (entry: Entry, origin: Origin, snapshot: Snapshot): Act =>
    afterAsking(
      entry.background || belongsTo(entry, origin, snapshot) ? undefined : entry.project,
      actions.runNow(entry.index),
    )

  const openEntry = Effect.fnUntraced(function* (index: number, snapshot: Snapshot, { session }: CommandCall) {
    const entry = openEntryAt(snapshot.plan, index)
    // It has ended while the list was open.
    if (!entry) return undefined
    const snooze = Effect.flatMap(
      ui.ask(`Snooze #${index} for how long, or until when? (10m, 14:30, tomorrow 9am)`, DEFAULT_SNOOZE),
      (when) => (when === undefined ? Effect.undefined : actions.snooze(index, when.trim() || DEFAULT_SNOOZE, session)),
    )
    const card = entryCard(entry, snapshot)
    return yield* choose(card, [
      ["Run now", runEntry(entry, yield* requests.originOf(session), snapshot)],
      ["Snooze", snooze],
      entry.paused === undefined
        ? ["Pause", actions.asUser({ action: "pause", index }, session)]
        : ["Resume", actions.asUser({ action: "resume", index }, session)],
      entry.rule && ["Skip the next run", actions.skip(index)],
      ["Move here", actions.moveHere(index, session)],
      ["Cancel it", actions.asUser({ action: "cancel", index }, session)],
    ])
  })

  const runMarker = (place: string): Act => Effect.map(markers.command(`run ${place}`), (answer) => answer ?? "")

  /** Nothing if what the job was about is gone. */
  const offerToRunAgain = Effect.fnUntraced(function* (
    job: Job,
    origin: Origin,
    snapshot: Snapshot,
    session: Session,
  ): Effect.fn.Return<Choice | undefined> {
    const { subject } = job
    if (job.run) return undefined
    const isHere = subject.project === undefined || subject.project === (origin.project ?? origin.folder)
    if (subject.kind === "marker") {
      const place = isHere && job.result !== "done" ? yield* markers.placeOf(subject.marker, subject.title) : undefined
      return place === undefined ? undefined : [AGAIN, runMarker(place)]
    }
    const entry = openEntryAt(snapshot.plan, subject.index)
    if (entry) return [AGAIN, runEntry(entry, origin, snapshot)]
    const action = actionOf(subject, snapshot.history)
    if (action === undefined) return undefined
    const elsewhere =
      isHere || subject.worker !== undefined ? undefined : shortenHome(subject.project ?? "", snapshot.home)
    return [AGAIN, afterAsking(elsewhere, actions.repeatRun(job, action, session))]
  })

  const openConversation = Effect.fnUntraced(function* (file: string, job: Job, origin: Origin, call: CommandCall) {
    const folder = folderOf(job)
    const effects = [
      !isFinished(job) &&
        "The job has not finished, and goes on without you. You get a copy of what it has said so far.",
      !(yield* host.isIdle) && "The turn that is under way here ends.",
      folder !== undefined && folder !== (origin.project ?? origin.folder) && `This Pi moves to ${folder}.`,
    ].filter(Boolean)
    if (effects.length > 0 && !(yield* ui.confirm("Leave this conversation?", effects.join("\n")))) return undefined
    // A worker's conversation goes with its job's folder, so the user goes on in a copy among their own.
    const isWorkers = job.subject.kind === "marker" || job.subject.worker !== undefined
    yield* call.openConversation(file, isWorkers ? folder : undefined)
    const where = whereChangesAre(job)
    if (where !== undefined) yield* host.addContext(where)
    return where ?? ""
  })

  /** An open proposal is shown whole. If its changes cannot be read, the rest of the job still is. */
  const diffFor = (job: Job, { history: { jobs } }: Snapshot): Effect.Effect<Diff | undefined> => {
    const steps = job.work?.count || isOpen(job) ? withEarlierSteps(jobs, shownWith(job, jobs)) : undefined
    return steps
      ? Effect.catch(review.diffOf(steps), (error) => Effect.succeed({ files: [], more: explain(error) }))
      : Effect.undefined
  }

  /** With `gist`, a long answer does not push the diff off the screen. */
  const openJob = Effect.fnUntraced(function* (
    id: string,
    answer: "whole" | "gist",
    snapshot: Snapshot,
    call: CommandCall,
  ) {
    const job = jobById(snapshot.history.jobs, id)
    if (!job) return undefined
    yield* inbox.opened
    const seen = shownWith(job, snapshot.history.jobs).filter((step) => step === job || !step.last?.needsYou)
    if (isFinished(job)) yield* inbox.markSeen(seen.map((step) => step.id))
    const file = job.conversation && expandHome(job.conversation, snapshot.home)
    const canOpen = file !== undefined && file !== call.session.file && (yield* fs.exists(file))
    const origin = yield* requests.originOf(call.session)
    // A reply means nothing without the job that it answered.
    const asked =
      job.subject.kind === "wakeup" && job.subject.replyTo !== undefined
        ? lastJobOf(snapshot.history.jobs, job.subject.replyTo)
        : job
    const again = asked && (yield* offerToRunAgain(asked, origin, snapshot, call.session))
    const texts = yield* folders.read(job)
    const diff = yield* diffFor(job, snapshot)
    const discuss = Effect.suspend(() => host.addContext(jobForModel(job, texts, diff, snapshot)))
    const shown = answer === "gist" ? { ...texts, text: gistOf(job) } : texts
    return yield* choose(
      pastJobCard(asWhole(job, snapshot.history.jobs), shown, snapshot, diff),
      [
        ["Discuss it here", Effect.as(discuss, "The model gets this job with your next message.")],
        canOpen && ["Open its conversation", openConversation(file, job, origin, call)],
        again,
      ],
      { diff, keys: reviewKeys(job) },
    )
  })

  const openRow = Effect.fnUntraced(function* (opens: Opens, picked: string, row: Row, call: CommandCall) {
    yield* requireUser(call)
    const snapshot = yield* wakeups.freshSnapshot
    if (opens._tag === "Entry") return yield* openEntry(opens.index, snapshot, call)
    const key = row.keys?.find(({ value }) => value === picked)
    if (!key) return yield* openJob(opens.id, "whole", snapshot, call)
    const done = yield* decide(key)
    yield* inbox.markSeen([opens.id])
    return done
  })

  /** Shows the list until it is closed. Gives all that was decided in it, so that this stays on the screen. */
  const browse = Effect.fnUntraced(function* (list: List, call: CommandCall) {
    const decided: Array<string> = []
    const answers: Array<string> = []
    let startAt: string | undefined
    let notice: Sheet["notice"]
    while (true) {
      let sheet = yield* list(yield* wakeups.freshSnapshot, decided)
      // The scheduler tells of a plan that cannot be read, and the list stays as it is meanwhile.
      const refresh = wakeups.snapshot.pipe(
        Effect.flatMap((snapshot) => list(snapshot, decided)),
        Effect.match({ onSuccess: (next) => (sheet = next), onFailure: () => sheet }),
      )
      const picked = yield* ui.sheet({ ...sheet, startAt, notice }, refresh)
      const rows = sheet.rows.filter(({ opens }) => opens)
      const at = rows.findIndex(({ value, keys }) => value === picked || keys?.some((key) => key.value === picked))
      const row = rows[at]
      if (picked === undefined || !row?.opens) return answers.join("\n")
      const done = yield* openRow(row.opens, picked, row, call)
      if (done?._tag === "Answer") return [...answers, done.text].join("\n")
      const isDecided = done?.isRefused === false
      if (isDecided) answers.push(done.text)
      if (done && row.opens._tag === "Job") decided.push(row.opens.id)
      notice = done && { text: done.text, tone: done.isRefused ? "warning" : "success" }
      // The cursor never moves to a row where `u` works, since the next key may be meant to take this decision back.
      const next = isDecided && done.verb !== "undo" ? rows.slice(at + 1).find(awaitsDecision) : undefined
      startAt = (next ?? row).value
    }
  })

  /** `/wakeup diff`. */
  const showDiff = Effect.fnUntraced(function* (index: number, call: CommandCall) {
    const snapshot = yield* wakeups.freshSnapshot
    const { jobs } = snapshot.history
    const task = taskAt(jobs, index)
    const steps = yield* orRefuse(proposalOf(jobs, task, "show"))
    if (call.session.delivers === "none") return yield* review.printPatch(steps)
    yield* requireUser(call)
    const done = yield* openJob(steps.last.id, "gist", snapshot, call)
    return done?._tag === "Decision" && done.isRefused ? yield* new Refused({ message: done.text }) : done?.text
  })

  return { browse, showDiff }
})
