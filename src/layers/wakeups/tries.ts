// One try of an entry's job: its claim, its conversation and its run, and the job's end if no further try follows.
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type * as Latch from "effect/Latch"
import * as Scope from "effect/Scope"
import type { Head } from "../../domain/copies/Checkout.ts"
import { abandonedJobs, budgetFromUsd, needsFreshStart } from "../../domain/jobs/GoingOn.ts"
import { costOf, type Job } from "../../domain/jobs/Job.ts"
import { isLastStep, nextStep } from "../../domain/jobs/NextStep.ts"
import { actionOf } from "../../domain/jobs/PastWork.ts"
import { expandHome, type Peer } from "../../domain/Peer.ts"
import { entryAt } from "../../domain/plan/Plan.ts"
import { taskAt } from "../../domain/proposals/Steps.ts"
import type { JobBudget } from "../../domain/runs/Budget.ts"
import type { Lane } from "../../domain/runs/Lane.ts"
import { runName } from "../../domain/runs/RunRecords.ts"
import { brief } from "../../domain/Text.ts"
import { pausedFor } from "../../domain/wakeups/deciding/AfterRun.ts"
import { claimOffer, type LocalState, type Offer, type WakeupClaim } from "../../domain/wakeups/deciding/Decide.ts"
import type { Recalled } from "../../domain/wakeups/deciding/Prompt.ts"
import { expanded, goneText, invocationIn, isSkill } from "../../domain/wakeups/Templates.ts"
import { Environment } from "../../services/Environment.ts"
import { History } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Jobs } from "../../services/Jobs.ts"
import { type FindResource, PiHost } from "../../services/PiHost.ts"
import { PlanStore } from "../../services/PlanStore.ts"
import { Problems } from "../../services/Problems.ts"
import { Repositories } from "../../services/Repositories.ts"
import { type Claim, type RunEnd, Runner } from "../../services/Runner.ts"
import { OBSTRUCTED_PAUSE_MS, Setups } from "../../services/Setups.ts"
import { Ui } from "../../services/Ui.ts"
import { type StoreError, Wakeups } from "../../services/Wakeups.ts"
import { type WorkOrder, Workplaces } from "../../services/Workplaces.ts"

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
  const repositories = yield* Repositories
  const runner = yield* Runner
  const setups = yield* Setups
  const store = yield* PlanStore
  const ui = yield* Ui
  const host = yield* PiHost
  const historyFile = yield* History
  const wakeups = yield* Wakeups
  const workplaces = yield* Workplaces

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
  ): Effect.fn.Return<Omit<Recalled, "notes">> {
    const { text } = lastReport ? yield* folders.read(lastReport) : {}
    return { hasConversation, lastReport: text ? { atMs: lastReport?.last?.atMs ?? 0, text } : undefined }
  })

  /** A reply begins in a copy of its job's conversation. If that is gone, this gives what stands in for it. */
  const takeUp = Effect.fnUntraced(function* (answered: Job, conversation: string) {
    const { subject, conversation: from } = answered
    const isCopied = Effect.gen(function* () {
      if (from === undefined || !(yield* folders.isConversation(from))) return false
      return yield* Effect.as(folders.copyConversation(from, conversation), true)
    })
    if (yield* Effect.catch(isCopied, (error) => Effect.as(problems.show(error), false))) return undefined
    const action = subject.kind === "wakeup" ? actionOf(subject, yield* historyFile.known) : undefined
    return `${action ?? subject.title}\n\n${(yield* folders.read(answered)).text ?? ""}`
  })

  const orderOf = Effect.fnUntraced(function* ({ subject, entry, job: earlier }: WakeupClaim, job: string, lane: Lane) {
    const { jobs: known } = yield* historyFile.known
    const setup = lane._tag === "Worker" ? lane.setup : undefined
    const inBackground = subject.isHere ? "here" : "copy"
    const project = subject.worker ?? (yield* host.session)?.cwd ?? subject.project ?? home
    return {
      job,
      earlier,
      project,
      folder: setup?.folder ?? project,
      place: subject.worker === undefined ? "chat" : inBackground,
      branch: entry.branch,
      variables: setup?.variables,
      isRepeat: subject.repeat,
      task: subject.replyTo ?? subject.index,
      follows: entry.follows === undefined ? undefined : taskAt(known, entry.follows),
      continues: entry.continues,
    } satisfies WorkOrder
  })

  /** Only an entry that was set on a branch needs a look at what is checked out now. */
  const checkoutOf = ({ entry, subject }: WakeupClaim): Effect.Effect<Head | undefined> =>
    entry.branch === undefined || subject.project === undefined
      ? Effect.undefined
      : Effect.catch(repositories.glance(subject.project), (error) => Effect.as(problems.show(error), undefined))

  /** Gives nothing if the entry is obstructed, which the next pass then finds too. */
  const laneOf = ({ lane, terms }: Offer): Effect.Effect<Lane | undefined> =>
    lane._tag === "Chat"
      ? Effect.succeed(lane)
      : Effect.matchEffect(setups.ofWorker(terms), {
          onSuccess: (how) => Effect.succeed({ ...lane, ...how }),
          onFailure: () => Effect.as(Effect.sleep(OBSTRUCTED_PAUSE_MS), undefined),
        })

  const pause = (index: number, reason: string): Effect.Effect<void, StoreError> =>
    Effect.scoped(
      wakeups.change(({ plan }) => {
        const paused = Arr.fromNullishOr(entryAt(plan, index)).map((entry) => pausedFor(entry, reason))
        return Effect.succeed({
          result: undefined,
          put: paused.map(({ entry }) => entry),
          notices: paused.map(({ notice }) => notice),
        })
      }),
    )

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
    lane: Lane,
  ): Effect.fn.Return<Claim | undefined, StoreError, Scope.Scope> {
    const claimed = yield* claimEntry(mine)
    if (!claimed) return undefined
    const { subject, run, isByHand, startMs, unattended, waitedMs } = claimed
    const job = claimed.job?.id ?? run
    const fromUsd = budgetFromUsd(claimed.job, claimed.budgetUsd)
    const earlier = yield* conversationToGoOn(claimed)
    const conversation = subject.worker === undefined ? undefined : (earlier ?? folders.conversationFile(job, run))
    const { answered } = claimed
    let recalled: Recalled = { ...(yield* recall(claimed, earlier !== undefined)), notes: [] }
    const enter = Effect.gen(function* () {
      const workplace = yield* workplaces.enter(yield* orderOf(claimed, job, lane))
      recalled = { ...recalled, notes: workplace.notes, checkout: yield* checkoutOf(claimed) }
      if (conversation === undefined) return workplace
      if (answered && earlier === undefined)
        recalled = { ...recalled, lostConversation: yield* takeUp(answered, conversation) }
      return yield* Effect.as(folders.moveConversation(conversation, workplace.cwd), workplace)
    })
    const readAction = Effect.fnUntraced(function* (find: FindResource) {
      const invocation = invocationIn(claimed.entry.action)
      if (!invocation) return true
      const resource = yield* find(invocation.name)
      if (resource) recalled = { ...recalled, expandedAction: expanded(invocation, resource) }
      const hasGone = !resource && (isSkill(invocation) || claimed.entry.template === invocation.name)
      if (hasGone) yield* pause(subject.index, goneText(invocation))
      return !hasGone
    })
    const prepare = Effect.zipWith(store.read, Clock.currentTimeMillis, (plan, nowMs) =>
      claimed.promptAt(plan, nowMs, recalled),
    )
    return {
      subject,
      start: { run, job, unattended, waitedMs, budgetFromUsd: fromUsd },
      conversation,
      enter: Effect.catchTag(enter, "Misfit", ({ message }) => Effect.as(pause(subject.index, message), undefined)),
      readAction,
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
      const next = isPaused ? "It goes on when you resume it." : "The next Pi goes on with it, and so does the timer."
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
   * Reconciles, and finishes those of `found` that are still abandoned. They are from before the lock, so their Pis
   * would be among the peers that are read now, if they were alive.
   */
  const settle = Effect.fnUntraced(function* (found: ReadonlyArray<Job>) {
    yield* Effect.forEach(
      found.filter(({ last }) => last?.ending === "died"),
      workplaces.rescue,
    )
    const { history, peers, me } = yield* wakeups.change((snapshot) => Effect.succeed({ result: snapshot }))
    const isSame = (job: Job): boolean =>
      found.some(({ id, run: open }) => id === job.id && open?.start.run === job.run?.start.run)
    yield* Effect.forEach(abandonedJobs(history, peers, me).filter(isSame), jobs.finishAbandoned)
  }, Effect.scoped)

  return { run, settle }
})
