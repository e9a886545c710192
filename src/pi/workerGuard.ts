// The extension inside every worker. It decides nothing: it asks the Pi that started it before each model request, and
// before each call of a tool or, for a marker, each use of a file.
import { existsSync } from "node:fs"
import { readFile, stat } from "node:fs/promises"
import { resolve } from "node:path"
import {
  type ContextEvent,
  createEditToolDefinition,
  createWriteToolDefinition,
  type ExtensionAPI,
  type ExtensionContext,
} from "@earendil-works/pi-coding-agent"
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

const SEARCHES = ["grep", "find", "ls"]
const NOTICE = /\n\n\[[^\n]*\]$/

/** Rejects when the host refuses. */
type Ask = (question: GuardQuestion) => Promise<ReadonlyArray<string>>

/** The files that a line of results may name. A file's name can itself hold `:1: `, so a line of grep's may have several. */
const pathsIn = (tool: string, folder: string, line: string): Array<string> => {
  const ends = tool === "grep" ? Array.from(line.matchAll(/:\d+: |-\d+- /g), ({ index }) => index) : [line.length]
  return ends.map((end) => resolve(folder, line.slice(0, end))).filter((path) => existsSync(path))
}

/** Search tools see hidden files, and a glob overrides their ignore rules, so what they find is checked too. */
const withoutHidden = async (ask: Ask, tool: string, searched: string, output: string): Promise<string> => {
  if (!(await stat(searched)).isDirectory()) return output
  const lines = output.replace(NOTICE, "").split("\n")
  const results = lines.map((line) => ({ line, paths: pathsIn(tool, searched, line) }))
  const hidden = await ask({ type: "hidden", paths: [...new Set(results.flatMap(({ paths }) => paths))] })
  const shown = results.filter(({ paths }) => paths.length > 0 && !paths.some((path) => hidden.includes(path)))
  if (shown.length === 0) return "Nothing found"
  return shown.map(({ line }) => line).join("\n") + (NOTICE.exec(output)?.[0] ?? "")
}

const guardFiles = (pi: ExtensionAPI, ask: Ask): void => {
  // A handler that throws blocks the call.
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (toolName !== "read" && !SEARCHES.includes(toolName)) return
    const args: Record<string, unknown> = input
    const path = resolve(ctx.cwd, typeof args.path === "string" ? args.path : ".")
    // Give the tool the very path that was approved. Given a missing one, it would try other spellings of it.
    args.path = (await ask({ type: "read", path }))[0]
  })

  pi.on("tool_result", async ({ toolName, input, content, isError }) => {
    if (isError || !SEARCHES.includes(toolName)) return undefined
    const output = content.map((part) => (part.type === "text" ? part.text : "")).join("")
    const text = await withoutHidden(ask, toolName, String(input.path), output).catch(
      (error: unknown) => `The results could not be checked: ${String(error)}`,
    )
    return { content: [{ type: "text", text }], details: {} }
  })

  // Pi queues the edits of one file, so each write follows its own read.
  const bases = new Map<string, string>()
  const write = async (path: string, text: string, base?: string): Promise<void> => {
    await ask({ type: "write", path, text, base })
  }

  pi.registerTool(
    createEditToolDefinition(process.cwd(), {
      operations: {
        access: async (path) => {
          await ask({ type: "read", path })
        },
        readFile: async (path) => {
          const bytes = await readFile(path)
          bases.set(path, bytes.toString())
          return bytes
        },
        writeFile: (path, text) => write(path, text, bases.get(path)),
      },
    }),
  )
  // The host makes the folders, once it has approved the path.
  pi.registerTool(createWriteToolDefinition(process.cwd(), { operations: { mkdir: async () => {}, writeFile: write } }))
}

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
  pi.on("cache_warming_decision", () => ({ action: "stop" }))
  gateRequests(pi, async (signal) => {
    const reply = await ask({ type: "request" }, signal)
    return reply.refused === undefined
  })
  const guardTools = workerKind() === "marker" ? guardFiles : guardCalls
  guardTools(pi, async (question) => {
    const reply = await ask(question, session?.signal)
    if (reply.refused !== undefined) throw new Error(reply.refused)
    return reply.paths ?? []
  })
}
