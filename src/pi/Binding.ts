// What the entry and the bundle say to each other.
import type {
  ExtensionAPI,
  ExtensionContext,
  ExtensionToolContext,
  SessionShutdownEvent,
  SessionStartEvent,
  ToolCallEvent,
  ToolCallEventResult,
} from "@earendil-works/pi-coding-agent"
import type { AutocompleteItem } from "@earendil-works/pi-tui"
import type { Request } from "../domain/wakeups/Request.ts"

export type CommandName = "wakeup" | "wakeup-start" | "wakeup-stop" | "llmiterate"

export interface Opening {
  readonly pi: ExtensionAPI
  readonly ctx: ExtensionContext
  /** None if no session was started, as in some subagents. */
  readonly reason: SessionStartEvent["reason"] | undefined
}

/** The product, bound to one load of the extension, which serves one session at most. */
export interface Binding {
  readonly close: (reason: SessionShutdownEvent["reason"]) => Promise<void>
  readonly typed: () => Promise<void>
  readonly guard: (event: ToolCallEvent, ctx: ExtensionContext) => Promise<ToolCallEventResult | undefined>
  /** Rejects with the message for the model. */
  readonly tool: (
    id: string,
    request: Request,
    signal: AbortSignal | undefined,
    ctx: ExtensionToolContext,
  ) => Promise<{ readonly reply: string; readonly text: string }>
  readonly command: (name: CommandName, args: string) => Promise<void>
  readonly complete: (name: CommandName, typed: string) => Promise<Array<AutocompleteItem>>
}
