// What the tour's model answers. It is all that is faked: its calls go to Pi's real tools.
import { markerIn } from "../../test/markers/prompt.ts"
import type { ModelRequest, Reply, ToolCall } from "../../test/support/model.ts"
import { APP, BUILD, GREET, NIGHT_TASK } from "./project.ts"

const OFF_SCRIPT = "I am only a script, and know just the tour's lines. The commands are real: try /wakeup help."
const SIGNATURE = "export function greet(name) {\n"
const GUARD = `  if (!name) throw new Error("A name is needed")\n`
const TEST = `import { throws } from "node:assert"\nimport { greet } from "../src/greet.js"\n\nthrows(() => greet(""))\n`
const GOODBYE = "export const goodbye = (name) => `Goodbye, ${name}!`"

/** The calls of one response, and the answer once they have worked. */
interface Play {
  readonly calls?: ReadonlyArray<ToolCall>
  readonly answer: string
}

const edit = (path: string, oldText: string, newText: string): ToolCall => ({
  name: "edit",
  args: { path, edits: [{ oldText, newText }] },
})

function forMarker(prompt: string): Play {
  const { file, text } = markerIn(prompt)
  const marker = prompt.match(/\/\/\s*LLM!.*/g)?.find((comment) => comment.includes(text))
  if (!marker || !/bye/i.test(text))
    return { answer: `I am only a script. The one marker that I know is "// LLM! add a goodbye".` }
  if (prompt.includes(GOODBYE)) return { calls: [edit(file, marker, "")], answer: "It has a goodbye already." }
  return { calls: [edit(file, marker, GOODBYE)], answer: "Added goodbye(name)." }
}

function forWakeup(prompt: string): Play {
  if (prompt.split("\n")[1] === NIGHT_TASK) {
    const write = { name: "write", args: { path: "test/greet.test.js", content: TEST } }
    return {
      calls: [edit(GREET, SIGNATURE, SIGNATURE + GUARD), write],
      answer: "An empty name now throws, and a test covers that.",
    }
  }
  if (prompt.includes("greet is not defined")) {
    const calls = [edit(APP, "console.log(", `import { greet } from "./greet.js"\nconsole.log(`)]
    return { calls, answer: "The build failed on a missing import, which I have added." }
  }
  return { answer: prompt.includes("Hello, world!") ? "The build passes." : OFF_SCRIPT }
}

function playFor(prompt: string): Play {
  if (prompt.startsWith("⏰")) return forWakeup(prompt)
  if (markerIn(prompt).file) return forMarker(prompt)
  if (!/build/i.test(prompt)) return { answer: OFF_SCRIPT }
  const args = { action: "schedule", input: "now | Fix whatever failed", after: BUILD }
  return { calls: [{ name: "wakeup", args }], answer: "The build is running. I will come back when it ends." }
}

export function script({ last, messages }: ModelRequest): string | Reply {
  const { calls, answer } = playFor(messages.findLast(({ role }) => role === "user")?.text ?? "")
  if (calls && last.role !== "tool") return { calls }
  const hasFailed = calls && !/^(Successfully|Scheduled|Already)/.test(last.text)
  return hasFailed ? "That did not work, and I am only a script, so I know no other way." : answer
}
