// The plan, history, peers and settings taken together: one way to read them, and one way to change them.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { PlanChange, Snapshot } from "../domain/wakeups/Snapshot.ts"
import type { HistoryError } from "./History.ts"
import type { LockError } from "./Lock.ts"
import type { PeersError } from "./Peers.ts"
import type { PlanError } from "./PlanStore.ts"

/** A request that cannot be met as it was made. The message names the cause, and a way that works. */
export class Refused extends Schema.TaggedError<Refused>()("Refused", {
  message: Schema.String,
  /** For the screen, where the message has more that only the model needs. */
  reply: Schema.optional(Schema.String),
}) {}

export const orRefuse = <A>(result: Result.Result<A, string>): Effect.Effect<A, Refused> =>
  Effect.fromResult(Result.mapError(result, (message) => new Refused({ message })))

export type StoreError = PlanError | HistoryError | PeersError | LockError

export type Decider<A, E> = (snapshot: Snapshot) => Effect.Effect<PlanChange<A>, E>

export class Wakeups extends Context.Service<
  Wakeups,
  {
    /** Takes no lock, so it is for showing and for choosing what to try. */
    readonly snapshot: Effect.Effect<Snapshot, PlanError | HistoryError>
    /** As `snapshot`, after reading the peers again. A print run has never read them. */
    readonly freshSnapshot: Effect.Effect<Snapshot, PlanError | HistoryError | PeersError>
    /** Applies finished runs, deaths and hand edits to the plan. */
    readonly reconcile: Effect.Effect<void, StoreError>
    /**
     * Under the plan's lock, reconciles, and writes what `decide` gives. If an editor saves meanwhile, the two are
     * merged, and `decide` may be asked again.
     */
    readonly change: <A>(decide: (snapshot: Snapshot) => PlanChange<A>) => Effect.Effect<A, StoreError>
    /** As `change`, but it keeps the lock until the scope closes. If `decide` fails, nothing changes. */
    readonly changeAndHold: <A, E>(decide: Decider<A, E>) => Effect.Effect<A, StoreError | E, Scope.Scope>
    /** `change` for an edit that the user or the model has asked for. It gives the answer, or is refused. */
    readonly edit: (
      decide: (snapshot: Snapshot) => Result.Result<PlanChange<string>, string>,
    ) => Effect.Effect<string, StoreError | Refused>
  }
>()("pi-rouse/services/Wakeups") {}
