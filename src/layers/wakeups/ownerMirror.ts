// Names the owner in `locks.json`, for tools that read it there. Nothing of ours does.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"
import { ownerOf, type Peer } from "../../domain/Peer.ts"
import { AgentFolder } from "../../services/AgentFolder.ts"
import { Environment } from "../../services/Environment.ts"
import { Files } from "../../services/Files.ts"
import { Peers } from "../../services/Peers.ts"
import { Ui } from "../../services/Ui.ts"
import { orMissing, parseJson } from "../Files.ts"
import { bestEffort } from "../internal/bestEffort.ts"
import { makeSupervisor } from "../internal/supervisor.ts"

const KEY = "@llblab/pi-wakeup"

export const OwnerMirrorLive = Layer.effectDiscard(
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const { join } = yield* Path.Path
    const { agentDir, pid } = yield* Environment
    const { lock } = yield* AgentFolder
    const files = yield* Files
    const peers = yield* Peers
    const ui = yield* Ui
    const path = join(agentDir, "locks.json")
    const supervisor = makeSupervisor((problem) =>
      ui.notify(`${problem}. locks.json is left as it is, and wake-ups do not depend on it.`, "error"),
    )
    let isNamed = false

    /** Writes `owner` under our key or, with none, removes the key if it names this process. */
    const mirror = Effect.fnUntraced(
      function* (owner: Peer | undefined) {
        yield* lock("owner")
        const bytes = yield* orMissing(fs.readFile(path))
        const { [KEY]: named, ...others } = (yield* parseJson(path, new TextDecoder().decode(bytes))) ?? {}
        const isOurs = Predicate.hasProperty(named, "pid") && named.pid === pid
        const isSameFolder = Predicate.hasProperty(named, "cwd") && named.cwd === owner?.cwd
        const isUpToDate = owner ? isOurs && isSameFolder : !isOurs
        if (isUpToDate) return true
        const locks = owner ? { ...others, [KEY]: { pid, cwd: owner.cwd } } : others
        return yield* files.replaceIfUnchanged(
          yield* files.writeTarget(path),
          bytes,
          Buffer.from(`${JSON.stringify(locks, null, 2)}\n`),
        )
      },
      Effect.scoped,
      Effect.repeat({ until: (isDone) => isDone, times: 3 }),
    )

    const update = Effect.gen(function* () {
      const owner = ownerOf(yield* peers.known)
      const isOwner = owner?.id === peers.id
      if (isOwner || isNamed) yield* mirror(isOwner ? owner : undefined)
      isNamed = isOwner
    })

    // A name that is left behind at exit does no harm.
    yield* Effect.addFinalizer(() => (isNamed ? bestEffort(mirror(undefined)) : Effect.void))
    yield* Effect.forkScoped(Stream.runForEach(peers.changes, () => supervisor.retry(update)))
  }),
)
