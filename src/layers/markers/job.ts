// One marker's job: its run, `verify` and the runs that mend what that finds, and what is left of it at the end.
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { nextStep } from "../../domain/jobs/NextStep.ts"
import { afterJob } from "../../domain/markers/AfterJob.ts"
import { type FileEdit, withoutLost } from "../../domain/markers/Edits.ts"
import {
  type Cancellation,
  CANCELLED,
  isPutOff,
  isSuperseded,
  type JobEnd,
  MAX_FIXES,
  type Verification,
} from "../../domain/markers/Job.ts"
import { fixPrompt, markerPrompt, replyPrompt } from "../../domain/markers/JobPrompt.ts"
import { fileAndLine, type MarkerRecord, recognise, withStatus } from "../../domain/markers/Ledger.ts"
import { PRIVATE_KEY } from "../../domain/markers/Selection.ts"
import { shortenHome } from "../../domain/Paths.ts"
import { activityOf, THINKING } from "../../domain/runs/Activity.ts"
import type { WorkerLane } from "../../domain/runs/Lane.ts"
import type { ToolUse } from "../../domain/runs/Outcome.ts"
import { didNothing } from "../../domain/runs/RunRecords.ts"
import { brief, explain } from "../../domain/Text.ts"
import { MINUTE_MS } from "../../domain/Time.ts"
import { Environment } from "../../services/Environment.ts"
import { History } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Jobs } from "../../services/Jobs.ts"
import { PiHost } from "../../services/PiHost.ts"
import { type Claim, type RunEnd, Runner } from "../../services/Runner.ts"
import { Ui } from "../../services/Ui.ts"
import { makeGuards } from "./guard.ts"
import { Journal } from "./journal.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Overwrites } from "./overwrites.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"
import { ProjectFiles } from "./projectFiles.ts"
import { SharedState } from "./shared.ts"
import { Undo } from "./undo.ts"
import { makeVerify } from "./verify.ts"

export interface JobOptions {
  readonly job: MarkerRecord
  /** Its id in history. */
  readonly id: string
  readonly lane: WorkerLane
  readonly conversation: string
  readonly isByHand: boolean
  readonly queuedMs: number
  /** Returns once its marker's quiet time is over, with `false` if it turned out to have been begun too soon. */
  readonly isWanted: Effect.Effect<boolean>
  readonly cancelled: Deferred.Deferred<Cancellation>
  /** Returns once it is cancelled, or this Pi is letting go of the project. */
  readonly stop: Effect.Effect<unknown>
}

/** A job whose marker has been claimed. */
export interface RunningJob {
  readonly marker: MarkerRecord
  readonly firstClaim: Claim
  /** Takes it from the end of its first run to its own. `onEnd` is called once no further run will follow. */
  readonly seeThrough: (first: RunEnd, onEnd: () => void) => Effect.Effect<void>
  readonly cancel: (why: Cancellation) => Effect.Effect<boolean>
  /** Gives the reason, if the user has changed its marker. */
  readonly cancelIfSuperseded: Effect.Effect<string | undefined>
}

/** How far a job's runs have got. */
interface Tried {
  readonly last: RunEnd
  /** The latest, which may be of the run before. */
  readonly verification: Verification | undefined
  readonly runs: number
}

/** For so long after they asked, the user is taken to be there to see the result. */
const STILL_THERE_MS = 5 * MINUTE_MS
const SHELLS = ["bash", "powershell"]
/** We may hear of a worker's command this long after it began. */
const NEWS_LAG_MS = 1000

class JobNotStarted extends Schema.TaggedError<JobNotStarted>()("JobNotStarted", {
  file: Schema.String,
  reason: Schema.String,
}) {
  override get message(): string {
    return `${this.file} was left alone: ${this.reason}.`
  }
}

export const makeJobStarter = Effect.gen(function* () {
  const { home } = yield* Environment
  const folders = yield* JobFolders
  const historyFile = yield* History
  const host = yield* PiHost
  const jobs = yield* Jobs
  const runner = yield* Runner
  const ui = yield* Ui
  const journal = yield* Journal
  const ledgerFile = yield* LedgerFile
  const overwrites = yield* Overwrites
  const panel = yield* Panel
  const project = yield* Project
  const projectFiles = yield* ProjectFiles
  const shared = yield* SharedState
  const undo = yield* Undo
  const guardFor = yield* makeGuards
  const verify = yield* makeVerify
  const { root } = project

  const wasSuperseded = Effect.fnUntraced(function* (job: MarkerRecord, edits: ReadonlyArray<FileEdit>) {
    if (job.replyTo) return false
    const first = yield* projectFiles.read(job.file)
    if (edits.some(({ file, after }) => file === job.file && after === first.text)) return false
    // An editor empties or removes a file for a moment as it saves.
    const { text, flaw, markers } = first.text ? first : yield* Effect.delay(projectFiles.read(job.file), "1 second")
    if ((text === undefined && flaw) || edits.some(({ after }) => after !== undefined && after === text)) return false
    const hasShell = (yield* project.settings).tools.some((tool) => SHELLS.includes(tool)) && !job.question
    return isSuperseded(job, yield* ledgerFile.current, markers, hasShell)
  })

  const cannotRecord = (error: Error): Effect.Effect<void> =>
    panel.report(`Cannot record a job's edits: ${explain(error)}`)

  const cannotNote = (error: Error): Effect.Effect<void> =>
    panel.report(`Cannot note a worker's command, so a marker that it writes may run: ${explain(error)}`)

  return ({
    job,
    id: jobId,
    lane,
    conversation,
    isByHand,
    queuedMs,
    isWanted,
    cancelled,
    stop,
  }: JobOptions): RunningJob => {
    let began: { readonly branch: string | undefined } | undefined
    const hasLeftBranch = Effect.map(projectFiles.branch, (branch) => began !== undefined && branch !== began.branch)
    const cancel = (why: Cancellation): Effect.Effect<boolean> => Deferred.succeed(cancelled, why)
    const cancelIfSuperseded: RunningJob["cancelIfSuperseded"] = Effect.gen(function* () {
      if (yield* hasLeftBranch) return yield* Effect.as(cancel("branch"), CANCELLED.branch)
      if (!(yield* wasSuperseded(job, edits()))) return undefined
      return yield* Effect.as(cancel("superseded"), CANCELLED.superseded)
    })
    const recorder = journal.recorderFor(job, () => began?.branch)
    const whyBarred = job.question ? Effect.succeed("a question changes nothing") : cancelIfSuperseded
    // A job that is not wanted is being ended.
    const quiet = Effect.flatMap(isWanted, (isSo) => (isSo ? Effect.void : Effect.never))
    const { guard, edits, takeInVerify, refused, noteShown } = guardFor({ quiet, whyBarred }, recorder)
    const shellEnds: Array<Effect.Effect<void, Error>> = []
    let notes: ReadonlyArray<MarkerRecord> = []

    const notStarted = (reason: string): JobNotStarted => new JobNotStarted({ file: job.file, reason })

    const prepare = Effect.gen(function* () {
      // Otherwise the next Pi would not know that it ran, and would run it again if an editor's undo brought it back.
      if (!(yield* ledgerFile.isSaved)) return yield* notStarted("the ledger cannot be saved")
      began = { branch: yield* projectFiles.branch }
      if (job.replyTo) {
        const isThere = yield* folders.isConversation(conversation)
        return isThere
          ? { text: replyPrompt(job) }
          : yield* notStarted(`the conversation to reply in, ${job.replyTo}, is gone`)
      }
      const { text = "", flaw, isUnreadable, markers } = yield* projectFiles.track(job.file)
      if (flaw && isUnreadable) return yield* notStarted(flaw)
      const ledger = yield* ledgerFile.current
      const [marker] = [...recognise(ledger, job.file, markers)].find(([, { id }]) => id === job.id) ?? []
      if (!marker) return undefined
      if (flaw && !job.question) return yield* notStarted(flaw)
      // The prompt quotes the file without asking the guard.
      if (PRIVATE_KEY.test(text)) return yield* notStarted("it holds a private key")
      noteShown(job.file, text)
      notes = job.form === "bang" ? withStatus(ledger, "noted") : []
      return { text: markerPrompt(job, text, marker, notes, yield* host.contextFiles(root, job.file)) }
    }).pipe(ledgerFile.exclusive)

    const endShellCalls = Effect.suspend(() => Effect.all(shellEnds.splice(0), { discard: true })).pipe(
      Effect.catch(cannotNote),
    )

    /** The guard does not see what a worker's shell writes, so any marker that appears meanwhile is the worker's. */
    const onTool = Effect.fnUntraced(function* (use: ToolUse) {
      yield* panel.show({ activity: activityOf(use, root) })
      if (!SHELLS.includes(use.name)) return
      if (use.isDone) return yield* shellEnds.shift() ?? Effect.void
      const fromMs = (yield* Clock.currentTimeMillis) - NEWS_LAG_MS
      shellEnds.push((yield* shared.noteShellCall([root], { fromMs })).end)
    }, Effect.catch(cannotNote))

    /** Gives the edits that stay. A job that starts afresh has nothing to redo. */
    const takeBack = Effect.fnUntraced(
      function* (isRetried: boolean) {
        const staying = yield* undo.rollBack(edits(), job)
        yield* isRetried ? recorder.record(staying) : recorder.takenBack(edits(), staying)
        return staying
      },
      Effect.catch((error) => Effect.as(panel.report(`Cannot take a job's edits back: ${explain(error)}`), edits())),
    )

    /** Gives the edits that have been saved over already. */
    const followEdits = Effect.gen(function* () {
      if (edits().length === 0) return []
      return yield* overwrites.follow(yield* recorder.number, job, edits())
    }).pipe(
      ledgerFile.exclusive,
      Effect.catch((error) => Effect.as(cannotRecord(error), [])),
    )

    const claimWith = (prompt: Claim["prepare"]): Claim => ({
      subject: {
        kind: "marker",
        marker: fileAndLine(job),
        project: root,
        title: brief(job.text),
        try: (job.tries ?? 0) + 1,
      },
      start: { run: runner.newId(), job: jobId, unattended: isByHand ? undefined : root },
      conversation,
      isByHand,
      prepare: Effect.andThen(panel.show({ activity: THINKING }), prompt),
      guard,
      onTool,
    })

    const conclude = Effect.fnUntraced(function* ({ last, verification, runs }: Tried) {
      const { outcome } = last
      const step = nextStep(last.end, last.end)
      const cancellation = (yield* Deferred.isDone(cancelled)) ? yield* Deferred.await(cancelled) : undefined
      // Work for a half-typed request must not outlive it, and a retry must start from the files as they were.
      const isRetried = isPutOff({ outcome, step, cancellation })
      const isTakenBack = edits().length > 0 && (cancellation === "superseded" || isRetried) && !(yield* hasLeftBranch)
      const staying = isTakenBack ? yield* takeBack(isRetried) : edits()
      const savedOver = isTakenBack || cancellation === "branch" ? [] : yield* followEdits
      const end: JobEnd = {
        job,
        id: jobId,
        outcome,
        step,
        hadBegun: runs > 1 || !didNothing(last.end),
        cancellation,
        edits: withoutLost(staying, savedOver),
        savedOver,
        canRedo: !isRetried && staying.length < edits().length,
        notes,
        refused: refused(),
        verification,
        runs,
        session: outcome._tag === "Unsent" ? undefined : shortenHome(conversation, home),
      }
      const { news } = afterJob(yield* ledgerFile.current, end)
      yield* panel.show({ activity: undefined })
      // A job that is cut off by its Pi's exit stays `running`, so that the next Pi tells the user.
      const isQuit = outcome._tag === "Aborted" && !cancellation
      if (!isQuit) yield* ledgerFile.update((now) => afterJob(now, end).ledger)
      if (news._tag === "PutOff") return news.notice ? yield* ui.notify(news.notice, "warning") : undefined
      const isSeen = !job.job && (yield* Clock.currentTimeMillis) - queuedMs < STILL_THERE_MS
      yield* jobs.finish(jobId, { ...news.report, isByHand, isSeen })
    })

    /** Runs `verify`, unless the job has no new edits to check. */
    const verifyEdits = Effect.fnUntraced(function* (
      { outcome }: RunEnd,
      verified: ReadonlyArray<FileEdit> | undefined,
    ) {
      const { verify: command } = yield* project.settings
      if (!command || outcome._tag !== "Answered" || edits().length === 0 || edits() === verified) return undefined
      const files = edits().map(({ file }) => file)
      yield* historyFile.append([{ v: 1, type: "worked", atMs: yield* Clock.currentTimeMillis, job: jobId, files }])
      const stopped: Verification = { command, failure: "it was cut off", output: "" }
      const verification = yield* Effect.raceFirst(Effect.as(stop, stopped), verify(command))
      if (!(yield* hasLeftBranch)) yield* Effect.catch(takeInVerify, cannotRecord)
      return verification
    })

    /** Gives nothing if the run was not sent, as under a brake. */
    const mend = Effect.fnUntraced(function* (verification: Verification) {
      const claim = Effect.sync(() => claimWith(Effect.succeed({ text: fixPrompt(verification) })))
      const ran = yield* runner.run({ lane, claim, stop })
      yield* endShellCalls
      return ran?.outcome._tag === "Unsent" ? undefined : ran
    })

    const seeThrough: RunningJob["seeThrough"] = Effect.fnUntraced(function* (first, onEnd) {
      yield* endShellCalls
      // Whoever drops a job says so before they stop it, so `isWanted` wins.
      if (!(yield* Effect.raceFirst(isWanted, Effect.as(stop, true)))) {
        onEnd()
        yield* panel.show({ activity: undefined })
        return yield* jobs.finish(jobId, { ending: "cancelled", text: CANCELLED.superseded, isDropped: true })
      }
      let tried: Tried = { last: first, verification: undefined, runs: 1 }
      let verified: ReadonlyArray<FileEdit> | undefined
      while (true) {
        const verification = yield* verifyEdits(tried.last, verified)
        if (!verification) break
        verified = edits()
        tried = { ...tried, verification }
        const next = verification.isFixable && tried.runs <= MAX_FIXES ? yield* mend(verification) : undefined
        if (!next) break
        tried = { last: next, verification, runs: tried.runs + 1 }
      }
      onEnd()
      yield* conclude(tried)
    })

    return { marker: job, firstClaim: claimWith(prepare), seeThrough, cancel, cancelIfSuperseded }
  }
})
