// Joins the parts of `ChangeSets`, and mends a half-made change whenever a Pi has come or gone.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { ChangeSets } from "../services/ChangeSets.ts"
import { Peers } from "../services/Peers.ts"
import { makeLanding } from "./changes/landing.ts"
import { makeMerging } from "./changes/merging.ts"
import { makeChangeStore } from "./changes/store.ts"
import { makeVersions } from "./changes/versions.ts"

const make = Effect.gen(function* () {
  const peers = yield* Peers
  const { read, bytesOf } = yield* makeVersions
  const { open, mend } = yield* makeLanding

  // A print run is never among the peers, and does nothing unasked.
  yield* peers.changes.pipe(
    Stream.filter((known) => known.some(({ id }) => id === peers.id)),
    Stream.changesWith((a, b) => a.length === b.length),
    Stream.runForEach(() => mend),
    Effect.forkScoped,
  )

  return ChangeSets.of({ read, bytesOf, open, ...(yield* makeMerging), ...(yield* makeChangeStore) })
})

export const ChangeSetsLive = Layer.effect(ChangeSets, make)
