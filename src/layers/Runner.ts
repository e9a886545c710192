// The way of every run: wait for the lane, claim, record the start, admit, send, meter, and record the end.
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FiberHandle from "effect/FiberHandle"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import { shortenHome } from "../domain/Paths.ts"
import { brakeAlert } from "../domain/runs/Alert.ts"
import { brakeOn, countsFor, isAdmitted } from "../domain/runs/Budget.ts"
import { type Lane, withoutThinking } from "../domain/runs/Lane.ts"
import { withWordsRead } from "../domain/runs/LastWords.ts"
import { mayTry } from "../domain/runs/Outage.ts"
import { detailOf, endOf, finalOutcome, limitAfterAnswer, NO_PROGRESS, type Outcome } from "../domain/runs/Outcome.ts"
import { endRecord, runName, type RunStarted } from "../domain/runs/RunRecords.ts"
import { explain } from "../domain/Text.ts"
import { Alerts } from "../services/Alerts.ts"
import { Children } from "../services/Children.ts"
import { Environment } from "../services/Environment.ts"
import { History } from "../services/History.ts"
import { JobFolders } from "../services/JobFolders.ts"
import { Peers } from "../services/Peers.ts"
import { PiHost } from "../services/PiHost.ts"
import { Problems } from "../services/Problems.ts"
import { type Claim, Runner, type RunRequest } from "../services/Runner.ts"
import { Settings } from "../services/Settings.ts"
import { Ui } from "../services/Ui.ts"
import { Vigil } from "../services/Vigil.ts"
import { type StartedWorker, Worker, type WorkerError } from "../services/Worker.ts"
import type { Workplace } from "../services/Workplaces.ts"
import { makeMeter, type Run } from "./runs/meter.ts"

/** No claim is made further ahead than this. */
const MAX_LEAD_MS = 100

/** A worker that was not started ahead ends with the scope. */
type StartWorker = (run: Run) => Effect.Effect<StartedWorker | undefined, WorkerError, Scope.Scope>

/** Sleeps until a claim's time. Gives `false` if the clock has been set back since it was made. */
const awaitStart = Effect.fnUntraced(function* ({ startMs = 0 }: Claim) {
  while (true) {
    const leftMs = startMs - (yield* Clock.currentTimeMillis)
    if (leftMs <= 0 || leftMs > MAX_LEAD_MS) return leftMs <= 0
    yield* Effect.sleep(leftMs)
  }
})

const outcomeOf = ({ progress }: Run, exit: Exit.Exit<unknown, Error>): Outcome => {
  if (Exit.isFailure(exit) && !Cause.hasInterruptsOnly(exit.cause))
    return { _tag: "Failed", reason: explain(Cause.squash(exit.cause)) }
  return progress ? finalOutcome(progress) : { _tag: "Unsent" }
}

const make = Effect.gen(function* () {
  const { home } = yield* Environment
  const alerts = yield* Alerts
  const children = yield* Children
  const folders = yield* JobFolders
  const history = yield* History
  const host = yield* PiHost
  const peers = yield* Peers
  const problems = yield* Problems
  const settings = yield* Settings
  const ui = yield* Ui
  const vigil = yield* Vigil
  const workers = yield* Worker
  let idCount = 0
  let inChat: Run | undefined
  const hasChat = (): boolean => inChat !== undefined && !inChat.progress?.isJoined

  const budgetInput = Effect.gen(function* () {
    return { settings: yield* settings.wakeup, ...(yield* history.read), nowMs: yield* Clock.currentTimeMillis }
  })
  const follow = yield* makeMeter(budgetInput)

  const begin = Effect.fn("Runner.begin")(function* <C extends Claim, E>(
    { lane, ...request }: RunRequest<C, E>,
    given: Pick<Run, "line" | "dialog">,
  ) {
    const claim = yield* request.claim
    if (!claim) return undefined
    const model = lane._tag === "Worker" ? lane.model : yield* host.model
    const { maxDailyUsd, maxRunMinutes } = yield* settings.wakeup
    const start: RunStarted = {
      v: 1,
      type: "started",
      atMs: claim.startMs ?? (yield* Clock.currentTimeMillis),
      ...claim.subject,
      ...claim.start,
      limitUsd: maxDailyUsd,
      model: model && withoutThinking(model),
      sessionFile: claim.conversation && shortenHome(claim.conversation, home),
    }
    yield* history.append([start])
    return { claim, start, maxRunMinutes, ...given } satisfies Run
  }, Effect.scoped)

  const admit = Effect.fn("Runner.admit")(
    function* ({ claim: { isByHand }, start }: Run) {
      // This fails unless the start is in the file, where every Pi counts it and a stale save cannot wipe it.
      const input = yield* budgetInput
      const hasProvider = isByHand || mayTry(input.history.outages, start, input.nowMs)
      return hasProvider && isAdmitted(input, yield* peers.known, start, isByHand)
    },
    Effect.catchTag("HistoryError", problems.showAndUse(false)),
  )

  const deliver = Effect.fnUntraced(function* (run: Run, lane: Lane, startWorker: StartWorker) {
    // A worker is started first, so that what is checked next is still true when the prompt goes out.
    run.worker = yield* startWorker(run)
    const { readAction } = run.claim
    if (readAction && !(yield* readAction((run.worker ?? host).findResource))) return
    if (!(yield* admit(run)) || !(yield* awaitStart(run.claim))) return
    const prompt = yield* Effect.withSpan(run.claim.prepare, "Runner.prepare")
    if (!prompt) return
    run.prompt = prompt
    if (lane._tag === "Chat") {
      run.session = yield* host.session
      yield* Effect.addFinalizer(() => Effect.sync(() => (inChat = undefined)))
      inChat = run
    }
    const send =
      lane._tag === "Chat"
        ? host.send(lane.session, { ...prompt, hasChanged: run.workplace?.hasChanged }, run.line?.address)
        : (run.worker?.send(prompt.text, { files: run.claim.guard, calls: run.workplace?.calls }) ?? Effect.undefined)
    // Nothing may come between the send and the note that it happened, or the run would end as never sent.
    yield* Effect.uninterruptibleMask((restore) =>
      Effect.flatMap(send, (turn) => {
        if (turn) run.progress = NO_PROGRESS
        return turn ? Effect.ensuring(restore(follow(run, turn)), run.line?.refuse ?? Effect.void) : Effect.void
      }),
    )
  }, Effect.scoped)

  /** The workplace is left once the worker has gone, so that nothing changes there afterwards. */
  const carryOut = Effect.fnUntraced(function* (run: Run, lane: Lane, startWorker: StartWorker) {
    const { enter } = run.claim
    const workplace = enter && (yield* enter)
    if (enter && !workplace) return
    run.workplace = workplace
    const isOver = (): boolean => run.progress?.answered !== undefined
    yield* Effect.addFinalizer(() => workplace?.leave(isOver()) ?? Effect.void)
    yield* deliver(run, lane, startWorker)
  }, Effect.scoped)

  const tellOfBrake = Effect.fnUntraced(function* (start: RunStarted) {
    const input = {
      settings: yield* settings.wakeup,
      history: yield* history.known,
      nowMs: yield* Clock.currentTimeMillis,
    }
    const brake = brakeOn(input, countsFor(start))
    if (brake) yield* alerts.sendOnce(brake.key, brakeAlert(brake))
  })

  const end = Effect.fn("Runner.end")(function* (run: Run, exit: Exit.Exit<unknown, Error>) {
    const { start, progress = NO_PROGRESS, prompt, worker, workplace, session } = run
    const mayBeQuiet = prompt?.mayBeQuiet === true && !workplace?.hasChanged()
    const { outcome, ...words } = withWordsRead(start, outcomeOf(run, exit), progress, mayBeQuiet)
    const limit = limitAfterAnswer(progress)
    const warning = limit && `${runName(start)} had answered, but what followed was cut off: ${limit}.`
    const isSent = outcome._tag !== "Unsent"
    const text = [warning, detailOf(outcome)].filter(Boolean).join("\n") || undefined
    const record = endRecord(start, yield* Clock.currentTimeMillis, {
      run: start.run,
      job: start.job,
      ...endOf(outcome, progress),
      ...words,
      ...(yield* folders.keepText(start.job, text)),
      usd: progress.usd,
      sessionFile: session?.file,
      bytes: worker && isSent ? yield* folders.bytesOf(start.job) : undefined,
    })
    yield* history.append([record])
    yield* Effect.annotateCurrentSpan({ run: start.run, ending: record.ending, usd: record.usd })
    if (warning) yield* ui.notify(warning, "warning")
    if (isSent) yield* alerts.fork(tellOfBrake(start))
    return { end: record, outcome }
  })

  /** Gives a way to get the lane's worker. One that fails to start ahead fails again once its work is claimed. */
  const prepareWorker = Effect.fnUntraced(function* (
    lane: Lane,
    ahead: string | undefined,
    runAddress: string | undefined,
  ): Effect.fn.Return<StartWorker, never, Scope.Scope> {
    const scope = yield* Effect.scope
    const start = (conversation: string | undefined, { copy, cwd = "" }: Partial<Workplace> = {}) =>
      lane._tag === "Worker" && conversation !== undefined
        ? workers.start({ ...lane, conversation, runAddress, inCopy: copy && { ...copy, cwd } })
        : Effect.undefined
    if (ahead === undefined)
      return ({ claim, workplace }) =>
        workplace ? start(claim.conversation, workplace) : Scope.provide(start(claim.conversation), scope)
    const starting = yield* Effect.forkScoped(start(ahead), { startImmediately: true })
    return () => Fiber.join(starting)
  })

  const run = Effect.fn("Runner.run")(
    function* <C extends Claim, E>(request: RunRequest<C, E>) {
      const { lane, ahead, stop } = request
      /** The exit is an interruption if the caller was interrupted, and `None` if the run was stopped. */
      const unlessStopped = <A, X>(work: Effect.Effect<A, X>) =>
        Effect.exit(Effect.interruptible(Effect.raceFirst(Effect.as(stop, Option.none()), Effect.asSome(work))))
      yield* vigil.keep
      const line = yield* Effect.catch(children.listen, problems.showAndUse(undefined))
      const dialog = yield* FiberHandle.make()
      const startWorker = yield* prepareWorker(lane, ahead?.conversation, line?.address)
      const waited = yield* unlessStopped(ahead?.ready ?? (lane._tag === "Chat" ? host.awaitIdle : Effect.void))
      const begun =
        Exit.isSuccess(waited) && Option.isSome(waited.value) ? yield* begin(request, { line, dialog }) : undefined
      if (!begun) return undefined
      const exit = yield* unlessStopped(carryOut(begun, lane, startWorker))
      return { claim: begun.claim, ...(yield* end(begun, exit)) }
    },
    Effect.scoped,
    Effect.uninterruptible,
  )

  return Runner.of({
    newId: () => `${peers.id}.${++idCount}`,
    run,
    brake: (...counts) => Effect.map(budgetInput, (input) => brakeOn(input, counts)),
    chatCalls: {
      begin: (call) =>
        Effect.suspend(() => (hasChat() ? inChat?.workplace?.calls.begin(call) : undefined) ?? Effect.void),
      end: (id) => Effect.suspend(() => inChat?.workplace?.calls.end(id) ?? Effect.void),
    },
    hasChat: Effect.sync(hasChat),
  })
})

export const RunnerLive = Layer.effect(Runner, make)
