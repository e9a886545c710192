// Offers the queued markers to the runner one at a time, and ends a job whose marker the user has changed.
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as FiberHandle from "effect/FiberHandle"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import {
  afterJob,
  type Cancellation,
  CANCELLED,
  type FileEdit,
  isPutOff,
  isSuperseded,
  markerPrompt,
} from "../../domain/markers/Job.ts"
import {
  fileAndLine,
  type MarkerRecord,
  queuedAgain,
  recognise,
  withState,
  withStatus,
} from "../../domain/markers/Ledger.ts"
import type { Marker } from "../../domain/markers/Marker.ts"
import { READING_TOOLS } from "../../domain/markers/Settings.ts"
import type { Brake } from "../../domain/runs/Budget.ts"
import { runKey } from "../../domain/runs/HistoryRecord.ts"
import type { WorkerLane } from "../../domain/runs/Lane.ts"
import { type Wait, waitOf } from "../../domain/runs/Outage.ts"
import type { Outcome } from "../../domain/runs/Outcome.ts"
import { brief, explain } from "../../domain/Text.ts"
import { AgentFolder } from "../../services/AgentFolder.ts"
import { Alarm } from "../../services/Alarm.ts"
import type { HistoryError } from "../../services/History.ts"
import { Peers } from "../../services/Peers.ts"
import { Providers } from "../../services/Providers.ts"
import { type Claim, Runner } from "../../services/Runner.ts"
import { Ui } from "../../services/Ui.ts"
import { makeGuards } from "./guard.ts"
import type { Project } from "./project.ts"
import type { Undo } from "./undo.ts"

export interface Jobs {
  /** A marker whose quiet time has not ended yet, if there is one. A worker starts for it meanwhile. */
  readonly expect: (marker: Marker | undefined) => Effect.Effect<void>
  /** Queues a marker ahead of the others, and despite a brake. */
  readonly runByHand: (record: MarkerRecord) => Effect.Effect<void>
  /** Gives `false` if no job runs. */
  readonly cancel: Effect.Effect<boolean>
  readonly onSave: (file: string) => Effect.Effect<void>
}

interface Next {
  readonly next?: MarkerRecord | undefined
  readonly wait?: Wait | undefined
}

class JobNotStarted extends Schema.TaggedError<JobNotStarted>()("JobNotStarted", {
  file: Schema.String,
  reason: Schema.String,
}) {
  override get message(): string {
    return `${this.file} was left alone: ${this.reason}.`
  }
}

export const makeJobs = Effect.fnUntraced(function* (project: Project, undo: Undo) {
  const { watchFiles } = yield* AgentFolder
  const alarm = yield* Alarm
  const peers = yield* Peers
  const providers = yield* Providers
  const runner = yield* Runner
  const ui = yield* Ui
  const guardFor = yield* makeGuards(project, undo)
  const { root, jobsChanged } = project
  const holdWatch = yield* FiberHandle.make()
  const byHand = new Set<number>()
  let expected: Marker | undefined
  let toldOf: Brake["limit"] | undefined
  let running:
    | {
        readonly file: string
        readonly cancel: (why: Cancellation) => Effect.Effect<boolean>
        readonly check: Effect.Effect<unknown>
      }
    | undefined

  const queue = Effect.map(project.ledger, (ledger) => withStatus(ledger, "queued"))

  /** The head of the queue or, in an outage, the marker whose turn it is to try. */
  const nextInLine = Effect.gen(function* (): Effect.gen.Return<Next, HistoryError> {
    const queued = yield* queue
    const asked = queued.find(({ id }) => byHand.has(id))
    if (asked || queued.length === 0) return { next: asked }
    const outage = yield* providers.outageOf(yield* project.model)
    const nowMs = yield* Clock.currentTimeMillis
    const line = queued.map((next) => ({
      next,
      wait: waitOf(outage, runKey({ project: root, marker: fileAndLine(next) }), nowMs),
    }))
    return line.sort((a, b) => (a.wait?.untilMs ?? 0) - (b.wait?.untilMs ?? 0))[0] ?? {}
  })

  const laneFor = Effect.fnUntraced(function* (isQuestion: boolean): Effect.fn.Return<WorkerLane> {
    const { tools, extensions } = yield* project.settings
    const reading = tools.filter((tool) => READING_TOOLS.includes(tool))
    const marker = { tools: !isQuestion ? tools : reading.length > 0 ? reading : ["read"], extensions }
    return { _tag: "Worker", project: root, model: yield* project.model, marker }
  })

  const wasSuperseded = Effect.fnUntraced(function* (job: MarkerRecord, edits: ReadonlyArray<FileEdit>) {
    const first = yield* project.read(job.file)
    // An editor empties or removes a file for a moment as it saves.
    const { text, flaw, markers } = first.text ? first : yield* Effect.delay(project.read(job.file), "1 second")
    if ((text === undefined && flaw) || edits.some(({ after }) => after === text)) return false
    const hasShell = (yield* project.settings).tools.includes("bash") && !job.question
    return isSuperseded(job, yield* project.ledger, markers, hasShell)
  })

  const claim = Effect.fnUntraced(function* (
    lane: WorkerLane,
    run: string,
    cancelled: Deferred.Deferred<Cancellation>,
  ): Effect.fn.Return<Claim | undefined, HistoryError> {
    const { next, wait } = yield* nextInLine
    if (!next || wait || !Equal.equals(lane, yield* laneFor(next.question))) return undefined
    yield* project.exclusive(project.track(next.file))
    const job = withStatus(yield* project.ledger, "queued").find(({ id }) => id === next.id)
    if (!job) return undefined
    yield* project.updateLedger((ledger) => withState(ledger, [job.id], { status: "running", reason: "" }))
    // A journal that cannot be read cannot be undone either, so nothing is lost by forgetting it.
    const earlier = yield* Effect.orElseSucceed(undo.readJournal, () => [])

    const cancel = (why: Cancellation): Effect.Effect<boolean> => Deferred.succeed(cancelled, why)
    const check: Effect.Effect<string | undefined> = Effect.suspend(() => wasSuperseded(job, edits())).pipe(
      Effect.flatMap((is) => (is ? Effect.as(cancel("superseded"), CANCELLED.superseded) : Effect.undefined)),
    )
    const { guard, edits, shown } = guardFor(job.question ? Effect.succeed("a question changes nothing") : check)
    running = { file: job.file, cancel, check }

    const prepare = Effect.gen(function* () {
      const { text = "", flaw, markers } = yield* project.track(job.file)
      const [marker] =
        [...recognise(yield* project.ledger, job.file, markers)].find(([, { id }]) => id === job.id) ?? []
      if (!marker) return undefined
      // Otherwise the next Pi would not know that it ran, and would run it again if an editor's undo brought it back.
      const reason = (yield* project.isSaved) ? !job.question && flaw : "the ledger cannot be saved"
      if (reason) return yield* new JobNotStarted({ file: job.file, reason })
      shown(job.file, text)
      return { text: markerPrompt(job.file, text, marker, job) }
    }).pipe(project.exclusive)

    const finish = Effect.fnUntraced(function* (outcome: Outcome) {
      running = undefined
      if (outcome._tag !== "Unsent") byHand.delete(job.id)
      const cancellation = (yield* Deferred.isDone(cancelled)) ? yield* Deferred.await(cancelled) : undefined
      // Work for a half-typed request must not outlive it, and a retry must start from the files as they were.
      const isTakenBack =
        edits().length > 0 && (cancellation === "superseded" || isPutOff({ job, outcome, cancellation }))
      const staying = !isTakenBack
        ? edits()
        : yield* undo
            .rollBack(edits(), earlier)
            .pipe(
              Effect.catch((error) =>
                Effect.as(project.report(`Cannot take a job's edits back: ${explain(error)}`), edits()),
              ),
            )
      const end = { job, outcome, cancellation, edits: staying }
      const { report } = afterJob(yield* project.ledger, end)
      // A job that is cut off by its Pi's exit stays `running`, so that the next Pi tells the user.
      if (outcome._tag !== "Aborted" || cancellation) yield* project.updateLedger((now) => afterJob(now, end).ledger)
      return report
    })

    const isByHand = byHand.has(job.id)
    const subject = {
      run,
      marker: fileAndLine(job),
      project: root,
      title: brief(job.text),
      unattended: isByHand ? undefined : root,
    }
    return { subject, isByHand, prepare, guard, finish }
  })

  /** Returns when a marker is queued, or when none is expected any more. */
  const ready = Effect.gen(function* () {
    while (!(yield* Effect.andThen(jobsChanged.close, queue))[0] && expected) yield* jobsChanged.await
  })

  /** A brake or an outage ends through history, the settings, or a change of the chat's model. */
  const watchHolds = Effect.raceFirst(
    watchFiles(jobsChanged),
    Stream.runForEach(peers.changes, () => jobsChanged.open),
  )

  /** Shows what keeps the queue waiting, and gives one notice for each cause. */
  const showHold = Effect.fnUntraced(function* (brake: Brake | undefined, wait: Wait | undefined) {
    yield* project.show({ brake, outage: wait?.outage })
    if (brake && brake.limit !== toldOf) yield* ui.notify(`Markers wait in the queue: ${brake.reason}.`, "warning")
    if (wait) yield* providers.tellOfWait(wait.outage)
    toldOf = brake?.limit
    yield* brake || wait
      ? FiberHandle.run(holdWatch, watchHolds, { onlyIfMissing: true })
      : FiberHandle.clear(holdWatch)
  })

  const pass = Effect.gen(function* () {
    const { next, wait } = yield* nextInLine
    const marker = next ?? expected
    const brake =
      marker && !(next && byHand.has(next.id)) ? yield* runner.brake({ of: "markers", project: root }) : undefined
    yield* showHold(next && brake, wait)
    if (!marker || brake || wait) {
      const untilMs = brake ? brake.untilMs : wait?.untilMs
      return yield* Effect.raceFirst(jobsChanged.await, untilMs ? alarm.until(untilMs) : Effect.never)
    }

    const lane = yield* laneFor(marker.question)
    const cancelled = yield* Deferred.make<Cancellation>()
    yield* Effect.raceFirst(
      runner.run({ lane, ready, claim: (newRunId) => claim(lane, newRunId(), cancelled) }),
      Deferred.await(cancelled),
    )
  })
  yield* Effect.forkScoped(project.supervisor.loop(pass, jobsChanged))

  return {
    expect: Effect.fnUntraced(function* (marker) {
      expected = marker
      yield* Effect.andThen(project.show({ waiting: marker }), jobsChanged.open)
    }),
    runByHand: (record) => project.updateLedger((ledger) => (byHand.add(record.id), queuedAgain(ledger, [record]))),
    cancel: Effect.suspend(() => running?.cancel("byUser") ?? Effect.succeed(false)),
    onSave: (file) => Effect.suspend(() => (running?.file === file ? project.exclusive(running.check) : Effect.void)),
  } satisfies Jobs
})
