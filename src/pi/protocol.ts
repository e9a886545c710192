// The names and messages that the bundle shares with the source that Pi loads unbundled: the entry, and a worker's guard.
import type {
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionContext,
  ExtensionToolContext,
  SessionShutdownEvent,
  SessionStartEvent,
  ToolCallEvent,
  ToolCallEventResult,
} from "@earendil-works/pi-coding-agent"
import type { AutocompleteItem } from "@earendil-works/pi-tui"
import type { PlannedCall } from "../domain/runs/Outcome.ts"
import type { ProviderReply } from "../domain/runs/ProviderError.ts"
import type { ToolRequest } from "../domain/wakeups/requests/Request.ts"
import type { CommandName } from "../services/Commands.ts"

/** How sessions name a card that the model never sees, and the message that is a wake-up. */
export const CARD_ENTRY = "rouse-card"
export const WAKEUP_MESSAGE = "wakeup"
/** An entry that names a run which was quiet. */
export const QUIET_ENTRY = "rouse-quiet"

/** The kind of the entry in which Pi notes what a refresh of the prompt cache has cost. */
export const REFRESH_USAGE = "cache_warm"

export const RUN_DUE_FLAG = "wakeup-run-due"

/** Tells what a run starts where to find that run. */
export const RUN_VARIABLE = "PI_ROUSE_RUN"

/** Marks a worker. Unlike an environment variable, a flag does not pass to the programs that the worker starts. */
export const WORKER_FLAG = "rouse-worker"
export const workerKind = (): string | undefined =>
  process.argv.find((arg) => arg.startsWith(`--${WORKER_FLAG}=`))?.split("=")[1]

/**
 * A worker's guard asks its host by setting a status with this name, and the host replies with a command of this name.
 * A dialog would do too, but other extensions take every dialog as a reason to alert the user.
 */
export const GUARD = "rouse-guard"

export type GuardQuestion =
  /** Sent once at the start, and not answered. */
  | { readonly type: "loaded" }
  /** Sent ahead of a failed response, and not answered. */
  | ({ readonly type: "failed" } & ProviderReply)
  /** Sent ahead of a call of such a tool, which the host may not have, and not answered. */
  | { readonly type: "readsOnly"; readonly tool: string }
  /** A marker's last change says what the job has done. It is not answered. */
  | { readonly type: "done"; readonly text: string }
  | { readonly type: "request" }
  | { readonly type: "refresh" }
  | { readonly type: "call"; readonly call: PlannedCall }
  | { readonly type: "called"; readonly callId: string }
  | FileQuestion
export type FileQuestion =
  | { readonly type: "read"; readonly path: string }
  | { readonly type: "hidden"; readonly paths: ReadonlyArray<string> }
  | { readonly type: "write"; readonly path: string; readonly text: string; readonly base?: string | undefined }
  | { readonly type: "move"; readonly path: string; readonly to?: string | undefined }
export interface GuardReply {
  /** Why not, if the answer is no. */
  readonly refused?: string
  readonly paths?: ReadonlyArray<string>
}

const KINDS: Readonly<Record<string, PlannedCall["kind"]>> = {
  read: "read",
  edit: "edit",
  write: "write",
  grep: "search",
  find: "search",
  ls: "search",
}
/** What other extensions' `edit` and `write` tools call the file. */
export const PATH_KEYS = ["path", "file_path", "filePath", "file"]

/** Any tool that we do not know may do what a command can. */
export const callOf = ({ toolCallId: id, toolName, input }: ToolCallEvent): PlannedCall => {
  const args: Readonly<Record<string, unknown>> = { ...input }
  const textAt = (keys: ReadonlyArray<string>): string | undefined =>
    keys.map((key) => args[key]).find((value) => typeof value === "string")
  return { id, kind: KINDS[toolName] ?? "command", path: textAt(PATH_KEYS), command: textAt(["command"]) }
}

/** A tool of Pi's that only wraps others, as `codemode` does, changes nothing itself. The calls that it makes are judged apart. */
export const readsOnly = (pi: ExtensionAPI, name: string): boolean => {
  const tool = pi.getAllTools().find((one) => one.name === name)
  const isWrapper = tool?.reachesTools !== undefined && tool.sourceInfo.source === "builtin"
  return isWrapper || tool?.annotations?.readOnlyHint === true
}

/** Pi's abort waits for every handler, so one that waits for an answer must give up when the turn is aborted. */
export const unlessAborted = async <A>(
  answer: Promise<A>,
  signal: AbortSignal | undefined,
  otherwise: A,
): Promise<A> => {
  const aborted = Promise.withResolvers<A>()
  const giveUp = (): void => aborted.resolve(otherwise)
  if (signal?.aborted) return otherwise
  signal?.addEventListener("abort", giveUp)
  return Promise.race([answer, aborted.promise]).finally(() => signal?.removeEventListener("abort", giveUp))
}

/** Makes Pi wait for `isAllowed` before each call of the model, a compaction too, and end the turn if it says no. */
export const gateRequests = (
  pi: ExtensionAPI,
  isAllowed: (signal: AbortSignal | undefined, ctx: ExtensionContext) => Promise<boolean>,
): void => {
  // Unlike `before_provider_request`, this event comes for every provider, also one that an extension supplies.
  pi.on("context", async (_, ctx) => {
    if (!(await isAllowed(ctx.signal, ctx))) ctx.abort()
  })
  pi.on("session_before_compact", async ({ reason, signal }, ctx) =>
    reason === "manual" || (await isAllowed(signal, ctx)) ? undefined : { cancel: true },
  )
}

/** Gives what the provider said to the latest request. Pi's failed message has only a text, and often not the reset. */
export const trackReplies = (pi: ExtensionAPI): (() => ProviderReply) => {
  let reply: ProviderReply = {}
  pi.on("turn_start", () => {
    reply = {}
  })
  pi.on("after_provider_response", ({ status, headers }) => {
    reply = status >= 400 ? { status, headers } : {}
  })
  pi.on("provider_stream_event", ({ data }) => {
    if (typeof data === "object" && data !== null && "error" in data && data.error)
      reply = { streamError: JSON.stringify(data.error) }
  })
  return () => reply
}

export interface Opening {
  readonly pi: ExtensionAPI
  readonly ctx: ExtensionContext
  /** The runs whose cards are drawn collapsed. */
  readonly quietCards: Set<string>
  /** Whether a run has started this Pi, and still lasts. */
  readonly isInRun: (ctx: ExtensionContext) => Promise<boolean>
  /** None if no session was started, as in some subagents. */
  readonly reason: SessionStartEvent["reason"] | undefined
}

/** Whether this is `pi -p --wakeup-run-due`. */
export const runsDue = ({ pi, ctx, reason }: Opening): boolean =>
  reason === "startup" && !ctx.hasUI && pi.getFlag(RUN_DUE_FLAG) === true

/** The product, bound to one load of the extension, which serves one session at most. */
export interface Binding {
  readonly close: (reason: SessionShutdownEvent["reason"]) => Promise<void>
  readonly typed: (ctx: ExtensionContext) => Promise<void>
  readonly guard: (event: ToolCallEvent, ctx: ExtensionContext) => Promise<ToolCallEventResult | undefined>
  /** `reply` is for the screen, and `text` for the model. */
  readonly tool: (
    id: string,
    request: ToolRequest,
    signal: AbortSignal | undefined,
    ctx: ExtensionToolContext,
  ) => Promise<{ readonly reply: string; readonly text: string; readonly isError?: boolean }>
  readonly command: (name: CommandName, args: string, ctx: ExtensionCommandContext) => Promise<void>
  readonly runDue: () => Promise<number>
  readonly complete: (name: CommandName, typed: string) => Promise<Array<AutocompleteItem>>
}
