// One marker's job: its run, `verify` and the runs that mend what that finds, and what is left of it at the end.
import { stripVTControlCharacters } from "node:util"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { activityOf, THINKING } from "../../domain/markers/Board.ts"
import {
  afterJob,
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
import type { FileEdit } from "../../domain/markers/Revert.ts"
import { PRIVATE_KEY } from "../../domain/markers/Selection.ts"
import type { RunEnded } from "../../domain/runs/HistoryRecord.ts"
import { ABORTED, type Outcome, type ToolUse } from "../../domain/runs/Outcome.ts"
import type { RunReport } from "../../domain/runs/RunCard.ts"
import { brief, explain } from "../../domain/Text.ts"
import { MINUTE_MS } from "../../domain/Time.ts"
import { cannotRun } from "../../domain/waits/Check.ts"
import { type Claim, Runner } from "../../services/Runner.ts"
import { Settings } from "../../services/Settings.ts"
import { Shell } from "../../services/Shell.ts"
import { Ui } from "../../services/Ui.ts"
import { makeGuards } from "./guard.ts"
import type { Project } from "./project.ts"
import type { Undo } from "./undo.ts"

export interface JobOptions {
  readonly job: MarkerRecord
  readonly isByHand: boolean
  readonly cancelled: Deferred.Deferred<Cancellation>
  /** Done once this Pi is letting go of the project. */
  readonly closing: Deferred.Deferred<void>
  /** Called once, when no further run will follow. */
  readonly onEnd: (outcome: Outcome) => void
}

export interface RunningJob {
  readonly file: string
  /** For its next run. */
  readonly claim: (run: string) => Claim
  /** The worker's session, once a run has had one. */
  readonly session: () => string | undefined
  readonly cancel: (why: Cancellation) => Effect.Effect<boolean>
  /** Gives the reason, if the user has changed its marker. */
  readonly cancelIfSuperseded: Effect.Effect<string | undefined>
  /** Ends it between two runs. */
  readonly abandon: Effect.Effect<void>
}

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

export const makeJobStarter = Effect.fnUntraced(function* (project: Project, undo: Undo) {
  const runner = yield* Runner
  const settings = yield* Settings
  const shell = yield* Shell
  const ui = yield* Ui
  const guardFor = yield* makeGuards(project)
  const { root } = project

  const wasSuperseded = Effect.fnUntraced(function* (job: MarkerRecord, edits: ReadonlyArray<FileEdit>) {
    if (job.replyTo) return false
    const first = yield* project.read(job.file)
    // An editor empties or removes a file for a moment as it saves.
    const { text, flaw, markers } = first.text ? first : yield* Effect.delay(project.read(job.file), "1 second")
    if ((text === undefined && flaw) || edits.some(({ after }) => after === text)) return false
    const hasShell = (yield* project.settings).tools.some((tool) => SHELLS.includes(tool)) && !job.question
    return isSuperseded(job, yield* project.ledger, markers, hasShell)
  })

  const verify = Effect.fn("markers.verify")(function* (command: string): Effect.fn.Return<Verification> {
    const { maxRunMinutes } = yield* settings.wakeup
    yield* project.show({ activity: `verifying: ${command}` })
    return yield* shell.run(command, root).pipe(
      Effect.map(({ exitCode, output }) => ({
        command,
        output: stripVTControlCharacters(output),
        ...(exitCode !== 0 && { failure: `exit ${exitCode}`, isFixable: !cannotRun({ exitCode }) }),
      })),
      Effect.catchTag("ShellError", ({ message }) =>
        Effect.succeed({ command, failure: "it could not start", output: message }),
      ),
      Effect.timeoutOrElse({
        duration: maxRunMinutes * MINUTE_MS,
        orElse: () =>
          Effect.succeed({ command, failure: `it ran out of time, and maxRunMinutes is ${maxRunMinutes}`, output: "" }),
      }),
    )
  })

  return ({ job, isByHand, cancelled, closing, onEnd }: JobOptions): RunningJob => {
    const cancel = (why: Cancellation): Effect.Effect<boolean> => Deferred.succeed(cancelled, why)
    const cancelIfSuperseded: RunningJob["cancelIfSuperseded"] = Effect.gen(function* () {
      if (!(yield* wasSuperseded(job, edits()))) return undefined
      return yield* Effect.as(cancel("superseded"), CANCELLED.superseded)
    })
    const writeJournal = undo.journal.recorderFor(job)
    const { guard, edits, refused, noteSeen } = guardFor(
      job.question ? Effect.succeed("a question changes nothing") : cancelIfSuperseded,
      writeJournal,
    )
    const costs: Array<number> = []
    const shellEnds: Array<Effect.Effect<void, Error>> = []
    let notes: ReadonlyArray<MarkerRecord> = []
    let preface: string | undefined
    let session: string | undefined
    /** The last run that was answered, and what `verify` made of it. */
    let checked:
      | { readonly outcome: Outcome; readonly edits: ReadonlyArray<FileEdit>; readonly verification: Verification }
      | undefined

    const notStarted = (reason: string): JobNotStarted => new JobNotStarted({ file: job.file, reason })

    const prepare = Effect.gen(function* () {
      if (checked) return { text: fixPrompt(checked.verification) }
      // Otherwise the next Pi would not know that it ran, and would run it again if an editor's undo brought it back.
      if (!(yield* project.isSaved)) return yield* notStarted("the ledger cannot be saved")
      if (job.replyTo) return { text: replyPrompt(job) }
      if (!job.question) preface ??= yield* undo.takeBackHalfTyped(job)
      const { text = "", flaw, isUnreadable, markers } = yield* project.track(job.file)
      if (flaw && isUnreadable) return yield* notStarted(flaw)
      const ledger = yield* project.ledger
      const [marker] = [...recognise(ledger, job.file, markers)].find(([, { id }]) => id === job.id) ?? []
      if (!marker) return undefined
      if (flaw && !job.question) return yield* notStarted(flaw)
      // The prompt quotes the file without asking the guard.
      if (PRIVATE_KEY.test(text)) return yield* notStarted("it holds a private key")
      noteSeen(job.file, text)
      notes = job.form === "bang" ? withStatus(ledger, "noted") : []
      return { text: markerPrompt(job, text, marker, notes) }
    }).pipe(project.exclusive)

    const endShellCalls = Effect.suspend(() => Effect.all(shellEnds.splice(0), { discard: true }))

    /** The guard does not see what a worker's shell writes, so any marker that appears meanwhile is the worker's. */
    const onTool = Effect.fnUntraced(function* (use: ToolUse) {
      yield* project.show({ activity: activityOf(use, root) })
      if (!SHELLS.includes(use.name)) return
      if (use.isDone) return yield* shellEnds.shift() ?? Effect.void
      const fromMs = (yield* Clock.currentTimeMillis) - NEWS_LAG_MS
      shellEnds.push((yield* project.shared.noteShellCall([root], { fromMs })).end)
    }, Effect.catch(Effect.logWarning))

    const takeBack = Effect.tap(
      Effect.suspend(() => undo.rollBack(edits(), job)),
      writeJournal,
    ).pipe(
      Effect.catch((error) => Effect.as(project.report(`Cannot take a job's edits back: ${explain(error)}`), edits())),
    )

    const conclude = Effect.fnUntraced(function* (outcome: Outcome): Effect.fn.Return<RunReport> {
      onEnd(outcome)
      const cancellation = (yield* Deferred.isDone(cancelled)) ? yield* Deferred.await(cancelled) : undefined
      // Work for a half-typed request must not outlive it, and a retry must start from the files as they were.
      const isTakenBack =
        edits().length > 0 && (cancellation === "superseded" || isPutOff({ job, outcome, cancellation }))
      const staying = isTakenBack ? yield* takeBack : edits()
      const end: JobEnd = {
        job,
        outcome,
        cancellation,
        edits: staying,
        notes,
        refused: refused(),
        verification: checked?.verification,
        costs,
        session,
      }
      const { report } = afterJob(yield* project.ledger, end)
      yield* project.show({ activity: undefined })
      // A job that is cut off by its Pi's exit stays `running`, so that the next Pi tells the user.
      if (outcome._tag !== "Aborted" || cancellation) yield* project.updateLedger((now) => afterJob(now, end).ledger)
      return { ...report, text: [preface, report.text].filter(Boolean).join("\n") }
    })

    /** With no run to end, there is no card. */
    const abandon = Effect.gen(function* () {
      const { text, hints = [] } = yield* conclude(checked?.outcome ?? ABORTED)
      yield* ui.notify([`The job for ${fileAndLine(job)} has ended.`, text, ...hints].join("\n"), "warning")
    })

    const isStopped = Effect.raceFirst(Deferred.await(cancelled), Deferred.await(closing))

    /** Runs `verify` if the worker has changed anything since the last time, and says whether another run should follow. */
    const needsFix = Effect.fnUntraced(function* (outcome: Outcome) {
      const { verify: command } = yield* project.settings
      if (!command || outcome._tag !== "Answered" || edits().length === 0 || edits() === checked?.edits) return false
      const stopped: Verification = { command, failure: "it was cut off", output: "" }
      const verification = yield* Effect.raceFirst(Effect.as(isStopped, stopped), Effect.interruptible(verify(command)))
      checked = { outcome, edits: edits(), verification }
      if (!verification.isFixable || session === undefined || costs.length > MAX_FIXES) return false
      // A history that cannot be read would not admit the run either.
      return isByHand || !(yield* Effect.orElseSucceed(runner.brake({ of: "markers", project: root }), () => true))
    })

    const finish = Effect.fnUntraced(function* (outcome: Outcome, end: RunEnded): Effect.fn.Return<RunReport> {
      yield* Effect.catch(endShellCalls, Effect.logWarning)
      if (outcome._tag === "Unsent") return yield* checked ? Effect.as(abandon, {}) : conclude(outcome)
      costs.push(end.usd ?? 0)
      session = end.sessionFile ?? session
      return (yield* needsFix(outcome)) ? { isInterim: true } : yield* conclude(outcome)
    })

    const claim = (run: string): Claim => ({
      subject: {
        run,
        marker: fileAndLine(job),
        project: root,
        title: brief(job.text),
        unattended: isByHand ? undefined : root,
      },
      isByHand,
      prepare: Effect.andThen(project.show({ activity: THINKING }), prepare),
      guard,
      onTool,
      finish,
    })

    return { file: job.file, claim, session: () => session, cancel, cancelIfSuperseded, abandon }
  }
})
