// A mock on loopback that stands in for a provider, behind Pi's own adapter for it.
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { join } from "node:path"
import { buffer } from "node:stream/consumers"
import { zstdDecompressSync } from "node:zlib"
import type { Sandbox } from "../support/pi.ts"

export interface HttpReply {
  readonly status?: number
  readonly headers?: Record<string, string | number>
  /** A string is a stream of events. */
  readonly body: object | string
}

/** The Codex adapter reads an account out of its key. */
export const KEY = `a.${btoa(JSON.stringify({ "https://api.openai.com/auth": { chatgpt_account_id: "test" } }))}.b`

export const events = (...all: Array<Record<string, unknown>>) =>
  all
    .map((data) => `${typeof data.type === "string" ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`)
    .join("")

let lastId = 0

const codex = (item: object) =>
  events(
    { type: "response.output_item.added", output_index: 0, item },
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response: { status: "completed" } },
  )

const anthropic = (block: object, delta: object, stop: string) =>
  events(
    { type: "message_start", message: { id: "m", usage: {} } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: stop }, usage: {} },
    { type: "message_stop" },
  )

const gemini = (part: object) => events({ candidates: [{ content: { parts: [part] }, finishReason: "STOP" }] })

/** A text and a tool call, as each provider streams them. */
export const REPLIES = {
  "openai-codex-responses": {
    text: (text: string) =>
      codex({ type: "message", id: `msg_${++lastId}`, role: "assistant", content: [{ type: "output_text", text }] }),
    call: (name: string, args: object) =>
      codex({
        type: "function_call",
        id: `fc_${++lastId}`,
        call_id: `c${lastId}`,
        name,
        arguments: JSON.stringify(args),
      }),
  },
  "anthropic-messages": {
    text: (text: string) => anthropic({ type: "text", text: "" }, { type: "text_delta", text }, "end_turn"),
    call: (name: string, args: object) =>
      anthropic(
        { type: "tool_use", id: `t${++lastId}`, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(args) },
        "tool_use",
      ),
  },
  "google-generative-ai": {
    text: (text: string) => gemini({ text }),
    call: (name: string, args: object) => gemini({ functionCall: { name, args } }),
  },
}

/** Each request's body is added to `requests`. */
export const startProvider = async (reply: () => HttpReply) => {
  const requests: Array<string> = []
  const server = createServer(async (request, response) => {
    const bytes = await buffer(request)
    requests.push(String(request.headers["content-encoding"] === "zstd" ? zstdDecompressSync(bytes) : bytes))
    const { status = 429, headers, body } = reply()
    const isStream = typeof body === "string"
    response.writeHead(status, { "content-type": isStream ? "text/event-stream" : "application/json", ...headers })
    response.end(isStream ? body : JSON.stringify(body))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  return { baseUrl, requests, close: async () => server.close().closeAllConnections() }
}

/** Makes it the sandbox's default provider. Gives the list to which each request's body is added. */
export const serveProvider = async (sandbox: Sandbox, api: string, reply: () => HttpReply): Promise<Array<string>> => {
  const { baseUrl, requests, close } = await startProvider(reply)
  sandbox.defer(close)
  const mock = { api, baseUrl, apiKey: KEY, authHeader: true, models: [{ id: "big" }] }
  sandbox.write(join(sandbox.agentDir, "models.json"), JSON.stringify({ providers: { mock } }))
  sandbox.configure({ defaultProvider: "mock", defaultModel: "big", transport: "sse" })
  return requests
}
