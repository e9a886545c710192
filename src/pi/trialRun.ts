// Runs a condition once through Pi's `bash` tool, so that the model gets no more shell than the user gave it.
import type { ExtensionAPI, ExtensionToolContext } from "@earendil-works/pi-coding-agent"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { brief } from "../domain/Text.ts"
import { cannotRun } from "../services/Shell.ts"
import type { Ui } from "../services/Ui.ts"
import { Refused } from "../services/Wakeups.ts"

/** The run only has to start. One that takes longer is ended, and passes. */
const TIMEOUT_S = 10

const refuse = (cause: string): Refused => new Refused({ message: `Nothing was scheduled: ${cause}` })

export interface ToolCall {
  readonly id: string
  readonly pi: ExtensionAPI
  readonly ctx: ExtensionToolContext
}

export const trialRun = Effect.fn("trialRun")(function* (
  { id, pi, ctx }: ToolCall,
  ui: Ui["Service"],
  condition: string,
  folder: string,
) {
  const command = folder === ctx.cwd ? condition : `cd '${folder.replaceAll("'", `'\\''`)}' || exit 126\n${condition}`
  // Only the result event shows the command as a guard rewrote it.
  let ran: unknown
  yield* Effect.acquireRelease(
    Effect.sync(() =>
      pi.on("tool_result", ({ parentToolCallId, input }) => {
        if (parentToolCallId === id) ran = input.command
      }),
    ),
    (unsubscribe) => Effect.sync(unsubscribe),
  )
  const { result, durationMs } = yield* Effect.promise((signal) =>
    ctx.executeTool("bash", { command, timeout: TIMEOUT_S }, { signal }),
  )

  const said = brief(result.content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join(" "), 300)
  if (durationMs === undefined)
    return yield* refuse(`"if" needs the bash tool, which is off or blocked the command (${said}).`)
  const { structuredContent } = result
  const exitCode = Predicate.hasProperty(structuredContent, "exit_code")
    ? Number(structuredContent.exit_code)
    : undefined
  if (cannotRun(exitCode)) return yield* refuse(`the condition cannot run (${said}). Give a command that exists.`)

  const isBuiltIn = pi.getAllTools().find(({ name }) => name === "bash")?.sourceInfo.source === "builtin"
  if (isBuiltIn && ran === command) return
  const isAllowed = yield* ui.confirm(
    "Run this condition outside your extension's bash?",
    `${condition}\n\nAn extension replaces bash or rewrites its commands. Checks of a condition run without it, in ${folder}.`,
  )
  if (!isAllowed)
    return yield* refuse("an extension sandboxes bash, and the user has not allowed a condition to run outside it.")
}, Effect.scoped)
