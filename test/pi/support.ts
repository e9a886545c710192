// Shorthands for tests of wake-ups in real Pi.
import { join } from "node:path"
import { call, type Reply, type Script } from "../support/model.ts"
import type { Sandbox } from "../support/pi.ts"
import type { Pi } from "../support/rpc.ts"

export const never = () => new Promise<never>(() => {})

/** A model that makes the tool call which the user types as JSON, such as `["wakeup", {…}]`, and leaves the rest to `other`. */
export const obeying =
  (other: Script = () => "OK"): Script =>
  (request) => {
    const { role, text } = request.last
    if (role === "tool") return "OK"
    return text.startsWith('["') ? call(...(JSON.parse(text) as [string, Record<string, unknown>])) : other(request)
  }

export const scheduleCall = (input: string, options = {}): Reply =>
  call("wakeup", { action: "schedule", input, ...options })

/** Has an `obeying` model call a tool, and gives the result. */
export const useTool = async (pi: Pi, name: string, args: object) => {
  await pi.prompt(JSON.stringify([name, args]))
  const { result, isError } = pi.eventsOf("tool_execution_end").at(-1)!
  return `${isError ? "ERROR " : ""}${result.content[0].text}`
}

/** The wake-ups that reached the model. */
export const wakeups = (sandbox: Sandbox) =>
  sandbox.model.requests.filter(({ last }) => last.text.startsWith("⏰ Wakeup!"))

/** The wake-ups that reached this Pi's chat. */
export const received = (pi: Pi) =>
  pi.eventsOf("message_end").flatMap(({ message }) => (message.role === "custom" ? [message.content as string] : []))

export const plan = (sandbox: Sandbox) => sandbox.read(sandbox.planPath)

export const isCleared = (sandbox: Sandbox) => plan(sandbox).endsWith("---\n\n---\n")

export const isOwner = (pi: Pi) => pi.statuses.get("wakeup")?.startsWith("wakeup") === true

export const records = (sandbox: Sandbox, type: string) =>
  sandbox
    .read(join(sandbox.agentDir, "wakeup-history.jsonl"))
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .filter((record) => record.type === type)

/** The conversation of the latest run, as history names it. */
export const lastConversation = (sandbox: Sandbox): string =>
  records(sandbox, "started").at(-1).sessionFile.replace("~", sandbox.home)

export const endings = (sandbox: Sandbox) => records(sandbox, "ended").map(({ ending }) => ending)

/** Installs a throwaway extension in every Pi of the sandbox. */
export const extend = (sandbox: Sandbox, body: string, name = "extra") =>
  sandbox.write(join(sandbox.agentDir, "extensions", `${name}.js`), `export default (pi) => {\n${body}\n}\n`)
