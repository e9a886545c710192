// A scripted model: an OpenAI-compatible server on loopback, so that it also serves workers that load no extensions.
import { once } from "node:events"
import { createServer, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { text as readText } from "node:stream/consumers"

export interface Message {
  /** Pi sends an extension's custom message as `user`. */
  readonly role: "user" | "assistant" | "tool"
  readonly text: string
}

export interface ToolDefinition {
  readonly name: string
  readonly description: string
  readonly parameters: Record<string, unknown>
}

export interface ModelRequest {
  /** `main` or `cheap`. */
  readonly model: string
  readonly system: string
  readonly messages: ReadonlyArray<Message>
  readonly last: Message
  readonly tools: ReadonlyArray<ToolDefinition>
  readonly body: string
  /** By the wall clock. */
  readonly atMs: number
}

export interface ToolCall {
  readonly name: string
  readonly args: Record<string, unknown>
}

export interface Reply {
  readonly text?: string
  readonly calls?: ReadonlyArray<ToolCall>
  /** Fails the request with this HTTP status, and `text` as the message. */
  readonly status?: number
  readonly headers?: Record<string, string>
  /** Makes it a reply that has only reasoning, and that the output limit cut off. */
  readonly isCutOff?: boolean
  /** Drops the connection after `text`, before the reply's end. */
  readonly isDropped?: boolean
  /** In steps of $0.001, which is also the default. */
  readonly costUsd?: number
  /** By default a quarter of the request's bytes. */
  readonly inputTokens?: number
  /** How many of those came from the prompt cache, and went into it. */
  readonly cache?: { readonly read: number; readonly write: number }
}

/** A string is a text reply. A promise holds the turn open. */
export type Script = (request: ModelRequest) => string | Reply | Promise<string | Reply>

export interface Model {
  /** May be replaced at any time. */
  script: Script
  readonly requests: Array<ModelRequest>
  /** The contents of a `models.json` that offers `scripted/main` and `scripted/cheap`. */
  readonly config: object
  readonly baseUrl: string
  /** Throws the first error that a script threw, if one did. */
  readonly close: () => Promise<void>
}

export const call = (name: string, args: Record<string, unknown>): Reply => ({ calls: [{ name, args }] })

const USD_PER_TOKEN = 0.001

export type Content = string | null | undefined | ReadonlyArray<{ readonly type: string; readonly text?: string }>

export const textOf = (content: Content): string =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("")

function parseRequest(body: string, atMs: number): ModelRequest {
  const wire = JSON.parse(body) as {
    model: string
    messages: Array<{ role: Message["role"] | "system" | "developer"; content: Content }>
    tools?: Array<{ function: ToolDefinition }>
  }
  const system: Array<string> = []
  const messages: Array<Message> = []
  for (const { role, content } of wire.messages) {
    if (role === "system" || role === "developer") system.push(textOf(content))
    else messages.push({ role, text: textOf(content) })
  }
  const tools = wire.tools?.map((tool) => tool.function) ?? []
  return { model: wire.model, system: system.join("\n"), messages, last: messages.at(-1)!, tools, body, atMs }
}

function respond(response: ServerResponse, id: string, request: ModelRequest, reply: Reply): void {
  if (reply.status) {
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers })
    response.end(JSON.stringify({ error: { message: reply.text ?? "Scripted failure" } }))
    return
  }
  const calls = reply.calls?.map(({ name, args }, index) => ({
    index,
    id: `${id}_${index}`,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }))
  const delta = {
    role: "assistant",
    content: reply.text,
    tool_calls: calls,
    reasoning_content: reply.isCutOff ? "Let me think" : undefined,
  }
  const finish = reply.isCutOff ? "length" : calls?.length ? "tool_calls" : "stop"
  const usage = {
    prompt_tokens: reply.inputTokens ?? Math.ceil(request.body.length / 4),
    prompt_tokens_details: reply.cache && { cached_tokens: reply.cache.read, cache_write_tokens: reply.cache.write },
    completion_tokens: Math.round((reply.costUsd ?? USD_PER_TOKEN) / USD_PER_TOKEN),
  }
  const chunks = [
    { id, choices: [{ index: 0, delta }] },
    { id, choices: [{ index: 0, delta: {}, finish_reason: finish }], usage },
  ]
  response.writeHead(200, { "content-type": "text/event-stream" })
  const lines = chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`)
  if (reply.isDropped) response.write(lines[0], () => response.socket?.end())
  else response.end(`${lines.join("")}data: [DONE]\n\n`)
}

/** `traits` go into each model's entry in `models.json`. */
export async function startModel(script: Script = () => "OK", traits: object = {}): Promise<Model> {
  const scriptErrors: Array<unknown> = []
  let lastId = 0

  const server = createServer((incoming, response) => {
    const atMs = Date.now()
    const answer = async (body: string): Promise<void> => {
      const request = parseRequest(body, atMs)
      model.requests.push(request)
      let reply: string | Reply
      try {
        reply = await model.script(request)
      } catch (error) {
        scriptErrors.push(error)
        reply = { status: 400, text: `The script threw: ${String(error)}` }
      }
      respond(response, `reply_${++lastId}`, request, typeof reply === "string" ? { text: reply } : reply)
    }
    // A Pi that is killed leaves its request unfinished.
    readText(incoming)
      .then(answer)
      .catch((error: Error) => response.destroy(error))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")

  // Only output is priced, so a reply chooses its cost by the tokens that it reports.
  const cost = { input: 0, output: USD_PER_TOKEN * 1e6, cacheRead: 0, cacheWrite: 0 }
  const scripted = {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    api: "openai-completions",
    apiKey: "none",
    models: ["main", "cheap"].map((id) => ({ id, cost, contextWindow: 1_000_000, ...traits })),
  }
  const model: Model = {
    script,
    requests: [],
    config: { providers: { scripted } },
    baseUrl: scripted.baseUrl,
    close: async () => {
      server.close().closeAllConnections()
      await once(server, "close")
      if (scriptErrors.length > 0) throw scriptErrors[0]
    },
  }
  return model
}
