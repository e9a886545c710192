// A project with real git that a real Pi watches, and a model that carries markers out.
import { join } from "node:path"
import type { Card } from "../../src/domain/View.ts"
import { markerIn } from "../markers/prompt.ts"
import { call, type ModelRequest, type Reply, type Script } from "../support/model.ts"
import type { Sandbox } from "../support/pi.ts"
import type { Pi } from "../support/rpc.ts"

export const requestOf = ({ messages }: ModelRequest) => markerIn(messages[0]!.text)

/** Replaces `LLM a` with `did(a)`. */
export const replace = (request: ModelRequest): Reply => {
  const { file, text } = requestOf(request)
  const edit = { oldText: text.replace(/^/gm, "LLM "), newText: `did(${text.replaceAll("\n", "; ")})\n// checked` }
  return call("edit", { path: file, edits: [edit] })
}

export const obliging: Script = (request) => (request.last.role === "tool" ? "Done." : replace(request))

export const never = new Promise<never>(() => {})

export const cardsOf = async (pi: Pi): Promise<Array<Card>> => {
  const { entries } = await pi.send({ type: "get_entries" })
  return entries.flatMap((entry) => (entry.type === "custom" ? [entry.data as Card] : []))
}

export const cardNumber = (pi: Pi, number: number): Promise<Card> =>
  pi.waitFor(async () => (await cardsOf(pi))[number - 1])

export const panelOf = (pi: Pi): string => pi.widgets.get("llmiterate")?.join("\n") ?? ""

export const watching = async (pi: Pi): Promise<Pi> => {
  await pi.prompt("/llmiterate show")
  await pi.waitFor(() => /(watching|polling) [1-9]/.test(panelOf(pi)))
  return pi
}

export const markerProject = async (sandbox: Sandbox, files: Record<string, string> = {}, settings: object = {}) => {
  const root = sandbox.project("app", { "a.ts": "start()\n", ...files })
  sandbox.configure({ llmiterate: { include: ["**/*.ts"], debounceMs: 100, ...settings } })
  const git = (...args: Array<string>): Promise<string> => sandbox.exec(["git", ...args], { cwd: root })
  await git("init", "--initial-branch=main")
  await git("add", "--all")
  await git("commit", "--message=Start")
  return {
    root,
    git,
    save: (file: string, text: string): string => sandbox.write(join(root, file), text),
    read: (file: string): string => sandbox.read(join(root, file)),
    start: async (): Promise<Pi> => watching(await sandbox.start()),
    /** The text of each job that reached the model. */
    jobs: (): Array<string> =>
      sandbox.model.requests.filter(({ messages }) => messages.length === 1).map((request) => requestOf(request).text),
  }
}

export const workersOf = async (sandbox: Sandbox, pi: Pi): Promise<Array<number>> => {
  const { stdout } = await sandbox.run(["pgrep", "-P", String(pi.pid), "-f", "^pi|--mode rpc"])
  return stdout.split("\n").filter(Boolean).map(Number)
}

/** A zombie is dead too: a container may have nothing that reaps it. */
export const isAlive = async (sandbox: Sandbox, pid: number): Promise<boolean> =>
  /^\s*[^Z\s]/.test((await sandbox.run(["ps", "-o", "stat=", "-p", String(pid)])).stdout)
