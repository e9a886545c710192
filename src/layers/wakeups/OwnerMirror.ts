// Names the owner in `locks.json`, for tools that read it there. Nothing of ours does.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Predicate from "effect/Predicate"
import * as PubSub from "effect/PubSub"
import type { Peer } from "../../domain/Peer.ts"
import { ownerOf } from "../../domain/wakeups/Routing.ts"
import { Environment } from "../../services/Environment.ts"
import { Peers } from "../../services/Peers.ts"
import { explain, orMissing, parseJsonObject, replaceIfUnchanged, writeTarget } from "../files.ts"
import { type Hold, makeHold } from "../locking.ts"
import { loop, UNTIL_NUDGED } from "../loop.ts"

const KEY = "@llblab/pi-wakeup"

/** Writes `owner` under our key or, with none, removes the key if it names this process. */
const mirror = Effect.fnUntraced(
  function* (hold: Hold, owner: Peer | undefined) {
    const fs = yield* FileSystem.FileSystem
    const { agentDir, pid } = yield* Environment
    const path = (yield* Path.Path).join(agentDir, "locks.json")
    yield* hold
    const bytes = yield* orMissing(fs.readFile(path))
    const { [KEY]: named, ...others } = yield* parseJsonObject(path, new TextDecoder().decode(bytes))
    const isOurs = Predicate.hasProperty(named, "pid") && named.pid === pid
    if (owner ? isOurs && Predicate.hasProperty(named, "cwd") && named.cwd === owner.cwd : !isOurs) return true
    const locks = owner ? { ...others, [KEY]: { pid, cwd: owner.cwd } } : others
    return yield* replaceIfUnchanged(
      yield* writeTarget(path),
      bytes,
      Buffer.from(`${JSON.stringify(locks, null, 2)}\n`),
    )
  },
  Effect.scoped,
  Effect.repeat({ until: (isDone) => isDone, times: 3 }),
  Effect.mapError((error) => ({
    message: `${explain(error)}. locks.json is left as it is, and wake-ups do not depend on it.`,
  })),
)

export const OwnerMirrorLive = Layer.effectDiscard(
  Effect.gen(function* () {
    const peers = yield* Peers
    const changes = yield* peers.subscribe
    const nudge = yield* Latch.make()
    const { hold } = yield* makeHold("owner")
    let isNamed = false

    const pass = Effect.gen(function* () {
      const owner = ownerOf(yield* peers.known)
      const isOwner = owner?.id === peers.id
      if (isOwner || isNamed) yield* mirror(hold, isOwner ? owner : undefined)
      isNamed = isOwner
      return UNTIL_NUDGED
    })

    // Nobody is left to tell, and a stale name does no harm.
    yield* Effect.addFinalizer(() => (isNamed ? Effect.catch(mirror(hold, undefined), Effect.logDebug) : Effect.void))
    yield* Effect.andThen(PubSub.take(changes), nudge.open).pipe(Effect.forever, Effect.forkScoped)
    yield* Effect.forkScoped(loop(nudge, pass))
  }),
)
