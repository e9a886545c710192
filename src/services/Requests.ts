// Answers a request about wake-ups, whether the model makes it through the tool or the user through `/wakeup`.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { ToolRequest } from "../domain/wakeups/Request.ts"
import type { Origin } from "../domain/wakeups/Status.ts"
import type { Session } from "./PiHost.ts"
import type { Refused, StoreError } from "./Wakeups.ts"

export type Caller = { readonly session: Session } & (
  | { readonly by: "user" }
  /** `trialRun` runs a condition once through Pi's `bash` tool, so that the user's guards see it. */
  | { readonly by: "model"; readonly trialRun: (command: string, folder: string) => Effect.Effect<void, Refused> }
)

export type RequestError = Refused | StoreError

export class Requests extends Context.Service<
  Requests,
  {
    readonly originOf: (session: Session) => Effect.Effect<Origin, Refused>
    /** `reply` is for the user and the model alike, and `text` adds what only the model needs. */
    readonly answer: (
      request: ToolRequest,
      caller: Caller,
    ) => Effect.Effect<{ readonly reply: string; readonly text: string }, RequestError>
  }
>()("pi-rouse/services/Requests") {}
