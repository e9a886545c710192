// What Pi loads. It registers the tool and the commands at once, and leaves the work to a bundle that loads after.
import { existsSync } from "node:fs"
import { fileURLToPath } from "node:url"
import * as ai from "@earendil-works/pi-ai/compat"
import * as agent from "@earendil-works/pi-coding-agent"
import * as tui from "@earendil-works/pi-tui"
import type * as Bundle from "./bundle.ts"
import type { Card } from "./domain/View.ts"
import type { ToolRequest } from "./domain/wakeups/requests/Request.ts"
import {
  type Binding,
  CARD_ENTRY,
  type Opening,
  QUIET_ENTRY,
  RUN_DUE_FLAG,
  RUN_VARIABLE,
  runsDue,
  WAKEUP_MESSAGE,
  workerKind,
} from "./pi/protocol.ts"
import { drawCall, drawCard, drawResult, drawWakeup, inPlainWords } from "./pi/render.ts"
import type { CommandName } from "./services/Commands.ts"

// Every request pays for these words, so each must earn its place. docs/performance.md has the count.
const DESCRIPTION = `Prompt yourself later; never sleep or poll.
schedule: input <when> | <standalone prompt>. when: now, in 10m, 14:30, friday 9am (never next), jan 5 3pm, every 30m [from 9am], every weekday 9am, every other fri 9am, cron; local, or add IANA zone.
One shell wait may start at when: after awaits a long command or entry #N; if polls until exit 0; watch polls for new output. It fires once; to monitor, repeat it.
times: max runs. until: ends a repeat, kills a wait (else 24h). late: skip if this late (1h). background: out of chat, on model (provider/id). budget: max $/job.
change: edit index; +1h shifts, none clears. check: time, entries. done, cancel, pause [until], resume: by index`

const TEXT = { type: "string" } as const

// One flat object in plain JSON Schema: some providers reject a union at the top.
const PARAMETERS = {
  type: "object",
  required: ["action"],
  properties: {
    action: { type: "string", enum: ["schedule", "change", "check", "done", "cancel", "pause", "resume"] },
    input: TEXT,
    index: { type: "integer" },
    after: TEXT,
    if: TEXT,
    watch: TEXT,
    times: { type: "integer" },
    until: TEXT,
    late: TEXT,
    background: { type: "boolean" },
    model: TEXT,
    budget: { type: "number" },
  },
} as const satisfies {
  type: string
  required: unknown
  properties: Record<Exclude<keyof ToolRequest, "branch">, object>
}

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

/** The first Pi with `appendUsage`, without which a worker's cost cannot be counted. */
const OLDEST_PI = "1.8.0"

const isOlder = (version: string, than: string): boolean => {
  const [[major = 0, minor = 0] = [], [oldestMajor = 0, oldestMinor = 0] = []] = [version, than].map((one) =>
    one.split(".").map(Number),
  )
  return major === oldestMajor ? minor < oldestMinor : major < oldestMajor
}

const declineOldPi = (pi: agent.ExtensionAPI): void => {
  const text = `pi-rouse needs Pi ${OLDEST_PI} or later, and this is ${agent.VERSION}. Nothing runs until you update Pi.`
  pi.on("session_start", ({ reason }, ctx) => {
    if (reason !== "startup") return
    if (ctx.hasUI) return ctx.ui.notify(text, "error")
    process.stderr.write(`${text}\n`)
    if (pi.getFlag(RUN_DUE_FLAG)) process.exitCode = 1
  })
  // Pi would send a command that it does not know to the model.
  for (const name of Object.keys(COMMANDS))
    pi.registerCommand(name, { description: text, handler: async (_, ctx) => ctx.ui.notify(text, "error") })
}

export default async function rouse(pi: agent.ExtensionAPI): Promise<void> {
  // A worker is started with its host's flags, so it must know this one too.
  pi.registerFlag(RUN_DUE_FLAG, {
    type: "boolean",
    description: "With -p: run the background wake-ups that are due, and exit",
  })
  if (isOlder(agent.VERSION, OLDEST_PI)) return declineOldPi(pi)

  // A Pi that another Pi has started inherits this, and knows itself for a child because the pid is not its own.
  process.env.PI_ROUSE_PARENT ??= String(process.pid)

  const runAddress = process.env[RUN_VARIABLE]
  const isInRun = runAddress ? (await import("./pi/childOfRun.ts")).joinRun(pi, runAddress) : async () => false
  const quietCards = new Set<string>()
  let opening: Opening | undefined
  let loading: Promise<Binding> | undefined
  let startTimer: NodeJS.Timeout | undefined
  /** A subagent can call the tool with no `session_start`, and then its own context has to do. */
  const binding = (ctx: agent.ExtensionContext): Promise<Binding> =>
    (loading ??= bind(opening ?? { pi, ctx, quietCards, isInRun, reason: undefined }))
  /** For events. A failure to load is told once, at start, and must not fail the user's every edit. */
  const ifWorking = (ctx: agent.ExtensionContext): Promise<Binding | undefined> => binding(ctx).catch(() => undefined)

  pi.on("tool_call", async (event, ctx) =>
    GUARDED_TOOLS.includes(event.toolName) ? (await ifWorking(ctx))?.guard(event, ctx) : undefined,
  )

  // A worker has no wake-ups and no markers of its own, but its model must not get round the guard.
  if (workerKind()) return

  pi.on("session_start", async ({ reason }, ctx) => {
    if (opening) return
    opening = { pi, ctx, quietCards, isInRun, reason }
    for (const entry of ctx.sessionManager.getEntries())
      if (entry.type === "custom" && entry.customType === QUIET_ENTRY) quietCards.add(String(entry.data))
    loading = undefined
    if (runsDue(opening)) {
      const { unlessResting } = await import("./pi/resting.ts")
      return unlessResting(agent.getAgentDir(), async () => {
        const bound = await binding(ctx)
        // Pi starts its MCP servers once we return, unless it can shut down at once. So nothing is left for then.
        return bound.runDue().finally(() => {
          loading = undefined
          return bound.close("quit")
        })
      })
    }
    // Any other print run delivers nothing, so it loads the bundle only when a tool needs it.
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
    if (ctx.hasUI && source !== "extension") await (await ifWorking(ctx))?.typed(ctx)
  })

  pi.registerTool<typeof PARAMETERS, { readonly reply: string } | undefined>({
    name: "wakeup",
    label: "Wakeup",
    description: DESCRIPTION,
    parameters: PARAMETERS,
    // Otherwise some providers make every parameter required, with no way to say "none".
    constrainedSampling: { type: "json_schema", strict: "prefer" },
    // What the user allows, or the guard has checked, must not change under a call that runs beside this one.
    executionMode: "sequential",
    execute: async (id, request, signal, _, ctx) => {
      const { reply, text, isError } = await (await binding(ctx)).tool(id, request, signal, ctx)
      return { content: [{ type: "text", text }], details: { reply }, isError }
    },
    renderCall: (request, theme, context) => drawCall(request, context, theme),
    renderResult: ({ content: [first], details }, _, theme, context) =>
      drawResult(details?.reply ?? (first?.type === "text" ? first.text : ""), context, theme),
  })

  for (const [name, description] of Object.entries(COMMANDS) as Array<[CommandName, string]>) {
    pi.registerCommand(name, {
      description,
      handler: async (args, ctx) => (await binding(ctx)).command(name, args, ctx),
      getArgumentCompletions: async (typed) =>
        (opening && (await ifWorking(opening.ctx))?.complete(name, typed)) ?? null,
    })
  }

  pi.registerMarkdownTransformer(inPlainWords, { messageTypes: ["assistant"] })
  pi.registerMessageRenderer<Card>(
    WAKEUP_MESSAGE,
    ({ details }, options, theme) => details && drawWakeup(details, quietCards, options, theme),
  )
  pi.registerEntryRenderer<Card>(
    CARD_ENTRY,
    ({ data }, options, theme) => data && drawCard(data, "markdown", options, theme),
  )
}
