// Turns what Pi calls us with into the product's own terms.
import type { ToolCallEvent, ToolResultEvent } from "@earendil-works/pi-coding-agent"
import * as Effect from "effect/Effect"
import * as PubSub from "effect/PubSub"
import { toolWrite } from "../domain/markers/ToolWrite.ts"
import type { Request } from "../domain/wakeups/Request.ts"
import { explain } from "../layers/files.ts"
import { completeWakeup, startCommand, stopCommand, wakeupCommand } from "../layers/wakeups/commands.ts"
import { callTool } from "../layers/wakeups/requests.ts"
import { Markers } from "../services/Markers.ts"
import { PiHost, type Session } from "../services/PiHost.ts"
import { Attachment } from "./Attachment.ts"
import type { CommandName, Opening } from "./Binding.ts"
import { guardPlan } from "./planGuard.ts"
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

/** Runs before a write, in case Pi dies just after it, and again once the exact lines are known. */
export const noteWrite = Effect.fnUntraced(function* (event: ToolCallEvent | ToolResultEvent) {
  const write = toolWrite(event.toolName, event.input, "details" in event ? event.details : undefined)
  if (write) yield* (yield* Markers).toolWrote(write)
})

export const guard = Effect.fnUntraced(function* (...call: Parameters<typeof guardPlan>) {
  const reason = yield* Effect.catch(guardPlan(...call), (error) => Effect.succeed(explain(error)))
  return reason === undefined ? yield* Effect.as(noteWrite(call[0]), undefined) : { block: true, reason }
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
