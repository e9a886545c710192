// The offline model and the scratch projects that the demo and the README's picture share.
import { join } from "node:path"
import { call, type ModelRequest, type Reply } from "../test/support/model.ts"
import { Sandbox } from "../test/support/pi.ts"

export const OPENING = "Run the build, and fix whatever fails"
export const FIXED = "I added the missing import."

const FILE = "src/greet.ts"
const MARKER = "  // LLM! refuse an empty name\n"
const EDIT = `  if (name === "") throw new Error("A name is needed")\n`
const BUILD = `#!/bin/sh\nsleep 3\necho "src/app.ts: Cannot find name 'greet'"\nexit 1\n`
const source = (line: string): string =>
  `export function greet(name: string) {\n${line}  return \`Hello, \${name}!\`\n}\n`

const NIGHT = [
  ["api", "/wakeup --background every 1d from now | Update the dependencies"],
  ["site", "/wakeup --background now | Deploy to staging"],
] as const

const reply = ({ last, messages }: ModelRequest): string | Reply => {
  const prompt = messages.findLast(({ role }) => role === "user")?.text ?? ""
  /** One tool call, and then the answer. */
  const play = (first: Reply, answer: string): string | Reply => (last.role === "tool" ? answer : first)
  const edit = (path: string, oldText: string, newText: string): Reply =>
    call("edit", { path, edits: [{ oldText, newText }] })
  if (prompt.includes("Update the dependencies"))
    return play(edit("package.json", "4.2.1", "4.2.2"), "Updated effect to 4.2.2. The tests pass.")
  if (prompt.includes("Deploy to staging")) return "The staging key has expired. Which one should I use?\nNEEDS_YOU"
  if (prompt.includes(`${FILE}:`)) return play(edit(FILE, MARKER, EDIT), "An empty name now throws.")
  if (prompt === OPENING)
    return play(
      call("wakeup", { action: "schedule", input: "now | Fix whatever failed", after: "sh build.sh" }),
      "I will come back when it ends.",
    )
  if (prompt.includes("Cannot find name")) return FIXED
  return "This offline model knows only its script. Try /wakeup inbox, /wakeup in 10s | stretch, or /llmiterate."
}

export interface Story {
  readonly sandbox: Sandbox
  /** What was typed in the evening and what cron ran in the night, with their output. */
  readonly night: string
  readonly saveMarker: () => string
}

/** Plays the night, in which no Pi is open. */
export async function createStory(): Promise<Story> {
  const settings = { quietStartup: true, llmiterate: { include: ["src/**"], debounceMs: 1000 } }
  const sandbox = await Sandbox.create({
    script: reply,
    settings,
    zone: new Intl.DateTimeFormat().resolvedOptions().timeZone,
  })
  const project = sandbox.project("app", { [FILE]: source(""), "build.sh": BUILD })
  sandbox.project("api", { "package.json": `{ "dependencies": { "effect": "4.2.1" } }\n` })
  let night = ""
  for (const [name, arg] of [...NIGHT, ["app", "--wakeup-run-due"]]) {
    const output = await sandbox.exec(sandbox.piCommand({ args: ["-p", arg!] }), { cwd: sandbox.project(name) })
    night += `~/${name} $ pi -p ${arg!.startsWith("/") ? `"${arg}"` : arg}\n${output}\n`
  }
  const saveMarker = (): string => {
    sandbox.write(join(project, FILE), source(MARKER))
    return `${FILE} with the line: ${MARKER.trim()}`
  }
  return { sandbox, night, saveMarker }
}
