// Claims an entry for the runner, with what its try needs: a workplace, a conversation, a budget and a prompt.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type * as Latch from "effect/Latch"
import type * as Scope from "effect/Scope"
import type { Head } from "../../domain/copies/Checkout.ts"
import { jobById } from "../../domain/history/Jobs.ts"
import { budgetFromUsd, needsFreshStart } from "../../domain/jobs/GoingOn.ts"
import { costOf, isDecided, type Job } from "../../domain/jobs/Job.ts"
import { actionOf } from "../../domain/jobs/PastWork.ts"
import { expandHome } from "../../domain/Paths.ts"
import type { Peer } from "../../domain/Peer.ts"
import { entryAt, openEntryAt } from "../../domain/plan/Plan.ts"
import { isOpen, taskAt } from "../../domain/proposals/Steps.ts"
import type { JobBudget } from "../../domain/runs/Budget.ts"
import type { Lane } from "../../domain/runs/Lane.ts"
import { pausedFor } from "../../domain/wakeups/deciding/AfterRun.ts"
import { claimOffer, type WakeupClaim } from "../../domain/wakeups/deciding/Claim.ts"
import type { LocalState, Offer } from "../../domain/wakeups/deciding/Decide.ts"
import type { Recalled } from "../../domain/wakeups/deciding/Prompt.ts"
import type { PlanChange, Snapshot } from "../../domain/wakeups/Snapshot.ts"
import { expanded, goneText, invocationIn, isSkill } from "../../domain/wakeups/Templates.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { Environment } from "../../services/Environment.ts"
import { History } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { type FindResource, PiHost } from "../../services/PiHost.ts"
import { PlanStore } from "../../services/PlanStore.ts"
import { Problems } from "../../services/Problems.ts"
import { Repositories } from "../../services/Repositories.ts"
import { type Claim, Runner } from "../../services/Runner.ts"
import { Ui } from "../../services/Ui.ts"
import { type StoreError, Wakeups } from "../../services/Wakeups.ts"
import { type WorkOrder, Workplaces } from "../../services/Workplaces.ts"

/** An offer that the runner has been given. */
export interface Offered {
  readonly offer: Offer
  readonly cancel: Latch.Latch
  /** From then on the entry is no longer on offer, which is no reason to cancel it. */
  isClaimed: boolean
}

export const makeClaims = Effect.fnUntraced(function* (localState: (self: Peer) => LocalState) {
  const { home } = yield* Environment
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders
  const historyFile = yield* History
  const host = yield* PiHost
  const problems = yield* Problems
  const repositories = yield* Repositories
  const runner = yield* Runner
  const store = yield* PlanStore
  const ui = yield* Ui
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

  const reportOf = Effect.fnUntraced(function* (job: Job | undefined) {
    if (!job) return undefined
    const { text } = yield* folders.read(job)
    return text ? { atMs: job.last?.atMs ?? 0, text } : undefined
  })

  /** A reply begins in a copy of its job's conversation. If that is gone, this gives what stands in for it. */
  const takeUp = Effect.fnUntraced(function* (answered: Job, conversation: string, isNew: boolean) {
    const { subject, conversation: from } = answered
    const isCopied = Effect.gen(function* () {
      if (from === undefined || !(yield* folders.isConversation(from))) return false
      if (isNew) yield* folders.copyConversation(from, conversation)
      return true
    })
    if (yield* Effect.catch(isCopied, problems.showAndUse(false))) return undefined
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
      : Effect.catch(repositories.glance(subject.project), problems.showAndUse(undefined))

  /**
   * A decision looks for a running try, and is then recorded, all under the lock of the user's folder. So once this try's
   * start is on record and that lock has been free, the job is either decided or safe from it.
   */
  const isDecidedMeanwhile = Effect.fnUntraced(function* (job: Job | undefined) {
    if (!job?.work || !isOpen(job)) return false
    yield* Effect.scoped(changeSets.open(job.work.root))
    const now = jobById((yield* historyFile.known).jobs, job.id)
    return now !== undefined && isDecided(now)
  })

  const pause = (index: number, reason: string): Effect.Effect<void, StoreError> =>
    wakeups.change(({ plan }) => {
      const open = openEntryAt(plan, index)
      if (!open) return { result: undefined }
      const { entry, notice } = pausedFor(open, reason)
      return { result: undefined, put: [entry], notices: [notice] }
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

  const claimEntry = (mine: Offered): Effect.Effect<WakeupClaim | undefined, StoreError, Scope.Scope> => {
    const decide = (snapshot: Snapshot): PlanChange<WakeupClaim | undefined> => {
      const { self } = snapshot
      const change = self ? claimOffer(mine.offer, runner.newId(), snapshot, localState(self)) : { result: undefined }
      // This is set before the plan is written, since the write takes the entry off offer.
      mine.isClaimed = change.result !== undefined
      return change
    }
    const giveUp = Effect.sync(() => {
      mine.isClaimed = false
    })
    return wakeups.changeAndHold((snapshot) => Effect.sync(() => decide(snapshot))).pipe(Effect.tapError(() => giveUp))
  }

  const claim = Effect.fnUntraced(function* (
    mine: Offered,
    lane: Lane,
  ): Effect.fn.Return<Claim | undefined, StoreError, Scope.Scope> {
    const claimed = yield* claimEntry(mine)
    if (!claimed) return undefined
    const { subject, run, answered, isByHand, startMs, unattended, waitedMs } = claimed
    const job = claimed.job?.id ?? run
    const fromUsd = budgetFromUsd(claimed.job, claimed.budgetUsd)
    const earlier = yield* conversationToGoOn(claimed)
    const conversation = subject.worker === undefined ? undefined : (earlier ?? folders.conversationFile(job, run))
    const lastReport = yield* reportOf(claimed.lastReport)
    const leadersReport = yield* reportOf(claimed.leader)
    // The runner calls `enter` and `readAction` before `prepare`, and each adds what it learns for the prompt.
    let recalled: Recalled = { hasConversation: earlier !== undefined, lastReport, leadersReport, notes: [] }
    const enter = Effect.gen(function* () {
      // The try then ends as unsent, and the entry's next claim begins a new job.
      if (yield* isDecidedMeanwhile(claimed.job)) return undefined
      const workplace = yield* workplaces.enter(yield* orderOf(claimed, job, lane))
      recalled = { ...recalled, notes: workplace.notes, checkout: yield* checkoutOf(claimed) }
      if (conversation === undefined) return workplace
      if (answered) recalled = { ...recalled, lostConversation: yield* takeUp(answered, conversation, !earlier) }
      yield* folders.moveConversation(conversation, workplace.cwd)
      return workplace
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
      prepare: Effect.catchTag(prepare, "PlanError", problems.showAndUse(undefined)),
    }
  })

  return claim
})
