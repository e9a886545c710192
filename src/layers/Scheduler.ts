// The one loop that offers due entries to the runner. Timers, file events and other Pis only nudge it to look again.
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as FiberHandle from "effect/FiberHandle"
import * as HashSet from "effect/HashSet"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { HISTORY_FILE } from "../domain/history/HistoryRecord.ts"
import { abandonedJobs } from "../domain/jobs/GoingOn.ts"
import { ownerOf, type Peer } from "../domain/Peer.ts"
import { type Plan, PLAN_FILE } from "../domain/plan/Plan.ts"
import type { Lane } from "../domain/runs/Lane.ts"
import { DAY_MS, MINUTE_MS } from "../domain/Time.ts"
import { waitTasks } from "../domain/waits/Tasks.ts"
import {
  decide,
  type LocalState,
  nextWakeMs,
  type Offer,
  type RunByHand,
  runByHand,
} from "../domain/wakeups/deciding/Decide.ts"
import { quietLeftMs, reconcile } from "../domain/wakeups/deciding/Reconcile.ts"
import type { Snapshot } from "../domain/wakeups/Snapshot.ts"
import { statuses } from "../domain/wakeups/Status.ts"
import { AgentFolder } from "../services/AgentFolder.ts"
import { Alarm } from "../services/Alarm.ts"
import { JobFolders } from "../services/JobFolders.ts"
import { Peers } from "../services/Peers.ts"
import { PiHost } from "../services/PiHost.ts"
import { Problems } from "../services/Problems.ts"
import type { Claim } from "../services/Runner.ts"
import { type Overseer, Scheduler } from "../services/Scheduler.ts"
import { Ui } from "../services/Ui.ts"
import { Waits } from "../services/Waits.ts"
import { Wakeups } from "../services/Wakeups.ts"
import { Workplaces } from "../services/Workplaces.ts"
import { inPieces } from "./internal/inPieces.ts"
import { makeSupervisor, type Supervisor } from "./internal/supervisor.ts"
import type { Offered } from "./wakeups/claims.ts"
import { makeDisplay } from "./wakeups/display.ts"
import { makeTries } from "./wakeups/tries.ts"

/** The owner reconciles this much before any other Pi, so that the notices appear in one predictable window. */
const OWNER_FIRST_MS = 250
/** How long another Pi has to take a worker for its earlier entry. A suspended one must not hold up the rest for good. */
const GIVE_WAY_MS = 5000
const SWEEP_MS = DAY_MS
/** A clock that has jumped ahead makes everything look old, so it gets this long to come back. */
const CLOCK_SETTLES_MS = MINUTE_MS

const isSameLane = (a: Lane, b: Lane): boolean =>
  a._tag === "Worker" && b._tag === "Worker" ? a.project === b.project : a._tag === b._tag

const make = Effect.gen(function* () {
  const scope = yield* Effect.scope
  const { watchFiles } = yield* AgentFolder
  const alarm = yield* Alarm
  const folders = yield* JobFolders
  const host = yield* PiHost
  const peers = yield* Peers
  const problems = yield* Problems
  const ui = yield* Ui
  const waits = yield* Waits
  const wakeups = yield* Wakeups
  const workplaces = yield* Workplaces
  const show = yield* makeDisplay
  const nudge = yield* Latch.make()
  const offered = new Set<Offered>()
  let byHand = HashSet.empty<RunByHand>()

  const localState = (self: Peer): LocalState => ({ self, verdictOf: waits.verdictOf, byHand })

  const andLookAgain = (change: () => unknown): Effect.Effect<void> =>
    Effect.asVoid(Effect.andThen(Effect.sync(change), nudge.open))

  const tries = yield* makeTries(localState)
  const sweeping = yield* FiberHandle.make()
  let sweptMs = 0

  const forgetByHand = ({ subject, isByHand }: Claim): void => {
    if (isByHand && subject.kind === "wakeup") byHand = HashSet.filter(byHand, ({ index }) => index !== subject.index)
  }

  /** Removes old files beside the loop, at start and once a day. */
  const sweep = Effect.fnUntraced(function* ({ plan, nowMs }: Snapshot) {
    if (Math.abs(nowMs - sweptMs) < SWEEP_MS) return
    const settled = sweptMs === 0 ? Effect.void : Effect.sleep(CLOCK_SETTLES_MS)
    sweptMs = nowMs
    const removeOld = Effect.all([waits.sweep(plan), workplaces.sweep, folders.sweep])
    yield* FiberHandle.run(sweeping, Effect.andThen(settled, removeOld), { onlyIfMissing: true })
  })

  /** Hands the runner each new offer, and takes back those that have lapsed. A lane has one at a time. */
  const keepOffering = Effect.fnUntraced(function* (offers: ReadonlyArray<Offer>, plan: Plan, supervisor: Supervisor) {
    for (const { offer, isClaimed, cancel } of offered) {
      // A worker is ended when its entry is cancelled or deleted. A turn in the chat is the user's to end.
      const isWanted = isClaimed
        ? offer.lane._tag === "Chat" || plan.numbered.get(offer.index)?.isDone === false
        : offers.some((other) => Equal.equals(other, offer))
      if (!isWanted) yield* cancel.open
    }
    for (const offer of offers) {
      if ([...offered].some((other) => isSameLane(other.offer.lane, offer.lane))) continue
      const mine: Offered = { offer, cancel: yield* Latch.make(), isClaimed: false }
      offered.add(mine)
      const run = supervisor.retry(tries.run(mine, forgetByHand))
      yield* (offer.givesWay ? Effect.delay(run, GIVE_WAY_MS) : run).pipe(
        Effect.raceFirst(mine.cancel.await),
        Effect.ensuring(andLookAgain(() => offered.delete(mine))),
        Effect.forkIn(scope, { startImmediately: true }),
      )
    }
  })

  const pass = Effect.fnUntraced(function* (overseer: Overseer, supervisor: Supervisor) {
    const snapshot = yield* Effect.tapError(wakeups.snapshot, ({ _tag }) =>
      ui.footer("wakeup", { text: `wakeup held: ${_tag === "PlanError" ? PLAN_FILE : HISTORY_FILE}`, tone: "error" }),
    )
    const { self, plan } = snapshot
    if (!self) return yield* nudge.await
    // Between two sessions, and after a reload that has disabled us, nothing new starts.
    if (!(yield* host.session)) {
      // A stale save is not mended until the next session, and must end nothing meanwhile.
      const mended = { ...snapshot, plan: (yield* inPieces(reconcile(snapshot)))?.plan ?? plan }
      const underWay = waitTasks(mended, statuses(mended), () => false)
      yield* waits.follow(underWay, mended.plan)
      yield* keepOffering([], mended.plan, supervisor)
      return yield* Effect.raceFirst(nudge.await, host.awaitIdle)
    }
    const abandoned = abandonedJobs(snapshot.history, snapshot.peers, snapshot.me)
    if (abandoned.length > 0 || (yield* inPieces(reconcile(snapshot)))) {
      const owner = ownerOf(snapshot.peers)
      if (owner && owner.id !== self.id) yield* Effect.sleep(OWNER_FIRST_MS)
      return yield* tries.settle(abandoned)
    }

    const all = statuses(snapshot)
    yield* show(snapshot, all)
    yield* sweep(snapshot)
    yield* waits.follow(waitTasks(snapshot, all, overseer.mayStart({ snapshot, all })), plan)
    byHand = HashSet.filter(byHand, (asked) => plan.open.some((entry) => Equal.equals(runByHand(entry, self), asked)))

    const { result: offers, put = [] } = decide(snapshot, localState(self), all)
    if (put.length > 0) return yield* wakeups.change((locked) => decide(locked, localState(locked.self ?? self)))
    // Asked again, since waits have begun meanwhile.
    const mayStart = overseer.mayStart({ snapshot, all })
    yield* keepOffering(
      offers.filter(({ index }) => mayStart(index)),
      plan,
      supervisor,
    )
    if (!nudge.isOpen()) yield* overseer.beforeRest({ snapshot, all }, offered.size > 0)
    const wakeMs = nextWakeMs(snapshot, all)
    const quietMs = quietLeftMs(snapshot)
    yield* Effect.raceAllFirst([
      nudge.await,
      ...(wakeMs === undefined ? [] : [alarm.until(wakeMs)]),
      ...(quietMs === undefined ? [] : [Effect.sleep(quietMs)]),
    ])
  })

  const runUnder = (overseer: Overseer): Effect.Effect<never> => {
    const supervisor: Supervisor = makeSupervisor((message) =>
      overseer.onFault(
        message,
        Effect.sync(() => supervisor.isFailingWith(message)),
      ),
    )
    const nudges = [watchFiles(nudge), Stream.runForEach(peers.changes, () => nudge.open)]
    const loops = [...nudges, supervisor.loop(pass(overseer, supervisor), nudge)]
    return Effect.andThen(Effect.all(loops, { concurrency: "unbounded" }), Effect.never)
  }

  const forGood: Overseer = { mayStart: () => () => true, beforeRest: () => Effect.void, onFault: problems.show }
  yield* Effect.forkScoped(Effect.andThen(peers.awaitChat, runUnder(forGood)))

  return Scheduler.of({
    runUnder,
    runNow: (entry, self) => andLookAgain(() => (byHand = HashSet.add(byHand, runByHand(entry, self)))),
  })
})

export const SchedulerLive = Layer.effect(Scheduler, make)
