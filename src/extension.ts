// What Pi loads. It registers the tool and the commands at once, and leaves the work to a bundle that loads after.
import { existsSync } from "node:fs"
import { fileURLToPath } from "node:url"
import * as ai from "@earendil-works/pi-ai"
import * as agent from "@earendil-works/pi-coding-agent"
import * as tui from "@earendil-works/pi-tui"
import type * as Bundle from "./bundle.ts"
import type { Card } from "./domain/View.ts"
import { type Binding, CARD_ENTRY, type Opening, WAKEUP_MESSAGE, workerKind } from "./pi/protocol.ts"
import { drawCall, drawCard, drawResult } from "./pi/render.ts"
import type { CommandName } from "./services/Commands.ts"

const DESCRIPTION = `Prompt yourself later: at a time, again and again, or once a shell condition holds. Use it instead of sleeping or polling. Entries survive restarts and close by themselves once answered.
schedule: input is "<when> | <what to do then>", worded to stand alone.
when: now, in 10m, 14:30, tomorrow 9am, friday 17:00 (never "next"), jan 5 15:00, every 30m [from now], every weekday 9:00, every other friday 9:00, five-field cron. Local time, unless an IANA zone follows.
change: edits index; a when alone moves it, +1h or -1h shifts it, none clears an option.
check: the time and the open entries. done, cancel, pause (takes until), resume: act on index.`

const text = (description: string) => ({ type: "string", description }) as const

// One flat object in plain JSON Schema: some providers reject a union at the top.
const PARAMETERS = {
  type: "object",
  required: ["action"],
  properties: {
    action: { type: "string", enum: ["schedule", "change", "check", "done", "cancel", "pause", "resume"] },
    input: { type: "string" },
    index: { type: "integer" },
    if: text("Shell command. A one-off waits, at no cost, until it exits 0; a repeat runs only if it does"),
    times: { type: "integer", description: "Runs of a repeat" },
    until: text("When to stop repeating or waiting"),
    late: text("Skip a run later than this, e.g. 1h"),
    background: { type: "boolean", description: "Run in a separate Pi, out of the chat" },
    model: text("provider/id, for background"),
  },
} as const

const COMMANDS: Record<CommandName, string> = {
  wakeup: "See the agenda, or schedule: /wakeup in 10m | check the build",
  "wakeup-start": "Make this Pi the owner of wake-up delivery",
  "wakeup-stop": "Deliver no wake-ups in this Pi",
  llmiterate: "Run the requests that you save in files: /llmiterate watch src/**",
}

const GUARDED_TOOLS = ["edit", "write", "bash", "powershell"]

/** Pi waits for `session_start`, and should draw its first screen before the bundle loads. */
const START_DELAY_MS = 50

const bind = async (opening: Opening): Promise<Binding> => {
  const packageDir = fileURLToPath(new URL("..", import.meta.url))
  const bundle = new URL("../dist/bundle.js", import.meta.url)
  if (!existsSync(bundle)) await (await import("./pi/build.ts")).build(packageDir)
  const { load }: typeof Bundle = await import(bundle.href)
  return (await load()).open(opening, { agent, ai, tui }, packageDir)
}

export default function rouse(pi: agent.ExtensionAPI): void {
  // A Pi that another Pi has started inherits this, and knows itself for a child because the pid is not its own.
  process.env.PI_ROUSE_PARENT ??= String(process.pid)

  let opening: Opening | undefined
  let loading: Promise<Binding> | undefined
  let startTimer: NodeJS.Timeout | undefined
  /** A subagent can call the tool with no `session_start`, and then its own context has to do. */
  const binding = (ctx: agent.ExtensionContext): Promise<Binding> =>
    (loading ??= bind(opening ?? { pi, ctx, reason: undefined }))
  /** For events. A failure to load is told once, at start, and must not fail the user's every edit. */
  const ifWorking = (ctx: agent.ExtensionContext): Promise<Binding | undefined> => binding(ctx).catch(() => undefined)

  pi.on("tool_call", async (event, ctx) =>
    GUARDED_TOOLS.includes(event.toolName) ? (await ifWorking(ctx))?.guard(event, ctx) : undefined,
  )
  // A worker has no wake-ups and no markers of its own, but its model must not get round the guard.
  if (workerKind()) return

  pi.on("session_start", async ({ reason }, ctx) => {
    if (opening) return
    opening = { pi, ctx, reason }
    loading = undefined
    // A print run delivers nothing, so it loads the bundle only when a tool needs it.
    if (!ctx.hasUI) return
    const { ui } = ctx
    const start = (): Promise<unknown> => binding(ctx).catch((error: unknown) => ui.notify(String(error), "error"))
    if (reason === "startup") startTimer = setTimeout(start, START_DELAY_MS)
    else await start()
  })
  pi.on("session_shutdown", async ({ reason }, ctx) => {
    clearTimeout(startTimer)
    if (loading) await (await ifWorking(ctx))?.close(reason)
  })
  pi.on("input", async ({ source }, ctx) => {
    if (ctx.hasUI && source !== "extension") await (await ifWorking(ctx))?.typed()
  })

  pi.registerTool<typeof PARAMETERS, { readonly reply: string } | undefined>({
    name: "wakeup",
    label: "Wakeup",
    description: DESCRIPTION,
    promptSnippet: "Schedule a later prompt to yourself",
    parameters: PARAMETERS,
    // Otherwise some providers make every parameter required, with no way to say "none".
    constrainedSampling: { type: "json_schema", strict: "prefer" },
    // What the user allows, or the guard has checked, must not change under a call that runs beside this one.
    executionMode: "sequential",
    execute: async (id, request, signal, _, ctx) => {
      const { reply, text } = await (await binding(ctx)).tool(id, request, signal, ctx)
      return { content: [{ type: "text", text }], details: { reply } }
    },
    renderCall: (request, theme, context) => drawCall(request, context, theme),
    renderResult: ({ content: [first], details }, _, theme, context) =>
      drawResult(details?.reply ?? (first?.type === "text" ? first.text : ""), context, theme),
  })

  for (const [name, description] of Object.entries(COMMANDS) as Array<[CommandName, string]>) {
    pi.registerCommand(name, {
      description,
      handler: async (args, ctx) => (await binding(ctx)).command(name, args),
      getArgumentCompletions: async (typed) =>
        (opening && (await ifWorking(opening.ctx))?.complete(name, typed)) ?? null,
    })
  }

  pi.registerMessageRenderer<Card>(
    WAKEUP_MESSAGE,
    ({ details }, options, theme) => details && drawCard(details, "text", options, theme),
  )
  pi.registerEntryRenderer<Card>(
    CARD_ENTRY,
    ({ data }, options, theme) => data && drawCard(data, "markdown", options, theme),
  )
}
