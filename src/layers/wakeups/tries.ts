// One try of an entry's job: its run, and the job's end if no further try follows.
import * as Effect from "effect/Effect"
import { abandonedJobs } from "../../domain/jobs/GoingOn.ts"
import type { Job } from "../../domain/jobs/Job.ts"
import { isLastStep, nextStep } from "../../domain/jobs/NextStep.ts"
import type { Peer } from "../../domain/Peer.ts"
import { entryAt } from "../../domain/plan/Plan.ts"
import type { Lane } from "../../domain/runs/Lane.ts"
import { runName } from "../../domain/runs/RunRecords.ts"
import { brief } from "../../domain/Text.ts"
import type { LocalState, Offer } from "../../domain/wakeups/deciding/Decide.ts"
import { Jobs } from "../../services/Jobs.ts"
import { PlanStore } from "../../services/PlanStore.ts"
import { Problems } from "../../services/Problems.ts"
import { type Claim, type RunEnd, Runner } from "../../services/Runner.ts"
import { OBSTRUCTED_PAUSE_MS, Setups } from "../../services/Setups.ts"
import { Ui } from "../../services/Ui.ts"
import { Wakeups } from "../../services/Wakeups.ts"
import { Workplaces } from "../../services/Workplaces.ts"
import { makeClaims, type Offered } from "./claims.ts"

const RECONCILE_WAIT_MS = 1500

export const makeTries = Effect.fnUntraced(function* (localState: (self: Peer) => LocalState) {
  const jobs = yield* Jobs
  const problems = yield* Problems
  const runner = yield* Runner
  const setups = yield* Setups
  const store = yield* PlanStore
  const ui = yield* Ui
  const wakeups = yield* Wakeups
  const workplaces = yield* Workplaces
  const claim = yield* makeClaims(localState)

  /** Gives nothing if the entry is obstructed, which the next pass then finds too. */
  const laneOf = ({ lane, terms }: Offer): Effect.Effect<Lane | undefined> =>
    lane._tag === "Chat"
      ? Effect.succeed(lane)
      : Effect.matchEffect(setups.ofWorker(terms), {
          onSuccess: (how) => Effect.succeed({ ...lane, ...how }),
          onFailure: () => Effect.as(Effect.sleep(OBSTRUCTED_PAUSE_MS), undefined),
        })

  const afterEnd = Effect.fnUntraced(function* ({ claim: { subject, start, isByHand }, end }: RunEnd, mine: Offered) {
    if (end.ending === "unsent") return
    if (isLastStep(nextStep(subject, end))) return yield* jobs.finish(start.job, { isByHand })
    const name = `Wake-up ${runName(subject)}`
    if (end.ending === "interrupted" && !mine.cancel.isOpen()) {
      const plan = yield* store.last
      const isPaused = plan !== undefined && entryAt(plan, mine.offer.index)?.paused !== undefined
      const next = isPaused
        ? "It goes on when you resume it."
        : "The next Pi goes on with it, or the timer if that is on."
      yield* ui.farewell(`${name} has not finished. ${next}`)
    }
    // An outage is told once for all, but the user waits to hear of this one.
    if (end.ending === "delayed" && isByHand)
      yield* ui.notify(`${name} waits for its provider: ${brief(end.detail ?? "", 240)}`, "warning")
  })

  /** `onSent` hears of a run that the model may have seen, before the plan is changed for it. */
  const run = Effect.fnUntraced(function* (mine: Offered, onSent: (claim: Claim) => void) {
    const lane = yield* Effect.interruptible(laneOf(mine.offer))
    const ran = lane && (yield* runner.run({ lane, claim: claim(mine, lane), stop: mine.cancel.await }))
    if (!ran) return
    if (ran.end.ending !== "unsent") onSent(ran.claim)
    yield* afterEnd(ran, mine)
    // If the plan cannot take the run's end at once, as on quit, a later pass applies it from history.
    yield* Effect.catch(Effect.timeoutOption(wakeups.reconcile, RECONCILE_WAIT_MS), problems.show)
  }, Effect.uninterruptible)

  /**
   * Reconciles, and finishes those of `found` that are still abandoned. `found` is older than the peers that are read
   * here under the lock, so a Pi that is missing from those has died, and is not one that has just started.
   */
  const settle = Effect.fnUntraced(function* (found: ReadonlyArray<Job>) {
    const died = found.filter(({ last }) => last?.ending === "died")
    yield* Effect.forEach(died, workplaces.rescue)
    const { history, peers, me } = yield* wakeups.changeAndHold((snapshot) => Effect.succeed({ result: snapshot }))
    const isSame = (job: Job): boolean =>
      found.some(({ id, run: open }) => id === job.id && open?.start.run === job.run?.start.run)
    yield* Effect.forEach(abandonedJobs(history, peers, me).filter(isSame), jobs.finishAbandoned)
  }, Effect.scoped)

  return { run, settle }
})
