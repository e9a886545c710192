// Offers the queued markers to the runner, one at a time.
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as FiberHandle from "effect/FiberHandle"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { putOffMarkers } from "../../domain/jobs/GoingOn.ts"
import type { Cancellation } from "../../domain/markers/Job.ts"
import {
  fileAndLine,
  GONE_BEFORE_ITS_TURN,
  type MarkerRecord,
  queuedAgain,
  runnable,
  withState,
  withStatus,
} from "../../domain/markers/Ledger.ts"
import type { Marker } from "../../domain/markers/Marker.ts"
import { READING_TOOLS } from "../../domain/markers/Settings.ts"
import type { Brake } from "../../domain/runs/Budget.ts"
import type { WorkerLane } from "../../domain/runs/Lane.ts"
import { type Backoff, backoffOf } from "../../domain/runs/Outage.ts"
import { markerKey } from "../../domain/runs/RunRecords.ts"
import { AgentFolder } from "../../services/AgentFolder.ts"
import { Alarm } from "../../services/Alarm.ts"
import { History } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Jobs } from "../../services/Jobs.ts"
import { Peers } from "../../services/Peers.ts"
import { Providers } from "../../services/Providers.ts"
import { Runner } from "../../services/Runner.ts"
import { Ui } from "../../services/Ui.ts"
import { orMissing } from "../Files.ts"
import { type JobOptions, makeJobStarter, type RunningJob } from "./job.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Overwrites } from "./overwrites.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"
import { ProjectFiles } from "./projectFiles.ts"

interface Offers {
  /** A marker whose quiet time has not ended yet, if there is one. A worker starts for it meanwhile. */
  readonly expect: (marker: Marker | undefined) => Effect.Effect<void>
  /** Queues a marker ahead of the others, and despite a brake. Gives `false` if it has run or gone meanwhile. */
  readonly runByHand: (record: MarkerRecord) => Effect.Effect<boolean>
  /** Gives `false` if no job runs. */
  readonly cancel: Effect.Effect<boolean>
  /** Keeps the job of this marker from writing and from ending. Gives the way to let it, or to drop it. */
  readonly holdWrites: (id: number) => Effect.Effect<(isWanted: boolean) => Effect.Effect<void>>
  readonly onSave: (file: string) => Effect.Effect<void>
}

/** What a worker must know of a marker before it starts. */
type Wanted = Pick<MarkerRecord, "question" | "replyTo" | "job">

const NO_CHANGES = { files: [], diff: undefined }

interface Next {
  readonly next?: MarkerRecord | undefined
  readonly backoff?: Backoff | undefined
}

const make = Effect.gen(function* () {
  const { watchFiles } = yield* AgentFolder
  const alarm = yield* Alarm
  const folders = yield* JobFolders
  const historyFile = yield* History
  const jobs = yield* Jobs
  const peers = yield* Peers
  const providers = yield* Providers
  const runner = yield* Runner
  const ui = yield* Ui
  const ledgerFile = yield* LedgerFile
  const overwrites = yield* Overwrites
  const panel = yield* Panel
  const project = yield* Project
  const projectFiles = yield* ProjectFiles
  const startJob = yield* makeJobStarter
  const closing = yield* Deferred.make<void>()
  const { root } = project
  const { jobsChanged } = ledgerFile
  const holdWatch = yield* FiberHandle.make()
  const byHand = new Set<number>()
  const verdicts = new Map<number, Deferred.Deferred<boolean>>()
  /** When each queued marker was first seen in the queue. */
  let queuedAt = new Map<number, number>()
  let expected: Marker | undefined
  let toldOf: Brake["limit"] | undefined
  let running: RunningJob | undefined

  const queue = Effect.map(ledgerFile.current, (ledger) => withStatus(ledger, "queued"))

  /** The head of the queue or, in an outage, the marker whose turn it is to try. */
  const nextInLine = Effect.gen(function* (): Effect.gen.Return<Next> {
    const queued = yield* queue
    const asked = queued.find(({ id }) => byHand.has(id))
    if (asked || queued.length === 0) return { next: asked }
    const outage = yield* providers.outageOf(yield* project.model)
    const nowMs = yield* Clock.currentTimeMillis
    const line = queued.map((next) => ({
      next,
      backoff: backoffOf(outage, markerKey(root, fileAndLine(next)), nowMs),
    }))
    return line.sort((a, b) => (a.backoff?.untilMs ?? 0) - (b.backoff?.untilMs ?? 0))[0] ?? {}
  })

  const laneFor = Effect.fnUntraced(function* ({
    question,
  }: Pick<MarkerRecord, "question">): Effect.fn.Return<WorkerLane> {
    const { tools, extensions } = yield* project.settings
    const reading = tools.filter((tool) => READING_TOOLS.includes(tool))
    const marker = { tools: !question ? tools : reading.length > 0 ? reading : ["read"], extensions }
    return { _tag: "Worker", project: root, model: yield* project.model, marker }
  })

  /** Claims the next marker, if the worker that was started for `wanted` suits it. */
  const claim = Effect.fnUntraced(function* (
    wanted: Wanted,
    options: Omit<JobOptions, "job" | "isByHand" | "queuedMs" | "isWanted">,
  ) {
    const { next, backoff } = yield* nextInLine
    if (!next || backoff || next.job !== wanted.job || next.replyTo !== wanted.replyTo) return undefined
    if (!Equal.equals(options.lane, yield* laneFor(next))) return undefined
    yield* ledgerFile.exclusive(projectFiles.track(next.file))
    const job = withStatus(yield* ledgerFile.current, "queued").find(({ id }) => id === next.id)
    if (!job) return undefined
    const verdict = verdicts.get(job.id)
    const isWanted = verdict ? Deferred.await(verdict) : Effect.succeed(true)
    const queuedMs = queuedAt.get(job.id) ?? (yield* Clock.currentTimeMillis)
    running = startJob({ ...options, job, isByHand: byHand.has(job.id), queuedMs, isWanted })
    yield* ledgerFile.update((ledger) => withState(ledger, [job], { status: "running", reason: "" }))
    return { ...running.firstClaim, marker: job.id, seeThrough: running.seeThrough }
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
  const showHold = Effect.fnUntraced(function* (brake: Brake | undefined, backoff: Backoff | undefined) {
    yield* panel.show({ brake, outage: backoff?.outage })
    if (brake && brake.limit !== toldOf) yield* ui.notify(`Markers wait in the queue: ${brake.reason}.`, "warning")
    if (backoff) yield* providers.tellOfWait(backoff.outage)
    toldOf = brake?.limit
    yield* brake || backoff
      ? FiberHandle.run(holdWatch, watchHolds, { onlyIfMissing: true })
      : FiberHandle.clear(holdWatch)
  })

  /** One job, from the start of its worker to its report. It is not interrupted: `stop` ends it in good order. */
  const runJob = Effect.fnUntraced(function* (wanted: Wanted) {
    const cancelled = yield* Deferred.make<Cancellation>()
    const stop = Effect.raceFirst(Deferred.await(cancelled), Deferred.await(closing))
    const id = wanted.job ?? runner.newId()
    const conversation = folders.conversationFile(id, runner.newId())
    // If the conversation is gone, the job says so as it starts.
    if (wanted.replyTo) yield* orMissing(folders.copyConversation(wanted.replyTo, conversation))
    const options = { id, lane: yield* laneFor(wanted), conversation, cancelled, stop }
    const first = yield* runner.run({
      lane: options.lane,
      ahead: { conversation, ready },
      claim: claim(wanted, options),
      stop,
    })
    if (!first) return
    yield* first.claim.seeThrough(first, () => {
      running = undefined
      if (first.outcome._tag !== "Unsent") byHand.delete(first.claim.marker)
    })
  }, Effect.uninterruptible)

  /** Finishes the jobs that were put off, and whose markers have left the queue since. */
  const finishDropped = Effect.gen(function* () {
    const wanted = new Set((yield* queue).map(({ job }) => job))
    for (const { id } of putOffMarkers(yield* historyFile.known, root))
      if (!wanted.has(id))
        yield* jobs.finish(id, { ending: "cancelled", text: GONE_BEFORE_ITS_TURN, changes: NO_CHANGES })
  })

  const pass = Effect.gen(function* () {
    yield* finishDropped
    const nowMs = yield* Clock.currentTimeMillis
    queuedAt = new Map((yield* queue).map(({ id }) => [id, queuedAt.get(id) ?? nowMs]))
    const { next, backoff } = yield* nextInLine
    const marker = next ?? expected
    // Asked even for a job run by hand: while history fails, the runner would turn that away as fast as it is offered.
    const brakeOn = marker && (yield* runner.brake({ of: "markers", project: root }))
    const brake = next && byHand.has(next.id) ? undefined : brakeOn
    yield* showHold(next && brake, backoff)
    if (!marker || brake || backoff) {
      const untilMs = brake ? brake.untilMs : backoff?.untilMs
      return yield* Effect.raceFirst(jobsChanged.await, untilMs ? alarm.until(untilMs) : Effect.never)
    }

    yield* runJob(marker)
  })
  yield* Effect.forkScoped(panel.supervisor.loop(pass, jobsChanged))
  // This runs before the loop is interrupted, which would otherwise wait for its job.
  yield* Effect.addFinalizer(() => Deferred.succeed(closing, undefined))

  return {
    expect: Effect.fnUntraced(function* (marker) {
      expected = marker
      yield* Effect.andThen(panel.show({ waiting: marker }), jobsChanged.open)
    }),
    runByHand: Effect.fnUntraced(function* (record) {
      if (!runnable(yield* ledgerFile.current).some(({ id, status }) => id === record.id && status === record.status))
        return false
      byHand.add(record.id)
      yield* ledgerFile.update((ledger) => queuedAgain(ledger, [record]))
      return yield* Effect.as(jobsChanged.open, true)
    }),
    cancel: Effect.suspend(() => running?.cancel("byUser") ?? Effect.succeed(false)),
    holdWrites: Effect.fnUntraced(function* (id) {
      const verdict = yield* Deferred.make<boolean>()
      verdicts.set(id, verdict)
      return Effect.fnUntraced(function* (isWanted: boolean) {
        const job = running?.marker.id === id ? running : undefined
        verdicts.delete(id)
        yield* Deferred.succeed(verdict, isWanted)
        if (job && !isWanted) yield* job.cancel("superseded")
      })
    }),
    onSave: Effect.fnUntraced(function* (file) {
      yield* overwrites.onSave(file)
      if (running?.marker.file === file) yield* ledgerFile.exclusive(running.cancelIfSuperseded)
    }),
  } satisfies Offers
})

export class MarkerQueue extends Context.Service<MarkerQueue>()("pi-rouse/markers/MarkerQueue", { make }) {}

export const MarkerQueueLive = Layer.effect(MarkerQueue, make)
