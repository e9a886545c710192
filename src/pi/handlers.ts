// Turns what Pi calls us with into the product's own terms.
import type { ToolCallEvent } from "@earendil-works/pi-coding-agent"
import * as Effect from "effect/Effect"
import * as PubSub from "effect/PubSub"
import type { Request } from "../domain/wakeups/Request.ts"
import { explain } from "../layers/files.ts"
import { completeWakeup, startCommand, stopCommand, wakeupCommand } from "../layers/wakeups/commands.ts"
import { callTool } from "../layers/wakeups/requests.ts"
import { Markers } from "../services/Markers.ts"
import { PiHost, type Session } from "../services/PiHost.ts"
import { Attachment } from "./Attachment.ts"
import type { CommandName, Opening } from "./Binding.ts"
import { guardPlan } from "./planGuard.ts"
import { rehearse } from "./rehearsal.ts"
import { type ToolCall, vet } from "./vet.ts"

export const sessionOf = ({ ctx, reason }: Opening): Session => {
  const isChild = process.env.PI_ROUSE_PARENT !== String(process.pid)
  const delivers =
    reason === undefined ? "none" : ctx.mode === "tui" ? "all" : ctx.mode !== "rpc" ? "none" : isChild ? "own" : "all"
  return { id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd, delivers }
}

export const typed = Effect.flatMap(Attachment, ({ events }) =>
  Effect.asVoid(PubSub.publish(events, { _tag: "Typed" })),
)

/** Runs before each `edit` and `write`. `underWay` is what `guardPlan` keeps between calls. */
export const guard = Effect.fnUntraced(function* (
  event: ToolCallEvent,
  { pi, ctx }: Pick<Opening, "pi" | "ctx">,
  underWay: Set<string>,
) {
  const { toolWrites } = yield* Markers
  const rehearsal = yield* rehearse(event, ctx)
  if (!rehearsal) return undefined
  const { path, result, ownText } = rehearsal
  const reason = yield* Effect.catch(guardPlan(event.toolCallId, rehearsal, underWay), (error) =>
    Effect.succeed(explain(error)),
  )
  if (reason !== undefined) return { block: true, reason }

  // Markers hear of it now, since Pi may die just after the write, and then again, since a watcher may start meanwhile.
  const rough = { before: "", after: ownText }
  const exact = Effect.map(result, ({ before, after }) => (after === undefined ? rough : { before, after }))
  yield* toolWrites(
    path,
    Effect.orElseSucceed(exact, () => rough),
  )
  const run = Effect.runPromiseWith(yield* Effect.context())
  const unsubscribe = pi.on("tool_execution_end", async ({ toolCallId, isError }) => {
    if (toolCallId !== event.toolCallId) return
    unsubscribe()
    underWay.delete(toolCallId)
    if (!isError) await run(toolWrites(path, Effect.succeed(rough)))
  })
  return undefined
})

export const callWakeup = Effect.fnUntraced(function* (request: Request, call: ToolCall, session: Session) {
  const host = yield* PiHost
  return yield* callTool(request, { session, vet: (condition, folder) => vet(call, host, condition, folder) })
})

export const runCommand = Effect.fnUntraced(function* (name: CommandName, args: string, session: Session) {
  switch (name) {
    case "wakeup":
      return yield* wakeupCommand(args, session)
    case "wakeup-start":
      return yield* startCommand(session)
    case "wakeup-stop":
      return yield* stopCommand
    case "llmiterate":
      return yield* (yield* Markers).command(args)
  }
})

export const complete = Effect.fnUntraced(function* (name: CommandName, args: string) {
  if (name === "llmiterate") return [...(yield* (yield* Markers).complete(args))]
  return name === "wakeup" ? yield* completeWakeup(args) : []
})
