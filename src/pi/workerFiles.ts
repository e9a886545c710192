// In a marker's worker: the tools that reach files, each of which asks the Pi that started it.
import { existsSync } from "node:fs"
import { readFile, stat } from "node:fs/promises"
import { resolve } from "node:path"
import {
  createEditToolDefinition,
  createWriteToolDefinition,
  type ExtensionAPI,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent"
import type { GuardQuestion } from "./protocol.ts"

const SEARCHES = ["grep", "find", "ls"]
const NOTICE = /\n\n\[[^\n]*\]$/

/** Rejects when the host refuses. */
export type Ask = (question: GuardQuestion) => Promise<ReadonlyArray<string>>

/** The files that a line of results may name. A file's name can itself hold `:1: `, so a line of grep's may have several. */
const pathsIn = (tool: string, folder: string, line: string): Array<string> => {
  const ends = tool === "grep" ? Array.from(line.matchAll(/:\d+: |-\d+- /g), ({ index }) => index) : [line.length]
  return ends.map((end) => resolve(folder, line.slice(0, end))).filter((path) => existsSync(path))
}

/** Search tools see hidden files, and a glob overrides their ignore rules, so what they find is checked too. */
const withoutHidden = async (ask: Ask, tool: string, searched: string, output: string): Promise<string> => {
  if (!(await stat(searched)).isDirectory()) return output
  const lines = output.replace(NOTICE, "").split("\n")
  const results = lines.map((line) => ({ line, paths: pathsIn(tool, searched, line) }))
  const hidden = await ask({ type: "hidden", paths: [...new Set(results.flatMap(({ paths }) => paths))] })
  const shown = results.filter(({ paths }) => paths.length > 0 && !paths.some((path) => hidden.includes(path)))
  if (shown.length === 0) return "Nothing found"
  return shown.map(({ line }) => line).join("\n") + (NOTICE.exec(output)?.[0] ?? "")
}

const guardReading = (pi: ExtensionAPI, ask: Ask): void => {
  // A handler that throws blocks the call.
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (toolName !== "read" && !SEARCHES.includes(toolName)) return
    const args: Record<string, unknown> = input
    const path = resolve(ctx.cwd, typeof args.path === "string" ? args.path : ".")
    // Give the tool the very path that was approved. Given a missing one, it would try other spellings of it.
    args.path = (await ask({ type: "read", path }))[0]
  })

  pi.on("tool_result", async ({ toolName, input, content, isError }) => {
    if (isError || !SEARCHES.includes(toolName)) return undefined
    const output = content.map((part) => (part.type === "text" ? part.text : "")).join("")
    const text = await withoutHidden(ask, toolName, String(input.path), output).catch(
      (error: unknown) => `The results could not be checked: ${String(error)}`,
    )
    return { content: [{ type: "text", text }], details: {} }
  })
}

const OPENING = "You are a coding assistant inside pi. Make the changes to one file in a single edit call. Be concise."

const DONE = {
  type: "string",
  description:
    "Only on the job's last change: what you did, in a sentence or two. It ends the job, unless a call fails.",
} as const

const doneIn = ({ done }: Readonly<Record<string, unknown>>): string => (typeof done === "string" ? done.trim() : "")

const TEXT = { type: "string" } as const
const ok = (text: string) => ({ content: [{ type: "text" as const, text }], details: undefined })

export const guardFiles = (pi: ExtensionAPI, ask: Ask, tellDone: (text: string) => void): void => {
  guardReading(pi, ask)
  // Pi's own opening is mostly about its manual, which the guard does not let a worker read. One of the user's stays.
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.customPrompt ||= OPENING
  })

  let done = ""
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return
    const calls = message.content.filter((part) => part.type === "toolCall")
    done = calls.map((call) => doneIn(call.arguments)).findLast(Boolean) ?? ""
    if (done) tellDone(done)
  })

  /** Pi ends the turn only if every call of a response says so. One that fails does not, so the model hears of it. */
  const register = <P extends { readonly properties: object }, D, S>(tool: ToolDefinition<P, D, S>): void =>
    pi.registerTool<P, D, S>({
      ...tool,
      parameters: { ...tool.parameters, properties: { ...tool.parameters.properties, done: DONE } },
      // A file may be edited and then renamed in one response.
      executionMode: "sequential",
      execute: async (...args) => ({ ...(await tool.execute(...args)), terminate: done !== "" }),
    })

  // Each write follows its own read.
  const bases = new Map<string, string>()
  const write = async (path: string, text: string, base?: string): Promise<void> => {
    await ask({ type: "write", path, text, base })
  }

  register(
    createEditToolDefinition(process.cwd(), {
      operations: {
        access: async (path) => {
          await ask({ type: "read", path })
        },
        readFile: async (path) => {
          const bytes = await readFile(path)
          bases.set(path, bytes.toString())
          return bytes
        },
        writeFile: (path, text) => write(path, text, bases.get(path)),
      },
    }),
  )
  // The host makes the folders, once it has approved the path.
  register(createWriteToolDefinition(process.cwd(), { operations: { mkdir: async () => {}, writeFile: write } }))

  register({
    name: "rename",
    label: "rename",
    description: "Rename or move one file, to a path that is free.",
    parameters: { type: "object", required: ["path", "to"], properties: { path: TEXT, to: TEXT } } as const,
    execute: async (_, { path, to }) => {
      await ask({ type: "move", path: resolve(path), to: resolve(to) })
      return ok(`Renamed ${path} to ${to}.`)
    },
  })
  register({
    name: "delete",
    label: "delete",
    description: "Delete one file.",
    parameters: { type: "object", required: ["path"], properties: { path: TEXT } } as const,
    execute: async (_, { path }) => {
      await ask({ type: "move", path: resolve(path) })
      return ok(`Deleted ${path}.`)
    },
  })
}
