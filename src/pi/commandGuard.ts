// Shows a wait's command to the user's guards on `bash`, so that the model gets no more shell than the user gave it.
import type { ExtensionAPI, ExtensionToolContext } from "@earendil-works/pi-coding-agent"
import * as Effect from "effect/Effect"
import type { Wait } from "../domain/plan/Wait.ts"
import { brief, shellWord } from "../domain/Text.ts"
import { Ui } from "../services/Ui.ts"
import { Refused } from "../services/Wakeups.ts"

const refuse = (cause: string): Refused => new Refused({ message: `Nothing was scheduled: ${cause}` })

export interface ToolCall {
  readonly id: string
  readonly pi: ExtensionAPI
  readonly ctx: ExtensionToolContext
}

/** The guards see a call of `bash`, which is made so that the command does not run. */
export const allowCommand = Effect.fn("allowCommand")(function* (
  { id, pi, ctx }: ToolCall,
  ui: Ui["Service"],
  wait: Wait,
  folder: string,
) {
  const whole = folder === ctx.cwd ? wait.command : `cd ${shellWord(folder)} || exit 126\n${wait.command}`
  const isBuiltIn = pi.getAllTools().find(({ name }) => name === "bash")?.sourceInfo.source === "builtin"
  // Pi's own tool rejects this time-out after the guards have run. Another's might not, so it is given an early exit.
  const call = isBuiltIn ? { command: whole, timeout: -1 } : { command: `exit 0\n${whole}` }
  // Only the result event shows the command as a guard rewrote it.
  let rewritten: unknown
  yield* Effect.acquireRelease(
    Effect.sync(() =>
      pi.on("tool_result", ({ parentToolCallId, input }) => {
        if (parentToolCallId === id) rewritten = input.command
      }),
    ),
    (unsubscribe) => Effect.sync(unsubscribe),
  )
  const { result, durationMs } = yield* Effect.promise((interrupted) => {
    // A guard may mend the time-out. The tool reports once before it starts a command, and is stopped there.
    const begun = new AbortController()
    const signal = AbortSignal.any([interrupted, begun.signal])
    return ctx.executeTool("bash", { ...call }, { signal, onUpdate: () => begun.abort() })
  })
  const said = brief(result.content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join(" "), 300)
  if (durationMs === undefined)
    return yield* refuse(`"${wait.kind}" needs the bash tool, which is off or blocked the command (${said}).`)
  if (isBuiltIn && rewritten === whole) return

  const isAllowed = yield* ui.confirm(
    "Run this command outside your extension's bash?",
    `${wait.command}\n\nAn extension replaces bash or rewrites its commands. This one would run without it, in ${folder}.`,
  )
  if (!isAllowed)
    return yield* refuse("an extension sandboxes bash, and the user has not allowed a command to run outside it.")
}, Effect.scoped)
