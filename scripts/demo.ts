// `npm start`: real Pi with pi-rouse, in a scratch home, on an offline model. Without a terminal, it prints the run.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { textOf } from "../test/support/model.ts"
import type { PiEvent } from "../test/support/rpc.ts"
import { createStory, FIXED, OPENING } from "./story.ts"

const { sandbox, night, saveMarker } = await createStory()

async function inTerminal(): Promise<void> {
  const { script } = sandbox.model
  sandbox.model.script = (request) => {
    if (request.last.text.includes("Cannot find name")) saveMarker()
    return script(request)
  }
  const terminal = Object.entries(process.env).filter(([name]) => /TERM|^TMUX/.test(name))
  const [node, ...args] = sandbox.piCommand({ args: [OPENING] })
  const env = { ...Object.fromEntries(terminal), ...sandbox.env }
  await once(spawn(node!, args, { cwd: sandbox.project(), env, stdio: "inherit" }), "exit")
}

function describe(event: PiEvent): readonly [who: string, text: string | undefined] | undefined {
  if (event.type === "tool_execution_start") return [event.toolName, JSON.stringify(event.args)]
  if (event.type === "message_end" && "content" in event.message && event.message.role !== "system") {
    const who: Record<string, string> = { user: "you", assistant: "model", toolResult: "", custom: "pi-rouse" }
    return [who[event.message.role] ?? "", textOf(event.message.content)]
  }
  if (event.type !== "extension_ui_request") return undefined
  if (event.method === "setStatus") return ["footer", event.statusText]
  return event.method === "notify" ? ["card", event.message] : undefined
}

async function inPrint(): Promise<void> {
  console.log(`${night}In the morning:`)
  const pi = await sandbox.start()
  const startMs = Date.now()
  const print = (who: string, text: string, atMs: number): void => {
    const time = `${((atMs - startMs) / 1000).toFixed(1)}s`.padStart(5)
    console.log(`${time}  ${who.padEnd(9)}${text.replaceAll("\n", `\n${" ".repeat(16)}`)}`)
  }
  const printUntil = (isOver: () => boolean): Promise<unknown> =>
    pi.waitFor(() => {
      const hasEnded = isOver()
      for (const event of pi.events.splice(0)) {
        const [who, text] = describe(event) ?? [""]
        if (text) print(who, text, event.atMs)
      }
      return hasEnded
    })

  await printUntil(() => pi.notices.length > 0)
  await pi.send({ type: "prompt", message: OPENING })
  await printUntil(() => pi.events.some((event) => describe(event)?.[1] === FIXED))
  print("you save", saveMarker(), Date.now())
  await printUntil(() => pi.notices.some((notice) => notice.includes("throw new Error")))
}

try {
  await (process.stdin.isTTY && process.stdout.isTTY ? inTerminal() : inPrint())
} finally {
  await sandbox.dispose()
}
