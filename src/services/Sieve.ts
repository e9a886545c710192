// Rules files out quickly, so that few of a large project's need a proper read.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"

/** Keeps each file, named from `root`, that may hold one of the words. It may keep others too. */
export type Sift = (
  root: string,
  files: ReadonlyArray<string>,
  words: ReadonlyArray<string>,
) => Effect.Effect<ReadonlyArray<string>>

/** It only saves time, so by default it rules nothing out. */
export const Sieve = Context.Reference<Sift>("pi-rouse/services/Sieve", {
  defaultValue: () => (_root, files) => Effect.succeed(files),
})
