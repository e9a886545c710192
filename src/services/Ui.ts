// The user's screen. What is shown while no session is open appears in the next one, and all text is made safe here.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { explain } from "../domain/Text.ts"
import type { Card, FooterItem, Line, Sheet } from "../domain/View.ts"

export type Level = "info" | "warning" | "error"

export class EditorError extends Schema.TaggedError<EditorError>()("EditorError", {
  command: Schema.String,
  cause: Schema.Defect(),
}) {
  override get message(): string {
    return `The editor "${this.command}" failed: ${explain(this.cause)}. Pi's setting externalEditor, or EDITOR, names another.`
  }
}

export class Ui extends Context.Service<
  Ui,
  {
    readonly notify: (text: string, level?: Level) => Effect.Effect<void>
    /** A command's answer, or its refusal as an `error`. In a print run, these are its output and its exit code. */
    readonly answer: (text: string, level?: "info" | "error") => Effect.Effect<void>
    /** A piece of a print run's output. A program that reads it gets these very bytes. */
    readonly print: (bytes: Uint8Array) => Effect.Effect<void>
    /** For a Pi that is quitting, and so has no screen any more. */
    readonly farewell: (text: string) => Effect.Effect<void>
    /** The terminal's own notification and its bell, unless the user has just pressed a key. */
    readonly alert: (title: string, text: string) => Effect.Effect<void>
    /** Opens a file in the user's editor, and returns when that exits. Gives `false` where there is no terminal. */
    readonly edit: (path: string) => Effect.Effect<boolean, EditorError>
    /** Sets or clears one item of the footer. */
    readonly footer: (key: string, item: FooterItem | undefined) => Effect.Effect<void>
    /** Sets or clears one panel above the editor. */
    readonly panel: (key: string, lines: ReadonlyArray<Line> | undefined) => Effect.Effect<void>
    /** Adds a card to the chat that the model never sees. */
    readonly card: (card: Card) => Effect.Effect<void>
    /** Shows a list, and gives the value of the row that the user picks, if any. `refresh` gives it anew while it is open. */
    readonly sheet: (sheet: Sheet, refresh?: Effect.Effect<Sheet>) => Effect.Effect<string | undefined>
    /** Gives `undefined` where nobody can be asked, or nobody answers in five minutes. `enter` is what Enter gives. */
    readonly confirm: (title: string, message: string, enter?: "No") => Effect.Effect<boolean | undefined>
    readonly ask: (title: string, placeholder: string) => Effect.Effect<string | undefined>
  }
>()("pi-rouse/services/Ui") {}

/** Shows a command's answer if it has one, or why it failed. */
export const showAnswer = (ui: Ui["Service"], command: Effect.Effect<string | void, Error>): Effect.Effect<void> =>
  command.pipe(
    Effect.flatMap((answer) => (answer ? ui.answer(answer) : Effect.void)),
    Effect.catch((error) => ui.answer(explain(error), "error")),
    Effect.catchDefect((defect) => ui.answer(`pi-rouse hit a bug: ${explain(defect)}`, "error")),
  )
