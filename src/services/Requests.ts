// Answers a request about wake-ups, whether the model makes it through the tool or the user through `/wakeup`.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Wait } from "../domain/plan/Wait.ts"
import type { ToolRequest } from "../domain/wakeups/requests/Request.ts"
import type { Origin } from "../domain/wakeups/Routing.ts"
import type { Session } from "./PiHost.ts"
import type { WaitFileError } from "./Waits.ts"
import type { Refused, StoreError } from "./Wakeups.ts"

export type Caller = { readonly session: Session; readonly isInRun?: boolean | undefined } & (
  | { readonly by: "user" }
  /** `allowCommand` shows a command to the user's guards on `bash`, and fails unless they let it run. */
  | { readonly by: "model"; readonly allowCommand: (wait: Wait, folder: string) => Effect.Effect<void, Refused> }
)

/** In a Pi that a run has started, even a command comes from a model. */
export const isFromModel = ({ by, isInRun }: Caller): boolean => by === "model" || isInRun === true

export type RequestError = Refused | StoreError | WaitFileError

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
