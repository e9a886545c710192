// Gathers the snapshot, and is the one path by which the plan and history change together.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Result from "effect/Result"
import { foldAll } from "../domain/history/Fold.ts"
import type { HistoryRecord } from "../domain/history/HistoryRecord.ts"
import type { Peer } from "../domain/Peer.ts"
import { entryAt, type Plan } from "../domain/plan/Plan.ts"
import { entryAlert } from "../domain/runs/Alert.ts"
import { firstFew } from "../domain/Text.ts"
import { reconcile, type Reconciled, tidied } from "../domain/wakeups/deciding/Reconcile.ts"
import { revise, type Rewrite, withdrawals } from "../domain/wakeups/deciding/Revise.ts"
import type { Notice, PlanChange, Snapshot } from "../domain/wakeups/Snapshot.ts"
import { AgentFolder } from "../services/AgentFolder.ts"
import { Alerts } from "../services/Alerts.ts"
import { Environment } from "../services/Environment.ts"
import { History, type HistoryError } from "../services/History.ts"
import { Peers } from "../services/Peers.ts"
import { PlanError, PlanStore } from "../services/PlanStore.ts"
import { Settings } from "../services/Settings.ts"
import { Setups } from "../services/Setups.ts"
import { Ui } from "../services/Ui.ts"
import { type Decider, orRefuse, Wakeups } from "../services/Wakeups.ts"
import { inPieces } from "./internal/inPieces.ts"

const MAX_ATTEMPTS = 16

const make = Effect.gen(function* () {
  const { home, zone } = yield* Environment
  const { lock, announceWrite } = yield* AgentFolder
  const alerts = yield* Alerts
  const store = yield* PlanStore
  const historyFile = yield* History
  const peers = yield* Peers
  const setups = yield* Setups
  const currentSettings = yield* Settings
  const ui = yield* Ui

  const gather = Effect.fnUntraced(function* (
    plan: Plan,
    live: ReadonlyArray<Peer>,
  ): Effect.fn.Return<Snapshot, HistoryError> {
    const settings = yield* currentSettings.wakeup
    const survey = yield* setups.survey(plan)
    const self = live.find(({ id }) => id === peers.id)
    // History is read after the plan, so that it is at least as new as what it is compared with.
    const { history, warnings } = yield* historyFile.read
    const nowMs = yield* Clock.currentTimeMillis
    return {
      plan,
      history,
      peers: live,
      me: peers.id,
      self,
      settings,
      warnings: [...settings.problems, ...warnings],
      ...survey,
      home,
      nowMs,
      zone,
    }
  })

  const tell = Effect.fnUntraced(function* (notices: ReadonlyArray<Notice>) {
    const text = firstFew(
      notices.map((notice) => notice.text),
      10,
    ).join("\n")
    if (text) yield* ui.notify(text, notices.every(({ isInfo }) => isInfo) ? "info" : "warning")
    for (const { paused } of notices)
      if (paused) yield* alerts.send(entryAlert("paused", paused, home, "is paused", paused.paused ?? ""))
  })

  /** History goes first. If the plan does not follow, that looks like a stale save, and is mended as one. */
  const writeBoth = Effect.fnUntraced(function* (snapshot: Snapshot, plan: Plan, log: ReadonlyArray<HistoryRecord>) {
    let isOnRecord = false
    const ahead = Effect.gen(function* () {
      yield* historyFile.commit(log)
      isOnRecord = log.length > 0
    })
    const written = yield* Effect.result(store.write(snapshot.plan, plan, ahead))
    return { isOnRecord, written }
  })

  const applyReconciled = Effect.fnUntraced(function* (snapshot: Snapshot, { plan, log, notices }: Reconciled) {
    if (plan === snapshot.plan) return yield* historyFile.commit(log)
    const { isOnRecord, written } = yield* writeBoth(snapshot, plan, log)
    // What is on record is not found a second time, so this is the only chance to tell of it.
    if (isOnRecord || Result.getOrUndefined(written)) yield* tell(notices)
    if (yield* Effect.fromResult(written)) yield* announceWrite
  }, Effect.uninterruptible)

  const restless = (): PlanError => new PlanError({ path: store.path, action: "write", fault: "Restless" })

  /** A snapshot in which the plan and history agree. The caller holds the plan's lock. */
  const reconciledSnapshot = Effect.gen(function* () {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      // The peers are read after the plan too: a Pi that has a claim in it and is missing from them is dead.
      const snapshot = yield* gather(yield* store.read, yield* peers.refresh)
      const reconciled = yield* inPieces(reconcile(snapshot))
      if (!reconciled) return snapshot
      yield* applyReconciled(snapshot, reconciled)
    }
    return yield* restless()
  })

  /** Gives `false` if an editor's save has come in the way, and the entries must be decided again. */
  const writeEntries = Effect.fnUntraced(function* (snapshot: Snapshot, { put = [], ...decided }: PlanChange<unknown>) {
    if (put.length === 0) return true
    const retimedBy = decided.isRetimed ? "request" : undefined
    const rewrites = put.map((entry): Rewrite => ({ entry, retimedBy, isBooked: decided.isBooked || undefined }))
    const { plan, log } = yield* inPieces(revise(snapshot, rewrites))
    const { isOnRecord, written } = yield* writeBoth(snapshot, tidied(plan, foldAll(snapshot.history, log)), log)
    if (isOnRecord && Result.isFailure(written)) yield* historyFile.commit(withdrawals(log, snapshot))
    if (yield* Effect.fromResult(written)) return yield* Effect.as(announceWrite, true)
    if (!isOnRecord) return false
    // An editor saved after history was written. Reconciling merges the two, but drops a claim, and drops a new entry
    // if the save has no header. Those must be decided again.
    const merged = (yield* reconciledSnapshot).plan
    return log.every(({ index, isNew, standing }) => {
      const entry = entryAt(merged, index)
      return isNew ? entry?.revision !== undefined : standing.runner === undefined || standing.runner === entry?.runId
    })
  })

  const apply = Effect.fnUntraced(function* (snapshot: Snapshot, decided: PlanChange<unknown>) {
    if (!(yield* writeEntries(snapshot, decided))) return false
    yield* historyFile.append(decided.log ?? [])
    yield* tell(decided.notices ?? [])
    return true
  }, Effect.uninterruptible)

  const changeAndHold = Effect.fn("Wakeups.change")(function* <A, E>(decide: Decider<A, E>) {
    yield* lock("plan")
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const snapshot = yield* reconciledSnapshot
      const decided = yield* decide(snapshot)
      if (yield* apply(snapshot, decided)) return decided.result
    }
    return yield* restless()
  })

  const change: Wakeups["Service"]["change"] = (decide) =>
    Effect.scoped(changeAndHold((locked) => Effect.sync(() => decide(locked))))

  const snapshot = Effect.gen(function* () {
    return yield* gather(yield* store.read, yield* peers.known)
  })

  return Wakeups.of({
    snapshot,
    freshSnapshot: Effect.andThen(peers.refresh, snapshot),
    edit: (decide) => Effect.scoped(changeAndHold((locked) => orRefuse(decide(locked)))),
    reconcile: change(() => ({ result: undefined })),
    change,
    changeAndHold,
  })
})

export const WakeupsLive = Layer.effect(Wakeups, make)
