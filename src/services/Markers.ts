// Watches the open session's project for markers, and carries out `/llmiterate`.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Completion } from "../domain/View.ts"

export interface Rewrite {
  readonly before: string
  readonly after: string
}

export interface FileWrite {
  readonly path: string
  /** It runs only if some Pi watches the file. */
  readonly rewrite: Effect.Effect<Rewrite>
}

export class Markers extends Context.Service<
  Markers,
  {
    /** Takes what follows `/llmiterate`, and gives the answer. A `scan` goes on after this returns. */
    readonly command: (args: string) => Effect.Effect<string | void, Error>
    /** Where the marker of a past job is now, if it is still in its file and can run. */
    readonly placeOf: (marker: string, title: string) => Effect.Effect<string | undefined>
    readonly complete: (args: string) => Effect.Effect<ReadonlyArray<Completion>>
    /** Tells whichever Pis watch these files that an agent is writing them, so that the markers which it brings are held. */
    readonly toolWrites: (writes: ReadonlyArray<FileWrite>) => Effect.Effect<void>
    /** The same for a command that the model's shell tool is about to run. Gives how to tell that it has ended. */
    readonly toolRuns: (command: string, cwd: string) => Effect.Effect<{ readonly end: Effect.Effect<void> }>
  }
>()("pi-rouse/services/Markers") {}
