// The environment that the user has in a new terminal, before any project has added to it.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Variables } from "../domain/setup/Variables.ts"

export class LoginShellError extends Schema.TaggedError<LoginShellError>()("LoginShellError", {
  shell: Schema.String,
  fault: Schema.String,
}) {
  override get message(): string {
    return `${this.shell} ${this.fault}`
  }
}

export class LoginShell extends Context.Service<
  LoginShell,
  {
    /** Starts the shell anew each time. Gives nothing on Windows, which has none. */
    readonly variables: Effect.Effect<Variables | undefined, LoginShellError>
  }
>()("pi-rouse/services/LoginShell") {}
