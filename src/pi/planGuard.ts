// Stops the model from using `edit` or `write` to get what the tool would vet, or to rewrite history.
import type { ExtensionAPI, ExtensionContext, ToolCallEvent } from "@earendil-works/pi-coding-agent"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { PLAN_FILE } from "../domain/wakeups/Plan.ts"
import { gainsPower } from "../domain/wakeups/Powers.ts"
import { HISTORY_FILE } from "../domain/wakeups/Record.ts"
import { orMissing, writeTarget } from "../layers/files.ts"
import { Environment } from "../services/Environment.ts"
import { PiKit } from "./PiKit.ts"

interface Rehearsal {
  readonly path?: string
  readonly text?: string
}

/** Runs Pi's own tool on `before` and not on the disk, which is the only exact way to know its path and its result. */
const rehearse = Effect.fnUntraced(function* (event: ToolCallEvent, ctx: ExtensionContext, before: string | undefined) {
  const { agent } = yield* PiKit
  let seen: Rehearsal = {}
  const operations = {
    access: async (path: string) => void (seen = { path }),
    mkdir: async () => {},
    readFile: async () => Buffer.from(before ?? ""),
    writeFile: async (path: string, text: string) => void (seen = { path, text }),
  }
  const call = agent.isToolCallEventType("edit", event)
    ? () => agent.createEditTool(ctx.cwd, { operations }).execute(event.toolCallId, event.input)
    : agent.isToolCallEventType("write", event)
      ? () => agent.createWriteTool(ctx.cwd, { operations }).execute(event.toolCallId, event.input)
      : undefined
  // A call that fails here fails for real too, with Pi's own message.
  if (call) yield* Effect.catch(Effect.tryPromise(call), Effect.logDebug)
  return seen
})

/** The same for every spelling of a path, whether or not the file exists. */
const canonical = Effect.fnUntraced(
  function* (path: string) {
    const { basename, dirname, join } = yield* Path.Path
    const target = yield* writeTarget(path)
    const folder = yield* orMissing((yield* FileSystem.FileSystem).realPath(dirname(target)))
    return join(folder ?? dirname(target), basename(target)).toLowerCase()
  },
  // A path that cannot be resolved cannot be written either.
  (effect, path) => Effect.orElseSucceed(effect, () => path),
)

/** Calls on the plan that were let through and have not ended. Two that are each harmless may not be together. */
const underWay = new Set<string>()

/** Why the call must be blocked, if it must. */
export const guardPlan = Effect.fn("guardPlan")(function* (
  event: ToolCallEvent,
  pi: ExtensionAPI,
  ctx: ExtensionContext,
) {
  const { join } = yield* Path.Path
  const { agentDir, zone } = yield* Environment
  const { path } = yield* rehearse(event, ctx, undefined)
  if (path === undefined) return undefined
  const target = yield* canonical(path)
  if (target === (yield* canonical(join(agentDir, HISTORY_FILE))))
    return "Only pi-rouse writes the history of wake-ups."
  if (target !== (yield* canonical(join(agentDir, PLAN_FILE)))) return undefined

  if (underWay.size > 0) return "Change the plan with one call at a time."
  const before = (yield* orMissing((yield* FileSystem.FileSystem).readFileString(path))) ?? ""
  const { text = before } = yield* rehearse(event, ctx, before)
  if (gainsPower(before, text, { nowMs: yield* Clock.currentTimeMillis, zone })) {
    return `Adding or changing "if" or "background" in the plan is not allowed. Use the wakeup tool, which has both options.`
  }
  underWay.add(event.toolCallId)
  const unsubscribe = pi.on("tool_execution_end", ({ toolCallId }) => {
    if (underWay.delete(toolCallId)) unsubscribe()
  })
  return undefined
})
