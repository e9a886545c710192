// Watches the open session's project for markers, and carries out `/llmiterate`.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Completion } from "../domain/View.ts"

export interface Rewrite {
  readonly before: string
  readonly after: string
}

export class Markers extends Context.Service<
  Markers,
  {
    /** Takes what follows `/llmiterate`, and answers through the host. A `scan` goes on after this returns. */
    readonly command: (args: string) => Effect.Effect<void>
    readonly complete: (args: string) => Effect.Effect<ReadonlyArray<Completion>>
    /**
     * Pi's own `edit` or `write` tool is about to write this file, or has, so whichever Pi watches it holds the markers that
     * the write brings. `rewrite` runs only if one does.
     */
    readonly toolWrites: (path: string, rewrite: Effect.Effect<Rewrite>) => Effect.Effect<void>
  }
>()("pi-rouse/services/Markers") {}
