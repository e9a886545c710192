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
import { inSession, outranking, Peer } from "../domain/Peer.ts"
import { Environment } from "../services/Environment.ts"
import { Lock } from "../services/Lock.ts"
import { Peers } from "../services/Peers.ts"
import { PiHost } from "../services/PiHost.ts"
import type { Watcher } from "../services/Watcher.ts"
import { capture } from "./capture.ts"
import { orMissing, writeAtomically } from "./files.ts"
import { follow } from "./follow.ts"
import { RUNTIME_FOLDER } from "./locking.ts"
import { loop, UNTIL_NUDGED } from "./loop.ts"
import { placeOfPi } from "./project.ts"

const PeerFile = Schema.fromJsonString(Peer)
const decodePeer = Schema.decodeOption(PeerFile)
const encodePeer = Schema.encodeSync(PeerFile)

const make = Effect.gen(function* () {
  const provide = yield* capture<Environment | FileSystem.FileSystem | Path.Path | PiHost | Watcher>()
  const fs = yield* FileSystem.FileSystem
  const lock = yield* Lock
  const host = yield* PiHost
  const { join } = yield* Path.Path
  const { agentDir, pid } = yield* Environment

  const id = `${pid}-${(yield* Random.nextIntBetween(0, 2 ** 40)).toString(36)}`
  const folder = join(agentDir, RUNTIME_FOLDER, "peers")
  const lockOf = (peer: string): string => join(folder, `${peer}.lock`)
  const fileOf = (peer: string): string => join(folder, `${peer}.json`)
  // Ids are never used again, so these files are safe to delete, which other locks are not.
  const sweep = (peer: string): Effect.Effect<void> =>
    Effect.forEach([lockOf(peer), fileOf(peer)], (path) => fs.remove(path, { force: true }), { discard: true }).pipe(
      Effect.catch(Effect.logDebug),
    )

  let self: Peer | undefined
  let isAbandoned = false
  let known: ReadonlyArray<Peer> = []
  const presence = yield* Scope.fork(yield* Effect.scope)
  yield* Effect.addFinalizer(() => (self ? sweep(id) : Effect.void))
  const changes = yield* PubSub.sliding<void>(1)
  const oneAtATime = yield* Semaphore.make(1)
  const nudge = yield* Latch.make()
  const watching = yield* FiberHandle.make()
  const deathWatches = yield* FiberMap.make<string>()

  const readOther = Effect.fnUntraced(function* (peer: string) {
    if (!(yield* lock.isHeld(lockOf(peer)))) return yield* Effect.as(sweep(peer), [])
    const death = lock.awaitFree(lockOf(peer)).pipe(
      Effect.catch((error) => Effect.delay(Effect.logDebug(error), "1 second")),
      Effect.andThen(nudge.open),
    )
    yield* FiberMap.run(deathWatches, peer, death, { onlyIfMissing: true })
    return Option.toArray(decodePeer((yield* orMissing(fs.readFileString(fileOf(peer)))) ?? ""))
  })

  /** This Pi's presence as the host's session would have it. */
  const current = Effect.fnUntraced(function* (rank: number) {
    const session = yield* host.session
    if (isAbandoned && !session) return self && { ...self, delivers: "none" as const }
    if (!session || session.delivers === "none") return self
    if (self?.session === session.id && self.delivers === session.delivers) return self
    const place = yield* placeOfPi(session.cwd)
    return inSession(self, { id, pid, session: session.id, delivers: session.delivers }, place, rank)
  })

  const sync = Effect.fnUntraced(
    function* (change: (self: Peer, rank: number) => Peer) {
      const names = (yield* orMissing(fs.readDirectory(folder))) ?? []
      const ids = names.filter((name) => name.endsWith(".json")).map((name) => name.slice(0, -".json".length))
      const others = (yield* Effect.forEach(ids.filter((peer) => peer !== id).sort(), readOther)).flat()
      const rank = outranking(others, yield* Clock.currentTimeMillis)
      const before = yield* current(rank)
      const next = before && change(before, rank)
      // The lock comes first: a file without one is a dead Pi's. Both come back if somebody deletes them.
      if (next && !(yield* lock.isHeld(lockOf(id)))) yield* Scope.provide(lock.acquire(lockOf(id)), presence)
      if (next && (next !== self || !ids.includes(id)))
        yield* writeAtomically(fileOf(id), Buffer.from(encodePeer(next)))
      if (next && !self)
        yield* FiberHandle.run(
          watching,
          follow(folder, () => Effect.asVoid(nudge.open)),
        )
      self = next

      const all = self ? [self, ...others] : others
      if (JSON.stringify(all) !== JSON.stringify(known)) {
        known = all
        yield* PubSub.publish(changes, undefined)
      }
      return known
    },
    (effect) => provide(oneAtATime.withPermit(effect)),
  )
  const refresh = sync((peer) => peer)

  const events = yield* host.subscribe
  yield* Effect.gen(function* () {
    const event = yield* PubSub.take(events)
    if (event._tag === "Typed") return
    isAbandoned = event._tag === "Abandoned"
    if (event._tag === "Abandoned" || event.session.delivers !== "none") yield* nudge.open
  }).pipe(Effect.forever, Effect.forkScoped)
  yield* Effect.forkScoped(loop(nudge, Effect.as(refresh, UNTIL_NUDGED)))

  return Peers.of({
    id,
    known: Effect.sync(() => known),
    refresh,
    subscribe: PubSub.subscribe(changes),
    claim: Effect.asVoid(sync((peer, rank) => ({ ...peer, stopped: false, claimedMs: rank }))),
    stop: Effect.asVoid(sync((peer) => ({ ...peer, stopped: true, claimedMs: 0 }))),
  })
})

export const PeersLive = Layer.effect(Peers, make)
