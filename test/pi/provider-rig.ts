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
const KEY = `a.${btoa(JSON.stringify({ "https://api.openai.com/auth": { chatgpt_account_id: "test" } }))}.b`

export const events = (...all: Array<Record<string, unknown>>) =>
  all
    .map((data) => `${typeof data.type === "string" ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`)
    .join("")

/** Makes it the sandbox's default provider. Gives the list to which each request's body is added. */
export const serveProvider = async (sandbox: Sandbox, api: string, reply: () => HttpReply): Promise<Array<string>> => {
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
  sandbox.defer(async () => server.close().closeAllConnections())
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const mock = { api, baseUrl, apiKey: KEY, authHeader: true, models: [{ id: "big" }] }
  sandbox.write(join(sandbox.agentDir, "models.json"), JSON.stringify({ providers: { mock } }))
  sandbox.configure({ defaultProvider: "mock", defaultModel: "big", transport: "sse" })
  return requests
}
