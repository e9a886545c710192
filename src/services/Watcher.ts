// Tells when something changes directly inside a folder. Callers choose each folder.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Queue from "effect/Queue"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"

/** Under 30 s, the longest that a change may go unseen. */
export const POLL_MS = 25_000

export class WatchError extends Schema.TaggedError<WatchError>()("WatchError", {
  folder: Schema.String,
  /** The system's name for the fault, such as `ENOENT`, or `ENOSPC` when it is out of watches. */
  code: Schema.String,
}) {
  override get message(): string {
    return `Cannot watch ${this.folder} (${this.code})`
  }
}

/** A hint to look again. One save may give several, and systems disagree on what else they report. */
export type WatchEvent =
  /** `name` is the child that was written, added, removed or renamed, where the system says which. */
  | {
      readonly _tag: "Changed"
      readonly folder: string
      readonly name: string | undefined
      /** Set if the child was only written to, so that no folder can have come or gone. */
      readonly isWrite?: boolean
    }
  /** The watch broke and was dropped. */
  | { readonly _tag: "Lost"; readonly error: WatchError }

/** Many watches behind one queue, because a stream for each of 5,000 folders costs too much memory. */
export interface WatchSet {
  /** Watches the folder that is at this path now, in place of any earlier watch on the path. */
  readonly add: (folder: string) => Effect.Effect<void, WatchError>
  /** The same for many at once. Gives the errors of those that it could not watch. */
  readonly addAll: (folders: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<WatchError>>
  readonly remove: (folder: string) => Effect.Effect<void>
  readonly events: Queue.Dequeue<WatchEvent>
}

export class Watcher extends Context.Service<
  Watcher,
  {
    /** An empty set. Closing the scope drops its watches. */
    readonly open: Effect.Effect<WatchSet, never, Scope.Scope>
    /** The same for many folders under `root`. Where a watch on each does harm, one recursive watch serves them all. */
    readonly openUnder: (root: string) => Effect.Effect<WatchSet, WatchError, Scope.Scope>
    /** Emits within `POLL_MS` of any change anywhere, also one that raises no event. It may emit with no change. */
    readonly polls: Stream.Stream<void>
  }
>()("pi-rouse/services/Watcher") {}
