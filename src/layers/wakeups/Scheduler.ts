// The one loop that delivers. Timers, file events, other Pis and an idle chat only nudge it to look again.
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as PubSub from "effect/PubSub"
import * as Result from "effect/Result"
import type { Peer } from "../../domain/Peer.ts"
import {
  askKey,
  CHAT,
  decide,
  folderOf,
  type Launch,
  type Local,
  needsCheck,
  nextWakeMs,
  quietLeftMs,
} from "../../domain/wakeups/Decision.ts"
import { needsRepair } from "../../domain/wakeups/Repair.ts"
import { ownerOf, selfIn } from "../../domain/wakeups/Routing.ts"
import type { Situation } from "../../domain/wakeups/Situation.ts"
import { standings } from "../../domain/wakeups/Standing.ts"
import { Alarm } from "../../services/Alarm.ts"
import { Peers } from "../../services/Peers.ts"
import { PiHost } from "../../services/PiHost.ts"
import { Scheduler } from "../../services/Scheduler.ts"
import { Wakeups } from "../../services/Wakeups.ts"
import { loop, UNTIL_NUDGED } from "../loop.ts"
import { makeConditions } from "./conditions.ts"
import { makeDisplay } from "./display.ts"
import { run } from "./run.ts"
import { watchAgentFolder } from "./watch.ts"

/** The owner's head start on a repair, so that its notice appears in one predictable window. */
const OWNER_FIRST_MS = 250
const SETTLE_MS = 1500

const make = Effect.gen(function* () {
  const wakeups = yield* Wakeups
  const peers = yield* Peers
  const host = yield* PiHost
  const alarm = yield* Alarm
  const nudge = yield* Latch.make()
  const conditions = yield* makeConditions(nudge.open)
  const display = yield* makeDisplay
  const fibers = yield* FiberMap.make<string>()
  /** What runs in each lane. */
  const running = new Map<string, Launch>()
  const asked = new Set<string>()
  let decisions = 0

  const localFor = (self: Peer, isIdle: boolean): Local => ({
    self,
    busy: new Set([...running.keys(), ...(isIdle ? [] : [CHAT])]),
    checks: conditions.checks,
    asked,
    // Never the same twice: an editor may have loaded a claim that we then took back.
    runner: `${peers.id}.${++decisions}`,
  })

  const start = Effect.fnUntraced(function* (launch: Launch, self: Peer) {
    asked.delete(askKey(launch.entry, self))
    running.set(launch.lane, launch)
    // The run's end is in history by now. If the plan cannot take it at once, as on quit, a later pass applies it.
    const finish = wakeups.repair.pipe(
      Effect.timeout(SETTLE_MS),
      Effect.catch(Effect.logDebug),
      Effect.andThen(Effect.sync(() => running.delete(launch.lane))),
      Effect.andThen(nudge.open),
    )
    yield* FiberMap.run(fibers, launch.runner, Effect.ensuring(run(launch), finish), { startImmediately: true })
  })

  /** Decides again under the lock. Uninterruptible, so that no claim is left without a run to end it. */
  const act = Effect.fnUntraced(function* (self: Peer, isIdle: boolean) {
    const { launch, notices } = yield* wakeups.change((locked) =>
      Result.succeed(decide(locked, localFor(selfIn(locked) ?? self, isIdle))),
    )
    if (launch) yield* start(launch, self)
    if (notices.length > 0) yield* host.notify(notices.slice(0, 10).join("\n"), "warning")
    yield* nudge.open
  }, Effect.uninterruptible)

  /** Drops the requests that have lapsed, and ends the workers of entries that are no longer open. */
  const letGo = Effect.fnUntraced(function* ({ plan }: Situation, self: Peer) {
    const isOpen = (index: number): boolean => plan.numbered.get(index)?.isDone === false
    for (const key of asked) if (!plan.open.some((entry) => askKey(entry, self) === key)) asked.delete(key)
    for (const { lane, entry, runner } of running.values()) {
      if (lane !== CHAT && !isOpen(entry.index)) yield* Effect.forkChild(FiberMap.remove(fibers, runner))
    }
  })

  const pass = Effect.gen(function* () {
    const situation = yield* wakeups.look
    const self = selfIn(situation)
    if (!self) return UNTIL_NUDGED
    // Between two sessions, and after a reload that has disabled us, nothing new starts.
    if (!(yield* host.session)) return yield* Effect.as(conditions.follow([]), { until: host.awaitIdle })
    if (needsRepair(situation)) {
      if (ownerOf(situation.peers) !== self) yield* Effect.sleep(OWNER_FIRST_MS)
      yield* wakeups.repair
      return yield* Effect.as(nudge.open, UNTIL_NUDGED)
    }

    const all = standings(situation)
    const due = all.filter(({ _tag, deliverer }) => _tag === "Due" && deliverer === self).map(({ entry }) => entry)
    yield* display(situation, all)
    yield* letGo(situation, self)
    yield* conditions.follow(due.filter(needsCheck).map((entry) => [entry, folderOf(entry, self, situation)]))

    const isIdle = yield* host.isIdle
    if (decide(situation, localFor(self, isIdle), all).put?.length) yield* act(self, isIdle)
    const wakeMs = nextWakeMs(situation, all)
    const next = wakeMs === Infinity ? Effect.never : alarm.until(wakeMs)
    const time = next.pipe(Effect.timeoutOption(quietLeftMs(situation)), Effect.asVoid)
    return { until: !isIdle && due.length + asked.size > 0 ? Effect.raceFirst(time, host.awaitIdle) : time }
  })

  const peerChanges = yield* peers.subscribe
  const whenJoined = Effect.repeat(Effect.andThen(PubSub.take(peerChanges), peers.known), {
    until: (known) => known.some(({ id }) => id === peers.id),
  })
  const nudges = [watchAgentFolder(nudge), Effect.forever(Effect.andThen(PubSub.take(peerChanges), nudge.open))]
  yield* Effect.forkScoped(
    Effect.andThen(whenJoined, Effect.all([loop(nudge, pass), ...nudges], { concurrency: "unbounded" })),
  )

  return Scheduler.of({
    runNow: (entry, self) =>
      Effect.andThen(
        Effect.sync(() => asked.add(askKey(entry, self))),
        Effect.asVoid(nudge.open),
      ),
  })
})

export const SchedulerLive = Layer.effect(Scheduler, make)
