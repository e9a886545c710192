// Runs a command in the shell that Pi itself uses.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Setup } from "../domain/setup/Setup.ts"
import { explain } from "../domain/Text.ts"

/** The command never started. */
export class ShellError extends Schema.TaggedError<ShellError>()("ShellError", {
  command: Schema.String,
  cause: Schema.Defect(),
}) {
  override get message(): string {
    return explain(this.cause)
  }
}

export interface ShellResult {
  readonly exitCode: number
  /** The last few thousand bytes of standard output and error together. */
  readonly output: string
  /** Standard output alone. Past 512 KB, its start, a line with its size and a hash, and its end. */
  readonly stdout: string
  readonly hasStderr: boolean
}

export interface ShellOptions {
  /** Its standard input, which is otherwise empty. */
  readonly input?: string
  /** Sends standard error to standard output, which keeps their order exact. */
  readonly isMerged?: boolean
  /** Gets all the output as it comes, and perhaps no bytes as the command begins. The command waits while this does. */
  readonly onOutput?: (bytes: Uint8Array) => Effect.Effect<void>
}

export class Shell extends Context.Service<
  Shell,
  {
    /** The command's whole process group ends when this is interrupted and, other than on Windows, when it exits or Pi dies. */
    readonly run: (command: string, setup: Setup, options?: ShellOptions) => Effect.Effect<ShellResult, ShellError>
  }
>()("pi-rouse/services/Shell") {}
