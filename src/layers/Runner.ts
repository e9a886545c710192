// The way of every run: wait for the lane, claim, record the start, admit, send, meter, record the end, publish.
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as PubSub from "effect/PubSub"
import * as Schedule from "effect/Schedule"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { brakeOn, isAdmitted, limitReached } from "../domain/runs/Budget.ts"
import { changesOf } from "../domain/runs/Changes.ts"
import { endRecord, type RunStarted } from "../domain/runs/HistoryRecord.ts"
import { type Lane, withoutThinking } from "../domain/runs/Lane.ts"
import { withWordsRead } from "../domain/runs/LastWords.ts"
import { mayTry } from "../domain/runs/Outage.ts"
import {
  afterEvent,
  detailOf,
  ENDINGS,
  finalOutcome,
  limitAfterAnswer,
  NO_PROGRESS,
  type Outcome,
  type Progress,
  type TurnEvent,
} from "../domain/runs/Outcome.ts"
import { runName } from "../domain/runs/RunCard.ts"
import { explain } from "../domain/Text.ts"
import { MINUTE_MS } from "../domain/Time.ts"
import { History } from "../services/History.ts"
import { Peers } from "../services/Peers.ts"
import { PiHost, type Session, type Turn } from "../services/PiHost.ts"
import { Providers } from "../services/Providers.ts"
import { type Claim, type Job, type RunEvent, Runner } from "../services/Runner.ts"
import { Settings } from "../services/Settings.ts"
import { type StartedWorker, Worker, type WorkerError } from "../services/Worker.ts"

/** No claim is made further ahead than this. */
const MAX_LEAD_MS = 100
/** How long a turn that we abort has to report what it cost. */
const ABORT_GRACE_MS = 1000
/** A run waits this long for a history that cannot be read or written, before it is held. */
const HISTORY_RETRY = { times: 2, schedule: Schedule.spaced("1 second") }

/** A run whose start is on record. */
interface Run {
  readonly claim: Claim
  readonly start: RunStarted
  readonly maxRunMinutes: number
  /** None until the prompt is sent. */
  progress?: Progress
  worker?: StartedWorker
  /** For a run in the chat. */
  session?: Session | undefined
}

/** Sleeps until a claim's time. Gives `false` if the clock has been set back since it was made. */
const awaitStart = Effect.fnUntraced(function* ({ startMs = 0 }: Claim) {
  for (let leftMs; (leftMs = startMs - (yield* Clock.currentTimeMillis)) > 0;) {
    if (leftMs > MAX_LEAD_MS) return false
    yield* Effect.sleep(leftMs)
  }
  return true
})

const make = Effect.gen(function* () {
  const history = yield* History
  const host = yield* PiHost
  const peers = yield* Peers
  const providers = yield* Providers
  const settings = yield* Settings
  const workers = yield* Worker
  const events = yield* PubSub.unbounded<RunEvent>()
  let runCount = 0
  let inChat: Run | undefined

  const budgetInput = Effect.gen(function* () {
    return { settings: yield* settings.wakeup, ...(yield* history.read), nowMs: yield* Clock.currentTimeMillis }
  })

  const begin = Effect.fn("Runner.begin")(function* <E>(job: Job<E>) {
    const claim = yield* job.claim(() => `${peers.id}.${++runCount}`)
    if (!claim) return undefined
    const atMs = claim.startMs ?? (yield* Clock.currentTimeMillis)
    const model = (job.lane._tag === "Worker" ? job.lane.model : undefined) ?? (yield* host.model)
    const { maxDailyUsd, maxRunMinutes } = yield* settings.wakeup
    const start: RunStarted = {
      v: 1,
      type: "started",
      atMs,
      ...claim.subject,
      limitUsd: maxDailyUsd,
      model: model && withoutThinking(model),
    }
    yield* history.append([start])
    return { claim, start, maxRunMinutes } satisfies Run
  }, Effect.scoped)

  const admit = Effect.fn("Runner.admit")(
    function* ({ claim: { isByHand }, start }: Run) {
      // This fails unless the start is in the file, where every Pi counts it and a stale save cannot wipe it.
      const input = yield* budgetInput
      const hasProvider = isByHand || mayTry(input.history.outages, start, input.nowMs)
      return hasProvider && isAdmitted(input, yield* peers.known, start, isByHand)
    },
    // The job's source reads history too, and reports what is wrong with it.
    Effect.catchTag("HistoryError", (error) => Effect.as(Effect.logDebug(error), false)),
  )

  /** Why the run must end in place of its next request, if it must. Its first was allowed when it was admitted. */
  const checkLimits = Effect.fn("Runner.checkLimits")(
    function* ({ claim }: Run, progress: Progress) {
      if (progress.end || progress.requests === 0 || progress.isJoined) return progress.end
      const limit = limitReached(yield* Effect.retry(budgetInput, HISTORY_RETRY), progress, claim.isByHand)
      if (progress.responded || progress.latest._tag !== "Delayed") return limit
      // Pi is retrying a prompt that the model has not seen. It may have been cancelled since, and it has used up nothing.
      const isWanted = yield* Effect.orElseSucceed(claim.prepare, () => undefined)
      return limit || !isWanted ? progress.latest : undefined
    },
    Effect.catchTag("HistoryError", ({ message }) => Effect.succeed<Outcome>({ _tag: "Held", reason: message })),
  )

  /** Folds the turn's events into the run until the turn is over, records each cost, and answers each request. */
  const meter = Effect.fnUntraced(function* (run: Run, turn: Turn) {
    for (let isOver = false; !isOver;) {
      const event = yield* turn.next
      const before = run.progress ?? NO_PROGRESS
      const limit = event._tag === "Request" ? yield* checkLimits(run, before) : undefined
      const progress = afterEvent(before, limit ? { _tag: "CutOff", outcome: limit } : event)
      run.progress = progress
      isOver =
        limit !== undefined ||
        event._tag === "Settled" ||
        event._tag === "Closed" ||
        event._tag === "CutOff" ||
        (progress.isJoined && progress.answered !== undefined)
      if (event._tag === "Request") yield* turn.allow(limit === undefined)
      if (event._tag === "Tool" && run.claim.onTool) yield* run.claim.onTool(event)
      if (run.worker && "usage" in event) yield* host.addUsage(run.worker.model, event.usage)
      const { run: id } = run.claim.subject
      if (progress.usd > before.usd) {
        const atMs = yield* Clock.currentTimeMillis
        yield* history.append([{ v: 1, type: "spent", atMs, run: id, usd: progress.usd }])
      }
      if (event._tag === "Response" && run.start.model) yield* providers.note(run.start.model, event, id)
    }
  })

  const follow = Effect.fn("Runner.follow")(function* (run: Run, turn: Turn) {
    const { maxRunMinutes } = run
    /** Aborts the turn, and meters on for a moment: a response that is cut off has a cost too. */
    const cutOff = (event: TurnEvent): Effect.Effect<unknown> =>
      Effect.suspend(() => {
        run.progress = afterEvent(run.progress ?? NO_PROGRESS, event)
        return run.progress.isJoined
          ? Effect.void
          : Effect.andThen(turn.abort, Effect.timeoutOption(meter(run, turn), ABORT_GRACE_MS))
      })
    const tooLong = Effect.andThen(Effect.sleep(maxRunMinutes * MINUTE_MS), () =>
      run.progress?.isJoined ? Effect.never : Effect.succeed(true),
    )
    const isTooLong = yield* Effect.raceFirst(Effect.as(meter(run, turn), false), tooLong).pipe(
      Effect.onInterrupt(() => cutOff({ _tag: "Closed" })),
    )
    const reason = `it ran out of time, and maxRunMinutes is ${maxRunMinutes}`
    if (isTooLong) yield* cutOff({ _tag: "CutOff", outcome: { _tag: "Stopped", reason } })
  })

  const carryOut = Effect.fnUntraced(function* (
    run: Run,
    lane: Lane,
    worker: Effect.Effect<StartedWorker | undefined, WorkerError>,
  ) {
    // A worker is started first, so that what is checked next is still true when the prompt goes out.
    run.worker = yield* worker
    if (!(yield* admit(run)) || !(yield* awaitStart(run.claim))) return
    const prompt = yield* Effect.withSpan(run.claim.prepare, "Runner.prepare")
    if (!prompt) return
    if (lane._tag === "Chat") {
      run.session = yield* host.session
      yield* Effect.addFinalizer(() => Effect.sync(() => (inChat = undefined)))
      inChat = run
    }
    const send =
      lane._tag === "Chat"
        ? host.send(lane.session, prompt)
        : (run.worker?.send(prompt.text, run.claim.guard) ?? Effect.undefined)
    // Nothing may come between the send and the note that it happened, or the run would end as never sent.
    yield* Effect.uninterruptibleMask((restore) =>
      Effect.flatMap(send, (turn) => {
        if (turn) run.progress = NO_PROGRESS
        return turn ? restore(follow(run, turn)) : Effect.void
      }),
    )
  }, Effect.scoped)

  /** Whether an aborted run was a background wake-up that its Pi took with it, and not one that the user cancelled. */
  const isLostWithPi = (start: RunStarted): Effect.Effect<boolean> =>
    "index" in start && start.worker !== undefined
      ? Effect.match(history.read, {
          onSuccess: (read) => read.history.known.get(start.index)?.isOpen !== false,
          onFailure: () => true,
        })
      : Effect.succeed(false)

  const end = Effect.fn("Runner.end")(function* (
    { claim, start, progress, worker, session }: Run,
    lane: Lane,
    exit: Exit.Exit<void, Error>,
  ) {
    const isBroken = Exit.isFailure(exit) && !Cause.hasInterruptsOnly(exit.cause)
    const ended: Outcome = isBroken
      ? { _tag: "Failed", reason: explain(Cause.squash(exit.cause)) }
      : progress
        ? finalOutcome(progress)
        : { _tag: "Unsent" }
    const { outcome, ...words } = withWordsRead(start, ended, progress ?? NO_PROGRESS)
    const limit = progress && limitAfterAnswer(progress)
    const warning = limit && `${runName(start)} had answered, but what followed was cut off: ${limit}.`
    const detail = [warning, detailOf(outcome)].filter(Boolean).join("\n") || undefined
    const result = {
      ...words,
      ending: ENDINGS[outcome._tag],
      usd: progress?.usd,
      detail,
      sessionFile: progress && (worker?.sessionFile ?? session?.file),
      ...changesOf(progress?.edits ?? [], lane._tag === "Worker" ? lane.project : (session?.cwd ?? "")),
      // The user who has joined a turn has seen it.
      unseen: progress?.isJoined ? false : (outcome._tag === "Aborted" && (yield* isLostWithPi(start))) || undefined,
      responded: outcome._tag === "Delayed" ? outcome.responded : undefined,
    }
    const record = endRecord(start, yield* Clock.currentTimeMillis, result)
    yield* history.append([record])
    yield* Effect.annotateCurrentSpan({ run: claim.subject.run, ending: result.ending, usd: result.usd })
    const report = yield* claim.finish(outcome, record)
    const { isByHand, subject } = claim
    const { atMs } = record
    if (report.isInterim) return yield* history.append([{ v: 1, type: "read", atMs, runs: [subject.run] }])
    const { summary } = report
    if (summary) yield* history.append([{ v: 1, type: "concluded", atMs, run: subject.run, ...summary }])
    if (outcome._tag !== "Unsent")
      yield* PubSub.publish(events, { warning, lane, isByHand, start, end: { ...record, ...summary }, outcome, report })
  })

  const run = Effect.fn("Runner.run")(function* <E>(job: Job<E>) {
    const { lane, ready } = job
    const worker = yield* Effect.cached(
      lane._tag === "Worker" ? Scope.provide(workers.start(lane), yield* Effect.scope) : Effect.undefined,
    )
    // A worker that fails to start early fails again, from the cache, once the job is claimed.
    if (ready) yield* Effect.andThen(Effect.forkScoped(Effect.exit(worker), { startImmediately: true }), ready)
    if (lane._tag === "Chat") yield* host.awaitIdle
    yield* Effect.uninterruptibleMask(
      Effect.fnUntraced(function* (restore) {
        const begun = yield* begin(job)
        if (begun) yield* end(begun, lane, yield* Effect.exit(restore(carryOut(begun, lane, worker))))
      }),
    )
  }, Effect.scoped)

  return Runner.of({
    run,
    events: Stream.fromPubSub(events),
    brake: (...counts) => Effect.map(budgetInput, (input) => brakeOn(input, counts)),
    hasChat: Effect.sync(() => inChat !== undefined && !inChat.progress?.isJoined),
  })
})

export const RunnerLive = Layer.effect(Runner, make)
