// Takes what the user types, in real Pi and in the harness alike.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Completion } from "../domain/View.ts"
import type { Session } from "./PiHost.ts"

export const COMMAND_NAMES = ["wakeup", "wakeup-start", "wakeup-stop", "llmiterate"] as const
export type CommandName = (typeof COMMAND_NAMES)[number]

/** Where a command was typed. Pi lets only a command change the conversation. */
export interface CommandCall {
  readonly session: Session
  /** A run has started this Pi, so the command comes from a model. */
  readonly isInRun?: boolean
  /** With `forkInto`, it opens a copy of the conversation, as one of that folder's. */
  readonly openConversation: (file: string, forkInto?: string) => Effect.Effect<void, Error>
}

export class Commands extends Context.Service<
  Commands,
  {
    /** Answers on the screen, whether it succeeds or fails. */
    readonly run: (name: CommandName, args: string, call: CommandCall) => Effect.Effect<void>
    readonly complete: (name: CommandName, args: string) => Effect.Effect<ReadonlyArray<Completion>>
    /**
     * The user has sent a message. So they have seen what this Pi has shown, their project's runs are attended, and a
     * waiting `/wakeup continue` is cancelled. It returns at once.
     */
    readonly typed: (session: Session) => Effect.Effect<void>
  }
>()("pi-rouse/services/Commands") {}
