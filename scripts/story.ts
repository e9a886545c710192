// The offline model and the scratch project that the demo and the README's picture share.
import { join } from "node:path"
import { call, type ModelRequest, type Reply } from "../test/support/model.ts"
import { Sandbox } from "../test/support/pi.ts"

export const OPENING = "Check the build in five seconds"

const FILE = "src/greet.ts"
const MARKER = "  LLM refuse an empty name\n"
const EDIT = `  if (name === "") throw new Error("A name is needed")\n`
const source = (line: string): string =>
  `export function greet(name: string) {\n${line}  return \`Hello, \${name}!\`\n}\n`

const reply = ({ last, messages }: ModelRequest): string | Reply => {
  if (messages[0]?.text.includes(`marker at ${FILE}`)) {
    return last.role === "tool"
      ? "An empty name now throws."
      : call("edit", { path: FILE, edits: [{ oldText: MARKER, newText: EDIT }] })
  }
  if (last.role === "tool") return "I will look at it then."
  if (last.text === OPENING) return call("wakeup", { action: "schedule", input: "in 5s | Check the build" })
  if (last.text.startsWith("⏰ Wakeup! #0")) return "The build is green."
  return "This offline model knows only its script. Try /wakeup in 10s | stretch, /wakeup, or /llmiterate."
}

export async function createStory(): Promise<{ sandbox: Sandbox; saveMarker: () => string }> {
  const settings = { quietStartup: true, llmiterate: { include: ["src/**"], debounceMs: 1000 } }
  const sandbox = await Sandbox.create({
    script: reply,
    settings,
    zone: new Intl.DateTimeFormat().resolvedOptions().timeZone,
  })
  const project = sandbox.project("app", { [FILE]: source("") })
  const saveMarker = (): string => {
    sandbox.write(join(project, FILE), source(MARKER))
    return `${FILE} with the line: ${MARKER.trim()}`
  }
  return { sandbox, saveMarker }
}
