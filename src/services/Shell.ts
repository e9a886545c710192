// Runs a condition in the shell that Pi itself uses.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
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
  /** The end of standard output and error together, bounded however much was printed. */
  readonly output: string
}

export class Shell extends Context.Service<
  Shell,
  {
    /** Interrupting it ends the command's whole process group. */
    readonly run: (command: string, cwd: string) => Effect.Effect<ShellResult, ShellError>
  }
>()("pi-rouse/services/Shell") {}

/** The shell's own codes for "cannot run it" and "no such command". */
export const cannotRun = (exitCode: number | undefined): boolean => exitCode === 126 || exitCode === 127
