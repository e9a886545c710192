// The tool's schema as Pi's own adapters send it, and the call that a model of each kind makes of it.
import { expect } from "vitest"
import { test } from "../support/fixture.ts"
import { REPLIES, serveProvider } from "./provider-rig.ts"
import { plan } from "./support.ts"

const CALL = { action: "schedule", input: "in 1h | New" }
const OPTIONS = ["index", "after", "if", "watch", "times", "until", "late", "background", "model"]
const NULLS = Object.fromEntries(OPTIONS.map((name) => [name, null]))
const BLANKS = { index: 0, after: "", if: "", watch: "", times: 1, until: "", late: "", background: false, model: "" }

test.for([
  ["openai-codex-responses", "nulls", { ...CALL, ...NULLS }],
  ["anthropic-messages", "only what it means", CALL],
  ["google-generative-ai", "blanks", { ...CALL, ...BLANKS }],
] as const)("through %s, a call with %s adds an entry", async ([api, , args], { sandbox }) => {
  const requests = await serveProvider(sandbox, api, () =>
    requests.length === 1 ? { status: 200, body: REPLIES[api].call("wakeup", args) } : { status: 400, body: {} },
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
