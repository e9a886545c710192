// What a test says in place of the model and the shell.
import * as Effect from "effect/Effect"
import type { Outcome } from "../domain/Outcome.ts"
import type { Request } from "../domain/wakeups/Request.ts"
import type { ShellResult } from "../services/Shell.ts"
import type { Refused } from "../services/Wakeups.ts"
import type { Guard } from "../services/Worker.ts"

/** A prompt that reached the model. */
export interface Delivery {
  /** A wake-up in the `chat` or in the `background`, a `marker`'s job, or what the `user` typed. */
  readonly kind: "chat" | "background" | "marker" | "user"
  readonly text: string
  /** A wake-up's `#N`. */
  readonly index: number | undefined
  readonly atMs: number
  readonly pid: number
  readonly cwd: string
  /** A worker is in no conversation. */
  readonly session: string | undefined
  readonly model: string
}

export interface Turn extends Delivery {
  /** Adds to the turn's cost, as a response that calls a tool does. */
  readonly spend: (usd: number) => Effect.Effect<void>
  /** Calls the `wakeup` tool, which a worker does not have. */
  readonly tool: (request: Request) => Effect.Effect<string, Refused>
  /** How a marker's worker reaches files. */
  readonly guard: Guard | undefined
}

/** Gives the answer, or fails as a provider would. It may sleep, or never return. */
export type ModelScript = (turn: Turn) => Effect.Effect<string, string | { readonly message: string }>

export type ShellScript = (command: string, cwd: string) => Effect.Effect<ShellResult>

/** Plays one turn to its outcome, unless `aborted` returns first. */
export const play = (
  script: ModelScript,
  turn: Omit<Turn, "spend">,
  onCost: (usd: number) => Effect.Effect<void>,
  aborted: Effect.Effect<void> = Effect.never,
): Effect.Effect<Outcome> =>
  Effect.suspend(() => {
    let costUsd = 0
    return script({ ...turn, spend: (usd) => Effect.suspend(() => onCost((costUsd += usd))) }).pipe(
      Effect.match({
        onSuccess: (answer): Outcome => ({ _tag: "Answered", answer, costUsd }),
        onFailure: (error): Outcome => ({
          _tag: "Failed",
          error: typeof error === "string" ? error : error.message,
          costUsd,
        }),
      }),
      Effect.raceFirst(Effect.map(aborted, (): Outcome => ({ _tag: "Aborted", costUsd }))),
    )
  })
