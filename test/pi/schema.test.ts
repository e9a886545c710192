// The tool's schema as Pi's own adapters send it, and the call that a model of each kind makes of it.
import { expect } from "vitest"
import { test } from "../support/fixture.ts"
import { events, serveProvider } from "./provider-rig.ts"
import { plan } from "./support.ts"

const CALL = { action: "schedule", input: "in 1h | New" }
const OPTIONS = ["index", "if", "times", "until", "late", "background", "model"]
const NULLS = Object.fromEntries(OPTIONS.map((name) => [name, null]))
const BLANKS = { index: 0, if: "", times: 1, until: "", late: "", background: false, model: "" }

const codex = (args: object) => {
  const item = { type: "function_call", id: "fc_1", call_id: "c1", name: "wakeup", arguments: JSON.stringify(args) }
  return events(
    { type: "response.output_item.added", output_index: 0, item },
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response: { status: "completed" } },
  )
}

const anthropic = (args: object) =>
  events(
    { type: "message_start", message: { id: "m", usage: {} } },
    { type: "content_block_start", index: 0, content_block: { type: "tool_use", id: "t1", name: "wakeup", input: {} } },
    { type: "content_block_delta", index: 0, delta: { type: "input_json_delta", partial_json: JSON.stringify(args) } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: {} },
    { type: "message_stop" },
  )

const gemini = (args: object) =>
  events({ candidates: [{ content: { parts: [{ functionCall: { name: "wakeup", args } }] }, finishReason: "STOP" }] })

test.for([
  ["openai-codex-responses", "nulls", codex({ ...CALL, ...NULLS })],
  ["openai-codex-responses", "blanks", codex({ ...CALL, ...BLANKS })],
  ["anthropic-messages", "only what it means", anthropic(CALL)],
  ["google-generative-ai", "blanks", gemini({ ...CALL, ...BLANKS })],
] as const)("through %s, a call with %s adds an entry", async ([api, , body], { sandbox }) => {
  const requests = await serveProvider(sandbox, api, () =>
    requests.length === 1 ? { status: 200, body } : { status: 400, body: {} },
  )
  const pi = await sandbox.start()
  await pi.prompt("/wakeup every day 9:00 | Routine")
  await pi.prompt("Remind me")
  expect(plan(sandbox)).toMatch(/0\. .*\| Routine[^]*1\. .*\| New/)

  const { tools } = JSON.parse(requests[0]!)
  const tool = (tools[0].functionDeclarations ?? tools).find(({ name }: { name: string }) => name === "wakeup")
  const { required, properties } = tool.parameters ?? tool.input_schema ?? tool.parametersJsonSchema
  expect(properties.action.enum).toContain("change")
  // A model that must give every parameter can give null.
  for (const name of OPTIONS)
    expect(!required.includes(name) || JSON.stringify(properties[name]).includes(`"null"`), name).toBe(true)
  if (api === "openai-codex-responses") expect(tool.strict).toBe(true)
})
