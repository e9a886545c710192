// Models and tools as they really behave: empty last messages, a permission gate, and an MCP server behind `codemode`.
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
import { PI_DIR, type Sandbox } from "../support/pi.ts"
import { Repo, say, working } from "./repo-rig.ts"
import { endings, never, records } from "./support.ts"

const withPhone = (sandbox: Sandbox) => {
  sandbox.configure({ wakeup: { notifyCommand: "cat >> ~/events" } })
  return () =>
    sandbox
      .read("home/events")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line))
}

test.for(["", "--background"])("a report that comes with the last call is the answer %s", async (flag, { sandbox }) => {
  const events = withPhone(sandbox)
  sandbox.model.script = working({
    Look: [{ ...call("bash", { command: "true" }), text: "The disk is full." }, say("")],
  })
  const pi = await sandbox.start()
  await pi.prompt(`/wakeup ${flag} now | Look`)
  expect(await pi.waitFor(() => events()[0])).toMatchObject({ ending: "done", text: "The disk is full." })
})

test("a wake-up that waits at Pi's example permission gate calls the user", async ({ sandbox }) => {
  const events = withPhone(sandbox)
  sandbox.model.script = working({ Clean: ["rm -rf build"] })
  const pi = await sandbox.start({
    extensions: [join(PI_DIR, "examples/extensions/permission-gate.ts")],
    answer: never,
  })
  await pi.prompt("/wakeup now | Clean")
  const text = expect.stringContaining("rm -rf build")
  expect(await pi.waitFor(() => events()[0], 60_000)).toMatchObject({ type: "waiting", needsYou: true, text })
})

/** Speaks MCP over standard input and output. */
const SERVER = `
const tools = [["look", true], ["post", false]].map(([name, readOnlyHint]) =>
  ({ name, description: name, inputSchema: { type: "object" }, annotations: { readOnlyHint } }))
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line)
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "ci", version: "1" } },
    "tools/list": { tools },
    "tools/call": { content: [{ type: "text", text: "all green" }] },
  }[method]
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "No" } }) }))
})`

test("a poll of an MCP tool through codemode is quiet only if that tool just reads", async ({ sandbox }) => {
  const ci = { command: process.execPath, args: [sandbox.write("server.cjs", SERVER)] }
  sandbox.write(join(sandbox.agentDir, "mcp.json"), JSON.stringify({ mcpServers: { ci } }))
  const polling = (tool: string) => [
    call("codemode", { code: `text(await tools.mcp__ci__${tool}({}))` }),
    say("NO_REPLY"),
  ]
  sandbox.model.script = working({ look: polling("look"), post: polling("post") })
  const repo = await Repo.create(sandbox)
  for (const tool of ["look", "post"]) await repo.wakeup(`--background now | ${tool}`)
  await repo.runDue()
  expect(repo.results()).toEqual([expect.stringContaining("all green")])
  const pi = await sandbox.start()
  for (const tool of ["look", "post"]) await pi.prompt(`/wakeup --times 1 every 1m from now | ${tool}`)
  await pi.waitFor(() => endings(sandbox).length === 4)
  expect(records(sandbox, "ended").map(({ quiet = false }) => quiet)).toEqual([true, false, true, false])
})
