// Follows a run's turn: records each cost and each change as it comes, answers each request, and ends the turn at a limit.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberHandle from "effect/FiberHandle"
import * as Latch from "effect/Latch"
import * as Schedule from "effect/Schedule"
import { changeOf, isEdit } from "../../domain/jobs/Changes.ts"
import { activityOf, THINKING } from "../../domain/runs/Activity.ts"
import { dialogAlert } from "../../domain/runs/Alert.ts"
import {
  type BudgetInput,
  budgetReached,
  isRuledByBudget,
  type JobBudget,
  limitReached,
} from "../../domain/runs/Budget.ts"
import type { Prompt } from "../../domain/runs/Lane.ts"
import {
  afterEvent,
  NO_PROGRESS,
  type Outcome,
  type Progress,
  type ToolUse,
  type TurnEvent,
} from "../../domain/runs/Outcome.ts"
import type { RunStarted } from "../../domain/runs/RunRecords.ts"
import { MINUTE_MS } from "../../domain/Time.ts"
import { Alerts } from "../../services/Alerts.ts"
import type { RunLine } from "../../services/Children.ts"
import { History, type HistoryError } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { PiHost, type Session, type Turn } from "../../services/PiHost.ts"
import { Providers } from "../../services/Providers.ts"
import type { Claim } from "../../services/Runner.ts"
import type { StartedWorker } from "../../services/Worker.ts"
import type { Workplace } from "../../services/Workplaces.ts"
import { timeLimit } from "../internal/timeLimit.ts"

/** How long a turn that we abort has to report what it cost. */
const ABORT_GRACE_MS = 1000
const DIALOG_MS = 30_000
/** A run waits this long for a history that cannot be read or written, before it is held. */
const HISTORY_RETRY = { times: 2, schedule: Schedule.spaced("1 second") }

/** A run whose start is on record. */
export interface Run {
  readonly claim: Claim
  readonly start: RunStarted
  readonly maxRunMinutes: number
  /** To the Pis that it starts. */
  readonly line: RunLine | undefined
  /** Calls the user if a dialog stays open. */
  readonly dialog: FiberHandle.FiberHandle
  /** These are filled in as it is sent. */
  progress?: Progress
  prompt?: Prompt
  worker?: StartedWorker | undefined
  workplace?: Workplace | undefined
  session?: Session | undefined
}

const progressOf = ({ progress = NO_PROGRESS }: Run): Progress => progress

const endsTurn = ({ _tag }: TurnEvent, { isJoined, answered }: Progress): boolean =>
  _tag === "Settled" || _tag === "Closed" || _tag === "CutOff" || (isJoined && answered !== undefined)

export const makeMeter = Effect.fnUntraced(function* (budgetInput: Effect.Effect<BudgetInput, HistoryError>) {
  const alerts = yield* Alerts
  const folders = yield* JobFolders
  const history = yield* History
  const host = yield* PiHost
  const providers = yield* Providers

  const budgetOf = ({ claim }: Run): Effect.Effect<JobBudget | undefined> => claim.budget ?? Effect.undefined

  /** Why the run must end in place of its next request, if it must. */
  const limitAtRequest = Effect.fn("Runner.limitAtRequest")(
    function* (run: Run) {
      const progress = progressOf(run)
      if (progress.end || progress.isJoined) return progress.end
      const budget = yield* budgetOf(run)
      // The brakes allowed its first request when it was admitted, but earlier tries may have used its budget up.
      if (progress.requests === 0) return budgetReached(budget, progress)
      const limit = limitReached(yield* Effect.retry(budgetInput, HISTORY_RETRY), progress, run.claim.isByHand, budget)
      if (progress.responded || progress.latest._tag !== "Delayed") return limit
      // Pi is retrying a prompt that the model has not seen. It may have been cancelled since, and it has used up nothing.
      const isWanted = yield* Effect.orElseSucceed(run.claim.prepare, () => undefined)
      return limit || !isWanted ? progress.latest : undefined
    },
    Effect.catchTag("HistoryError", ({ message }) => Effect.succeed<Outcome>({ _tag: "Braked", reason: message })),
  )

  /** A refresh of the cache is of use only if the run's next request would be allowed. */
  const mayRefresh = (run: Run): Effect.Effect<boolean> =>
    Effect.map(limitAtRequest(run), (limit) => limit === undefined)

  const noteTool = Effect.fnUntraced(function* (
    { claim, start, worker, workplace }: Run,
    use: ToolUse,
    before: Progress,
  ) {
    if (claim.onTool) yield* claim.onTool(use)
    if (worker) yield* folders.setActivity(start.job, activityOf(use, workplace?.cwd ?? start.project ?? ""))
    if (before.isJoined) return
    const path = workplace && isEdit(use) ? yield* workplace.nameOf(use.path ?? "") : use.path
    const change = changeOf({ ...use, path }, start.project ?? "")
    if (change) yield* folders.addChange(start.job, change)
    if (!change && (before.hasActed || !use.acts)) return
    const files = change?.file === undefined ? undefined : [change.file]
    yield* history.append([{ v: 1, type: "worked", atMs: yield* Clock.currentTimeMillis, job: start.job, files }])
  })

  const noteDialog = ({ start, dialog }: Run, question: string | undefined): Effect.Effect<unknown> =>
    question === undefined
      ? FiberHandle.clear(dialog)
      : FiberHandle.run(dialog, Effect.delay(alerts.send(dialogAlert(start, question)), DIALOG_MS))

  const record = Effect.fnUntraced(function* (run: Run, event: TurnEvent, before: Progress, { usd }: Progress) {
    const { start, worker } = run
    if (event._tag === "Dialog" && !before.isJoined) return yield* Effect.asVoid(noteDialog(run, event.question))
    if (event._tag === "Tool") return yield* noteTool(run, event, before)
    if (event._tag !== "Response" && event._tag !== "Usage") return
    const isChilds = event._tag === "Usage" && event.isChilds
    if (worker && !isChilds) yield* host.addUsage(worker.model, event.usage)
    if (usd > before.usd)
      yield* history.append([{ v: 1, type: "spent", atMs: yield* Clock.currentTimeMillis, run: start.run, usd }])
    if (event._tag === "Response" && start.model) yield* providers.note(start.model, event, start.run)
  })

  /** Folds one event into the run. For a request that must be refused, it gives the limit. `responses` hears of each cost. */
  const take = Effect.fnUntraced(function* (run: Run, event: TurnEvent, responses: Latch.Latch) {
    const limit = event._tag === "Request" ? yield* limitAtRequest(run) : undefined
    const before = progressOf(run)
    const progress = afterEvent(before, limit ? { _tag: "CutOff", outcome: limit } : event)
    run.progress = progress
    yield* Effect.uninterruptible(record(run, event, before, progress))
    // A refresh is no sign of life: Pi goes on making them while a tool hangs.
    const isResponse = event._tag === "Response" || (event._tag === "Usage" && !event.isRefresh)
    if (isResponse && isRuledByBudget(yield* budgetOf(run), progress)) yield* responses.release
    return limit
  })

  /** Follows the turn until it is over. */
  const meter = Effect.fnUntraced(function* (run: Run, turn: Turn, responses: Latch.Latch) {
    while (true) {
      const event = yield* turn.next
      const limit = yield* take(run, event, responses)
      if (event._tag === "Request") yield* turn.allow(limit === undefined)
      if (event._tag === "Refresh") yield* turn.allowRefresh(yield* mayRefresh(run))
      if (limit !== undefined || endsTurn(event, progressOf(run))) return
    }
  })

  /** Follows the Pis that the run has started, until one of them reaches a limit. */
  const meterChildren = Effect.fnUntraced(function* (run: Run, responses: Latch.Latch) {
    while (true) {
      const { event, answer } = yield* run.line?.next ?? Effect.never
      const limit = yield* take(run, event, responses)
      yield* answer(event._tag === "Refresh" ? yield* mayRefresh(run) : limit === undefined)
      if (limit) return limit
    }
  })

  /** Returns when the run has had its time. Under a budget, each response starts that afresh. */
  const untilTooLong = Effect.fnUntraced(function* (run: Run, responses: Latch.Latch): Effect.fn.Return<Outcome> {
    const { maxRunMinutes } = run
    const limitMs = maxRunMinutes * MINUTE_MS
    const hasResponded = Effect.as(responses.await, true).pipe(timeLimit(limitMs, () => Effect.succeed(false)))
    yield* Effect.repeat(hasResponded, { while: (isInTime) => isInTime })
    if (run.progress?.isJoined) return yield* Effect.never
    return { _tag: "Stopped", reason: `it ran out of time, and maxRunMinutes is ${maxRunMinutes}` }
  })

  return Effect.fn("Runner.follow")(function* (run: Run, turn: Turn) {
    const responses = yield* Latch.make()
    if (run.worker) yield* folders.setActivity(run.start.job, THINKING)
    /** Aborts the turn, and meters on for a moment: a response that is cut off has a cost too. */
    const cutOff = Effect.fnUntraced(function* (event: TurnEvent) {
      run.progress = afterEvent(progressOf(run), event)
      if (run.progress.isJoined) return
      yield* turn.abort
      yield* Effect.timeoutOption(meter(run, turn, responses), ABORT_GRACE_MS)
    })
    const untilLimit = Effect.raceFirst(untilTooLong(run, responses), meterChildren(run, responses))
    const outcome = yield* Effect.raceFirst(meter(run, turn, responses), untilLimit).pipe(
      Effect.onInterrupt(() => cutOff({ _tag: "Closed" })),
    )
    if (outcome) yield* cutOff({ _tag: "CutOff", outcome })
  })
})
