// The one extension in a marker's worker. It decides nothing: it puts every use of a file to the Pi that started it.
import { existsSync } from "node:fs"
import { readFile, stat } from "node:fs/promises"
import { resolve } from "node:path"
import {
  createEditToolDefinition,
  createWriteToolDefinition,
  type ExtensionAPI,
  type ExtensionContext,
} from "@earendil-works/pi-coding-agent"
import type { GUARD_TITLE, GuardReply, GuardRequest } from "../domain/Rpc.ts"

// Pi loads this file as it is, so it takes nothing but types from the rest of the package.
const TITLE: typeof GUARD_TITLE = "pi-rouse guard"
const SEARCHES = ["grep", "find", "ls"]
const NOTICE = /\n\n\[[^\n]*\]$/

/** Rejects when the host refuses, or does not answer. */
const ask = async (ctx: ExtensionContext | undefined, request: GuardRequest): Promise<ReadonlyArray<string>> => {
  const answer = await ctx?.ui.input(TITLE, JSON.stringify(request))
  const reply: GuardReply = answer === undefined ? { refused: "The guard has no host to ask." } : JSON.parse(answer)
  if ("refused" in reply) throw new Error(reply.refused)
  return reply.paths
}

/** The files that a line of results can be about. A name may itself hold `:1: `, so grep's lines can have several. */
const pathsIn = (tool: string, folder: string, line: string): Array<string> => {
  const ends = tool === "grep" ? Array.from(line.matchAll(/:\d+: |-\d+- /g), ({ index }) => index) : [line.length]
  return ends.map((end) => resolve(folder, line.slice(0, end))).filter((path) => existsSync(path))
}

/** Search tools see hidden files, and a glob overrides their ignore rules, so what they find is checked too. */
const screen = async (ctx: ExtensionContext, tool: string, searched: string, output: string): Promise<string> => {
  if (!(await stat(searched)).isDirectory()) return output
  const lines = output.replace(NOTICE, "").split("\n")
  const results = lines.map((line) => ({ line, paths: pathsIn(tool, searched, line) }))
  const hidden = await ask(ctx, { type: "hidden", paths: [...new Set(results.flatMap(({ paths }) => paths))] })
  const shown = results.filter(({ paths }) => paths.length > 0 && !paths.some((path) => hidden.includes(path)))
  if (shown.length === 0) return "Nothing found"
  return shown.map(({ line }) => line).join("\n") + (NOTICE.exec(output)?.[0] ?? "")
}

export default function guard(pi: ExtensionAPI): void {
  let session: ExtensionContext | undefined
  pi.on("session_start", (_event, ctx) => void (session = ctx))

  // A handler that throws blocks the call.
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (toolName !== "read" && !SEARCHES.includes(toolName)) return
    const args: Record<string, unknown> = input
    const path = resolve(ctx.cwd, typeof args.path === "string" ? args.path : ".")
    // The tool gets the very path that was approved, and so has no other spelling to try.
    args.path = (await ask(ctx, { type: "read", path }))[0]
  })

  pi.on("tool_result", async ({ toolName, input, content, isError }, ctx) => {
    if (isError || !SEARCHES.includes(toolName)) return undefined
    const output = content.map((part) => (part.type === "text" ? part.text : "")).join("")
    const text = await screen(ctx, toolName, String(input.path), output).catch(
      (error: unknown) => `The results could not be checked: ${String(error)}`,
    )
    return { content: [{ type: "text", text }], details: {} }
  })

  // Pi queues the edits of one file, so each write follows its own read.
  const bases = new Map<string, string>()
  const write = async (path: string, text: string, base?: string): Promise<void> => {
    await ask(session, { type: "write", path, text, base })
  }

  pi.registerTool(
    createEditToolDefinition(process.cwd(), {
      operations: {
        access: async (path) => {
          await ask(session, { type: "read", path })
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
  pi.registerTool(createWriteToolDefinition(process.cwd(), { operations: { mkdir: async () => {}, writeFile: write } }))
}
