// The tour where there is no terminal: it types each line itself, and prints what Pi says.
import { textOf } from "../../test/support/model.ts"
import type { Sandbox, StartOptions } from "../../test/support/pi.ts"
import type { PiEvent } from "../../test/support/rpc.ts"
import { TYPED } from "./project.ts"

const WHO_COLUMNS = 10
const SPEAKERS: Record<string, string> = { assistant: "model", toolResult: "", custom: "pi-rouse" }

/** What the guide must show first, and what is typed then. With no terminal, the inbox has no keys. */
const WALK = [
  { shown: TYPED.inbox, lines: [TYPED.inbox, "/wakeup diff 0", TYPED.keep] },
  { shown: TYPED.build, lines: [TYPED.build] },
  { shown: TYPED.marker, lines: [TYPED.marker] },
  { shown: "That was the tour", lines: [] },
]

function print(who: string, text: string): void {
  if (text) console.log(who.padEnd(WHO_COLUMNS) + text.replaceAll("\n", `\n${" ".repeat(WHO_COLUMNS)}`))
}

function printEvent(event: PiEvent): void {
  if (event.type === "tool_execution_start") print(event.toolName, JSON.stringify(event.args))
  if (event.type === "message_end" && "content" in event.message) {
    const who = SPEAKERS[event.message.role]
    if (who !== undefined) print(who, textOf(event.message.content))
  }
  if (event.type !== "extension_ui_request") return
  if (event.method === "notify") print("pi-rouse", event.message)
  if (event.method === "setWidget" && event.widgetKey === "tour") console.log(`\n${event.widgetLines?.join("\n")}\n`)
}

export async function printTour(sandbox: Sandbox, options: StartOptions): Promise<void> {
  console.log("There is no terminal, so the tour does the typing.")
  const pi = await sandbox.start(options)
  const printNews = (): void => pi.events.splice(0).forEach(printEvent)
  await pi.waitFor(() => pi.notices.length > 0)
  for (const { shown, lines } of WALK) {
    await pi.waitFor(() => {
      printNews()
      return pi.widgets.get("tour")?.join().includes(shown)
    })
    for (const line of lines) {
      printNews()
      print("you", line)
      if (line.startsWith("!")) await pi.send({ type: "bash", command: line.slice(1) })
      else await pi.send({ type: "prompt", message: line })
    }
  }
}
