// The extension inside every worker. It decides nothing: it asks the Pi that started it before each model request, and
// before each call of a tool or, for a marker, each use of a file.
import type { ContextEvent, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"
import {
  callOf,
  gateRequests,
  GUARD,
  type GuardQuestion,
  type GuardReply,
  readsOnly,
  trackReplies,
  unlessAborted,
  WORKER_FLAG,
  workerKind,
} from "./protocol.ts"
import { type Ask, guardFiles } from "./workerFiles.ts"

const guardCalls = (pi: ExtensionAPI, ask: Ask): void => {
  pi.on("tool_call", (event) =>
    ask({ type: "call", call: callOf(event) }).then(
      () => undefined,
      (error: Error) => ({ block: true, reason: error.message }),
    ),
  )
  // Only an abort can refuse this, and the host accounts for open calls when the run ends.
  pi.on("tool_execution_end", ({ toolCallId }) =>
    ask({ type: "called", callId: toolCallId }).then(
      () => undefined,
      () => undefined,
    ),
  )
}

/** Each try of a job adds its prompt, and an outage can last for hundreds. One that only errors followed is left out. */
const withoutUnanswered = (messages: ContextEvent["messages"]): ContextEvent["messages"] => {
  const isFailed = (at: number): boolean => {
    const message = messages[at]
    return message?.role === "assistant" && message.stopReason === "error"
  }
  return messages.filter(({ role }, at) => {
    let next = at + 1
    while (isFailed(next)) next++
    return !(role === "user" && next > at + 1 && messages[next]?.role === "user")
  })
}

export default function guard(pi: ExtensionAPI): void {
  const waiting = new Map<number, (reply: GuardReply) => void>()
  let lastId = 0
  let session: ExtensionContext | undefined

  const tell = (question: GuardQuestion, id = 0): void =>
    session?.ui.setStatus(GUARD, JSON.stringify({ id, ...question }))
  const ask = async (question: GuardQuestion, signal?: AbortSignal): Promise<GuardReply> => {
    const id = ++lastId
    const reply = new Promise<GuardReply>((resolve) => waiting.set(id, resolve))
    tell(question, id)
    return unlessAborted(reply, signal, { refused: "The turn was aborted." }).finally(() => waiting.delete(id))
  }

  // If this file fails to load, the flag is unknown and Pi refuses to start.
  pi.registerFlag(WORKER_FLAG, { type: "string" })
  pi.registerCommand(GUARD, {
    handler: async (json) => {
      const { id, ...reply }: GuardReply & { readonly id: number } = JSON.parse(json)
      waiting.get(id)?.(reply)
    },
  })
  pi.on("session_start", (_, ctx) => {
    session = ctx
    tell({ type: "loaded" })
  })
  const lastReply = trackReplies(pi)
  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant" && message.stopReason === "error") tell({ type: "failed", ...lastReply() })
  })
  pi.on("tool_execution_start", ({ toolName: tool }) => {
    if (readsOnly(pi, tool)) tell({ type: "readsOnly", tool })
  })
  pi.on("context", ({ messages }) => ({ messages: withoutUnanswered(messages) }))
  pi.on("cache_warming_decision", async ({ action }, ctx) => {
    const isAllowed = action === "warm" && !ctx.isIdle() && (await ask({ type: "refresh" })).refused === undefined
    return isAllowed ? undefined : { action: "stop" }
  })
  gateRequests(pi, async (signal) => {
    const reply = await ask({ type: "request" }, signal)
    return reply.refused === undefined
  })
  const askOrThrow: Ask = async (question) => {
    const reply = await ask(question, session?.signal)
    if (reply.refused !== undefined) throw new Error(reply.refused)
    return reply.paths ?? []
  }
  if (workerKind() === "marker") guardFiles(pi, askOrThrow, (text) => tell({ type: "done", text }))
  else guardCalls(pi, askOrThrow)
}
