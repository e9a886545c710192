// Carries out one claimed entry, in the chat or in a worker, and records how it ended whatever happens.
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Outcome } from "../../domain/Outcome.ts"
import { tooDear } from "../../domain/wakeups/Brakes.ts"
import { CHAT, CLAIM_LEAD_MS, type Launch } from "../../domain/wakeups/Decision.ts"
import { entryAt } from "../../domain/wakeups/Plan.ts"
import { backgroundCard } from "../../domain/wakeups/Prompt.ts"
import { ended, type RunResult } from "../../domain/wakeups/Happening.ts"
import { History } from "../../services/History.ts"
import { PiHost } from "../../services/PiHost.ts"
import { PlanStore } from "../../services/PlanStore.ts"
import { Worker } from "../../services/Worker.ts"

const UNSENT: RunResult = { ending: "unsent" }

const resultOf = (outcome: Outcome | undefined, keepsAnswer: boolean): RunResult => {
  if (!outcome) return UNSENT
  const facts = { usd: outcome.costUsd, sessionFile: outcome.sessionFile }
  if (outcome._tag === "Aborted") return { ending: "interrupted", ...facts }
  if (outcome._tag === "Failed") return { ending: "failed", detail: outcome.error, ...facts }
  return { ending: "done", detail: keepsAnswer ? outcome.answer : undefined, ...facts }
}

/** Waits out the claim's lead. The clock can be set back, and the entry cancelled or moved, meanwhile. */
const isStillDue = Effect.fnUntraced(
  function* ({ start, runner, maxUnattendedRuns }: Launch) {
    const leftMs = Effect.map(Clock.currentTimeMillis, (nowMs) => start.atMs - nowMs)
    // This fails unless the run's start is on record, where brakes count it and a stale save cannot wipe it.
    const { meter } = (yield* (yield* History).read).past
    // If it got there late, another Pi may have taken the last run that the brake allows.
    if (start.unattended !== undefined && (meter.unattended.get(start.unattended) ?? 0) > maxUnattendedRuns)
      return false
    for (let ms; (ms = yield* leftMs) > 0;) {
      if (ms > CLAIM_LEAD_MS) return false
      yield* Effect.sleep(ms)
    }
    const entry = entryAt(yield* (yield* PlanStore).read, start.index)
    return (
      entry?.status === "running" && entry.runner === runner && entry.slotMs === start.slotMs && (yield* leftMs) <= 0
    )
  },
  // The scheduler reports a plan or a history that cannot be read.
  Effect.orElseSucceed(() => false),
)

const send = Effect.fnUntraced(function* (launch: Launch, onCost: (usd: number) => Effect.Effect<void>) {
  const host = yield* PiHost
  const { entry, lane, session, text, card } = launch
  if (lane === CHAT) return resultOf(yield* host.deliver(session, { text, card, onCost }), false)
  const model = entry.model ?? (yield* host.model)
  if (model === undefined) return { ending: "failed", detail: "no model is selected" } satisfies RunResult
  return resultOf(yield* (yield* Worker).background({ prompt: text, project: lane, model, onCost }), true)
})

export const run = Effect.fn("run")(function* (launch: Launch) {
  const host = yield* PiHost
  const history = yield* History
  const { start, runner } = launch
  const { limitUsd = Infinity } = start
  const overBudget = yield* Deferred.make<RunResult>()
  /** What to record if this fiber is interrupted. */
  let soFar = UNSENT

  const onCost = Effect.fnUntraced(function* (usd: number) {
    if (usd <= (soFar.usd ?? 0)) return
    soFar = { ending: "interrupted", usd }
    yield* history.append([{ v: 1, type: "spent", atMs: yield* Clock.currentTimeMillis, run: runner, usd }])
    const detail = tooDear(usd, limitUsd)
    if (usd > limitUsd) yield* Deferred.succeed(overBudget, { ending: "stopped", usd, detail })
  })

  const attempt = Effect.gen(function* () {
    if (!(yield* isStillDue(launch))) return UNSENT
    soFar = { ending: "interrupted" }
    return yield* Effect.raceFirst(send(launch, onCost), Deferred.await(overBudget))
  })

  const record = Effect.fnUntraced(function* (exit: Exit.Exit<RunResult>) {
    const result: RunResult = Exit.isSuccess(exit)
      ? exit.value
      : Cause.hasDies(exit.cause)
        ? { ending: "failed", usd: soFar.usd, detail: Cause.pretty(exit.cause) }
        : soFar
    const end = ended(start, yield* Clock.currentTimeMillis, result)
    yield* history.append([end])
    if (launch.lane !== CHAT && result !== UNSENT)
      yield* host.card(backgroundCard(start, { ...end, detail: result.detail }))
  })

  yield* Effect.onExit(attempt, record)
})
