// One try of an entry's job: its claim, its conversation and its run, and the job's end if no further try follows.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type * as Latch from "effect/Latch"
import * as Scope from "effect/Scope"
import { abandonedJobs, budgetFromUsd, needsFreshStart } from "../../domain/jobs/GoingOn.ts"
import { costOf, type Job } from "../../domain/jobs/Job.ts"
import { isLastStep, nextStep } from "../../domain/jobs/NextStep.ts"
import { expandHome, type Peer } from "../../domain/Peer.ts"
import { entryAt } from "../../domain/plan/Plan.ts"
import type { JobBudget } from "../../domain/runs/Budget.ts"
import { runName } from "../../domain/runs/RunRecords.ts"
import { brief } from "../../domain/Text.ts"
import { claimOffer, type LocalState, type Offer, type WakeupClaim } from "../../domain/wakeups/deciding/Decide.ts"
import type { Recalled } from "../../domain/wakeups/deciding/Prompt.ts"
import { Environment } from "../../services/Environment.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Jobs } from "../../services/Jobs.ts"
import { PlanStore } from "../../services/PlanStore.ts"
import { Problems } from "../../services/Problems.ts"
import { type Claim, type RunEnd, Runner } from "../../services/Runner.ts"
import { Ui } from "../../services/Ui.ts"
import { type StoreError, Wakeups } from "../../services/Wakeups.ts"

const RECONCILE_WAIT_MS = 1500

/** An offer that the runner has been given. */
export interface Offered {
  readonly offer: Offer
  readonly cancel: Latch.Latch
  /** From then on the entry is no longer on offer, which is no reason to cancel it. */
  isClaimed: boolean
}

export const makeTries = Effect.fnUntraced(function* (localState: (self: Peer) => LocalState) {
  const { home } = yield* Environment
  const folders = yield* JobFolders
  const jobs = yield* Jobs
  const problems = yield* Problems
  const runner = yield* Runner
  const store = yield* PlanStore
  const ui = yield* Ui
  const wakeups = yield* Wakeups

  /** The conversation of the job's earlier tries, unless that is gone or the provider has refused it. */
  const conversationToGoOn = Effect.fnUntraced(function* ({ job, subject }: WakeupClaim) {
    if (job?.conversation === undefined || subject.worker === undefined || needsFreshStart(job)) return undefined
    // A passing fault must not cost a job its conversation. If it lasts, the worker says so.
    const isThere = yield* Effect.orElseSucceed(folders.isConversation(job.conversation), () => true)
    if (isThere) return expandHome(job.conversation, home)
    if (job.hasBegun)
      yield* ui.notify(
        `Wake-up #${subject.index} starts afresh: its conversation ${job.conversation} is missing or damaged.`,
        "warning",
      )
    return undefined
  })

  const recall = Effect.fnUntraced(function* (
    { lastReport }: WakeupClaim,
    hasConversation: boolean,
  ): Effect.fn.Return<Recalled> {
    const { text } = lastReport ? yield* folders.read(lastReport) : {}
    return { hasConversation, lastReport: text ? { atMs: lastReport?.last?.atMs ?? 0, text } : undefined }
  })

  /** A run follows a new budget at once. If its line loses that, or cannot be read, it keeps the last one. */
  const budgetOf = ({ subject, job, budgetUsd }: WakeupClaim, fromUsd = 0): Effect.Effect<JobBudget | undefined> => {
    const usedUsd = (job ? costOf(job) : 0) - fromUsd
    let limitUsd = budgetUsd
    return Effect.map(store.last, (plan) => {
      limitUsd = (plan && entryAt(plan, subject.index)?.budgetUsd) ?? limitUsd
      return limitUsd === undefined ? undefined : { limitUsd, usedUsd, isRenewed: fromUsd > 0 }
    })
  }

  const claimEntry = (mine: Offered): Effect.Effect<WakeupClaim | undefined, StoreError, Scope.Scope> =>
    wakeups
      .change((snapshot) =>
        Effect.sync(() => {
          const { self } = snapshot
          const change = self
            ? claimOffer(mine.offer, runner.newId(), snapshot, localState(self))
            : { result: undefined }
          mine.isClaimed = change.result !== undefined
          return change
        }),
      )
      .pipe(Effect.tapError(() => Effect.sync(() => (mine.isClaimed = false))))

  const claim = Effect.fnUntraced(function* (
    mine: Offered,
  ): Effect.fn.Return<Claim | undefined, StoreError, Scope.Scope> {
    const claimed = yield* claimEntry(mine)
    if (!claimed) return undefined
    const { subject, run, isByHand, startMs, unattended, waitedMs } = claimed
    const job = claimed.job?.id ?? run
    const fromUsd = budgetFromUsd(claimed.job, claimed.budgetUsd)
    const earlier = yield* conversationToGoOn(claimed)
    const recalled = yield* recall(claimed, earlier !== undefined)
    const prepare = Effect.zipWith(store.read, Clock.currentTimeMillis, (plan, nowMs) =>
      claimed.promptAt(plan, nowMs, recalled),
    )
    return {
      subject,
      start: { run, job, unattended, waitedMs, budgetFromUsd: fromUsd },
      conversation: subject.worker === undefined ? undefined : (earlier ?? folders.conversationFile(job, run)),
      isByHand,
      startMs,
      budget: budgetOf(claimed, fromUsd),
      prepare: Effect.catchTag(prepare, "PlanError", (error) => Effect.as(problems.show(error), undefined)),
    }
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
        : "The next Pi goes on with it, and so does pi -p --wakeup-run-due."
      yield* ui.farewell(`${name} has not finished. ${next}`)
    }
    // An outage is told once for all, but the user waits to hear of this one.
    if (end.ending === "delayed" && isByHand)
      yield* ui.notify(`${name} waits for its provider: ${brief(end.detail ?? "", 240)}`, "warning")
  })

  /** `onSent` hears of a run that the model may have seen, before the plan is changed for it. */
  const run = Effect.fnUntraced(function* (mine: Offered, onSent: (claim: Claim) => void) {
    const ran = yield* runner.run({ lane: mine.offer.lane, claim: claim(mine), stop: mine.cancel.await })
    if (!ran) return
    if (ran.end.ending !== "unsent") onSent(ran.claim)
    yield* afterEnd(ran, mine)
    // If the plan cannot take the run's end at once, as on quit, a later pass applies it from history.
    yield* Effect.catch(Effect.timeoutOption(wakeups.reconcile, RECONCILE_WAIT_MS), problems.show)
  }, Effect.uninterruptible)

  /**
   * Reconciles, and finishes those of `found` that are still abandoned. They are from before the lock, so their Pis
   * would be among the peers that are read now, if they were alive.
   */
  const settle = Effect.fnUntraced(function* (found: ReadonlyArray<Job>) {
    const { history, peers, me } = yield* wakeups.change((snapshot) => Effect.succeed({ result: snapshot }))
    const isSame = (job: Job): boolean =>
      found.some(({ id, run: open }) => id === job.id && open?.start.run === job.run?.start.run)
    yield* Effect.forEach(abandonedJobs(history, peers, me).filter(isSame), jobs.finishAbandoned)
  }, Effect.scoped)

  return { run, settle }
})
