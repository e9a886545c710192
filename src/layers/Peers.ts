// Presence: each Pi holds a lock that dies with it, and keeps a small file beside it that says where it is.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberHandle from "effect/FiberHandle"
import * as FiberMap from "effect/FiberMap"
import * as FileSystem from "effect/FileSystem"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import * as PubSub from "effect/PubSub"
import * as Random from "effect/Random"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { asItActs, inSession, Peer, timeAfterAll, unreadablePeer } from "../domain/Peer.ts"
import { AgentFolder } from "../services/AgentFolder.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { Lock } from "../services/Lock.ts"
import { Peers, PeersError } from "../services/Peers.ts"
import { PiHost } from "../services/PiHost.ts"
import { Processes } from "../services/Processes.ts"
import { Ui } from "../services/Ui.ts"
import { orMissing } from "./Files.ts"
import { bestEffort } from "./internal/bestEffort.ts"
import { makeSupervisor } from "./internal/supervisor.ts"

const PeerFile = Schema.fromJsonString(Peer)
const decodePeer = Schema.decodeOption(PeerFile)
const encodePeer = Schema.encodeSync(PeerFile)

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { home, pid } = yield* Environment
  const { peersFolder: folder, watchPeers } = yield* AgentFolder
  const files = yield* Files
  const lock = yield* Lock
  const host = yield* PiHost
  const processes = yield* Processes
  const ui = yield* Ui

  const id = `${pid}-${(yield* Random.nextIntBetween(0, 2 ** 40)).toString(36)}`
  const lockOf = (peer: string): string => join(folder, `${peer}.lock`)
  const fileOf = (peer: string): string => join(folder, `${peer}.json`)
  // Deleting a lock file is unsafe if anybody may lock it again, but no id is ever used twice.
  // Files that stay behind mislead nobody, since their lock is free.
  const sweep = (peer: string): Effect.Effect<void> =>
    bestEffort(Effect.forEach([lockOf(peer), fileOf(peer)], (path) => fs.remove(path, { force: true })))

  let self: Peer | undefined
  let isAbandoned = false
  const known = yield* SubscriptionRef.make<ReadonlyArray<Peer>>([])
  const presence = yield* Scope.fork(yield* Effect.scope)
  yield* Effect.addFinalizer(() => (self ? sweep(id) : Effect.void))
  const oneAtATime = yield* Semaphore.make(1)
  const nudge = yield* Latch.make()
  const watching = yield* FiberHandle.make()
  const deathWatches = yield* FiberMap.make<string>()

  const readOther = Effect.fnUntraced(function* (peer: string) {
    if (!(yield* lock.isLocked(lockOf(peer)))) return yield* Effect.as(sweep(peer), [])
    // Where a lock cannot be waited for, it is looked at every second instead.
    const death = lock.awaitFree(lockOf(peer)).pipe(
      Effect.catch(() => Effect.sleep("1 second")),
      Effect.andThen(nudge.open),
    )
    yield* FiberMap.run(deathWatches, peer, death, { onlyIfMissing: true })
    const text = yield* orMissing(fs.readFileString(fileOf(peer)))
    const other = Option.match(decodePeer(text ?? ""), { onSome: asItActs, onNone: () => unreadablePeer(peer) })
    // Nothing tells of a suspension, so only the timer, which looks afresh each minute, can act on one.
    const isTimer = (yield* host.session)?.delivers === "background"
    return [isTimer && (yield* processes.isSuspended(other.pid)) ? { ...other, isSuspended: true } : other]
  })

  /** This Pi as its peer file should describe it now. */
  const describeSelf = Effect.fnUntraced(function* (atMs: number) {
    const session = yield* host.session
    let next = self
    if (next && isAbandoned && !session) next = { ...next, delivers: "none" }
    const isPublished = next?.session === session?.id && next?.delivers === session?.delivers
    if (session && session.delivers !== "none" && !isPublished) {
      const place = (yield* files.locate(session.cwd, home)) ?? { folder: session.cwd, project: undefined }
      next = inSession(next, { id, pid, session: session.id, delivers: session.delivers }, place, atMs)
    }
    const model = yield* host.model
    if (next && next.model !== model) next = { ...next, model }
    return next
  })

  /** Reads the other Pis, and publishes this one with `change` applied. */
  const sync = Effect.fnUntraced(
    function* (change: (self: Peer, atMs: number) => Peer) {
      const names = (yield* orMissing(fs.readDirectory(folder))) ?? []
      const ids = names.filter((name) => name.endsWith(".json")).map((name) => name.slice(0, -".json".length))
      const others = (yield* Effect.forEach(ids.filter((peer) => peer !== id).sort(), readOther)).flat()
      const atMs = timeAfterAll(others, yield* Clock.currentTimeMillis)
      const before = yield* describeSelf(atMs)
      const next = before && change(before, atMs)
      if (next) {
        // The lock comes first, because a file without one is taken for a dead Pi's. Both come back if they are deleted.
        if (!(yield* lock.isLocked(lockOf(id)))) yield* Scope.provide(lock.acquire(lockOf(id)), presence)
        if (next !== self || !ids.includes(id)) yield* files.writeAtomically(fileOf(id), Buffer.from(encodePeer(next)))
        yield* FiberHandle.run(watching, watchPeers(nudge), { onlyIfMissing: true })
      }
      self = next
      const all = self ? [self, ...others] : others
      if (JSON.stringify(all) !== JSON.stringify(yield* SubscriptionRef.get(known)))
        yield* SubscriptionRef.set(known, all)
      return all
    },
    Semaphore.withPermit(oneAtATime),
    Effect.mapError((cause) => new PeersError({ folder, cause })),
  )
  const refresh = sync((peer) => peer)

  const events = yield* host.subscribe
  yield* Effect.gen(function* () {
    const event = yield* PubSub.take(events)
    if (event._tag !== "ModelChanged") isAbandoned = event._tag === "Abandoned"
    // A print run never joins the peers, so it has nothing to publish.
    const isAmongPeers = event._tag === "Opened" ? event.session.delivers !== "none" : self !== undefined
    if (isAmongPeers) yield* nudge.open
  }).pipe(Effect.forever, Effect.forkScoped)
  const supervisor = makeSupervisor((problem) => ui.notify(problem, "error"))
  const keepFresh = supervisor.loop(Effect.andThen(refresh, nudge.await), nudge)
  yield* Effect.forkScoped(Effect.andThen(nudge.await, keepFresh))

  return Peers.of({
    id,
    known: SubscriptionRef.get(known),
    changes: SubscriptionRef.changes(known),
    awaitChat: SubscriptionRef.changes(known).pipe(
      Stream.takeUntil((all) => all.some((peer) => peer.id === id && peer.delivers !== "background")),
      Stream.runDrain,
    ),
    refresh,
    claim: Effect.asVoid(sync((peer, atMs) => ({ ...peer, stopped: false, claimedMs: atMs }))),
    stop: Effect.asVoid(sync((peer) => ({ ...peer, stopped: true, claimedMs: 0 }))),
  })
})

export const PeersLive = Layer.effect(Peers, make)
