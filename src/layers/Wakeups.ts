// Gathers the snapshot, and is the one path by which the plan and history change together.
import * as Cache from "effect/Cache"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { expandHome, type Peer, type Place } from "../domain/Peer.ts"
import { entryAt, type Plan } from "../domain/plan/Plan.ts"
import { putEntries } from "../domain/plan/PlanEdit.ts"
import { entryAlert } from "../domain/runs/Alert.ts"
import type { HistoryRecord } from "../domain/runs/HistoryRecord.ts"
import { firstFew } from "../domain/Text.ts"
import { needsReconcile, reconcile, tidied } from "../domain/wakeups/Reconcile.ts"
import type { Reconciled, Snapshot } from "../domain/wakeups/Snapshot.ts"
import { adoptedBy } from "../domain/wakeups/StaleSave.ts"
import { AgentFolder } from "../services/AgentFolder.ts"
import { Alerts } from "../services/Alerts.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { History, type HistoryError } from "../services/History.ts"
import { Peers } from "../services/Peers.ts"
import { PlanError, PlanStore } from "../services/PlanStore.ts"
import { Settings } from "../services/Settings.ts"
import { Ui } from "../services/Ui.ts"
import { type Decider, orRefuse, Wakeups } from "../services/Wakeups.ts"

/** How long we go on believing where a project's path leads. */
const PLACE_TTL_MS = 2000
const MAX_ATTEMPTS = 16

/** An editor may load a write that we take back, so the number in it is given out for good before the write. */
const givesLineNumber = (record: HistoryRecord): boolean => record.type === "adopted" && record.isNew === true

const make = Effect.gen(function* () {
  const { home, zone } = yield* Environment
  const { lock, announceWrite } = yield* AgentFolder
  const alerts = yield* Alerts
  const files = yield* Files
  const store = yield* PlanStore
  const historyFile = yield* History
  const peers = yield* Peers
  const currentSettings = yield* Settings
  const ui = yield* Ui

  const located = yield* Cache.make({
    capacity: Number.MAX_SAFE_INTEGER,
    timeToLive: PLACE_TTL_MS,
    // A folder that cannot be looked at is not missing, and the run will say what is wrong with it.
    lookup: (folder: string) =>
      Effect.orElseSucceed(files.locate(folder, home), (): Place => ({ folder, project: folder })),
  })

  const gather = Effect.fnUntraced(function* (
    plan: Plan,
    live: ReadonlyArray<Peer>,
  ): Effect.fn.Return<Snapshot, HistoryError> {
    const settings = yield* currentSettings.wakeup
    const places = new Map<string, Place | undefined>()
    for (const index of plan.numbered.keys()) {
      const project = entryAt(plan, index)?.project
      if (project !== undefined && !places.has(project))
        places.set(project, yield* Cache.get(located, expandHome(project, home)))
    }
    // History is read after the plan, so that it is at least as new as what it is compared with.
    const { history, warnings } = yield* historyFile.read
    const self = live.find(({ id }) => id === peers.id)
    const nowMs = yield* Clock.currentTimeMillis
    return {
      plan,
      history,
      peers: live,
      me: peers.id,
      self,
      settings,
      warnings: [...settings.problems, ...warnings],
      places,
      home,
      nowMs,
      zone,
    }
  })

  /** Gives `false`, and leaves the plan alone, if an editor has saved since the snapshot. */
  const commit = Effect.fnUntraced(function* (snapshot: Snapshot, { plan, log, notices }: Reconciled) {
    // Ahead of the plan too, or a kill in between would let a run's booking pass for a routine of the user's.
    yield* historyFile.append(log.filter((record) => record.type === "booked" || givesLineNumber(record)))
    if (plan !== snapshot.plan && !(yield* store.write(snapshot.plan, tidied(plan, snapshot)))) return false
    yield* historyFile.append(log.filter((record) => !givesLineNumber(record)))
    if (plan !== snapshot.plan) yield* announceWrite
    const lines = notices.map(({ text }) => text)
    const text = firstFew(lines, 10).join("\n")
    if (text) yield* ui.notify(text, notices.every(({ isInfo }) => isInfo) ? "info" : "warning")
    for (const { paused } of notices)
      if (paused) yield* alerts.send(entryAlert("paused", paused, home, "is paused", paused.paused ?? ""))
    return true
  }, Effect.uninterruptible)

  const change = Effect.fn("Wakeups.change")(function* <A, E>(decide: Decider<A, E>) {
    yield* lock("plan")
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      // The peers are read after the plan too: a Pi that has a claim in it and is missing from them is dead.
      const snapshot = yield* gather(yield* store.read, yield* peers.refresh)
      const reconciled = reconcile(snapshot)
      // That is written by itself, so that a decision always starts from a plan and a history that agree.
      if (needsReconcile(snapshot, reconciled)) yield* commit(snapshot, reconciled)
      else {
        const { result, put = [], log = [], notices = [] } = yield* decide(snapshot)
        const plan = putEntries(snapshot.plan, put)
        if (yield* commit(snapshot, { plan, log: [...adoptedBy(snapshot, put), ...log], notices })) return result
      }
    }
    return yield* new PlanError({ path: store.path, action: "write", fault: "Restless" })
  })

  const snapshot = Effect.gen(function* () {
    return yield* gather(yield* store.read, yield* peers.known)
  })

  return Wakeups.of({
    snapshot,
    freshSnapshot: Effect.andThen(peers.refresh, snapshot),
    edit: (decide) => Effect.scoped(change((locked) => orRefuse(decide(locked)))),
    reconcile: Effect.scoped(change(() => Effect.succeed({ result: undefined }))),
    change,
  })
})

export const WakeupsLive = Layer.effect(Wakeups, make)
