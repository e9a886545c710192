// What the tool and `/wakeup` can be asked, and which of that a run may ask.
import type { OptionValues } from "../../plan/Options.ts"
import type { ReviewVerb } from "../../View.ts"
import type { BulkVerb } from "./Edits.ts"

/** The parameters of the `wakeup` tool. */
export interface ToolRequest extends OptionValues {
  readonly action: "schedule" | "change" | "check" | "done" | "cancel" | "pause" | "resume"
  readonly input?: string | undefined
  readonly index?: number | undefined
}

/** What takes an option off, where its value is a number. */
export const NO_NUMBER = -1

export type WakeupCommand =
  | ToolRequest
  | { readonly action: "agenda" }
  | { readonly action: "help" }
  | { readonly action: "lift" }
  | { readonly action: "continue" }
  | { readonly action: "edit" }
  | { readonly action: "clear" }
  | { readonly action: "timer"; readonly verb: "on" | "off" | undefined; readonly isSure: boolean }
  | { readonly action: "run"; readonly index: number }
  | { readonly action: "skip"; readonly index: number }
  | { readonly action: "diff"; readonly index: number }
  | { readonly action: "reply"; readonly index: number; readonly text: string }
  | {
      readonly action: "decide"
      readonly verb: ReviewVerb
      readonly indexes: ReadonlyArray<number>
      readonly name?: string | undefined
    }
  | { readonly action: "snooze"; readonly index: number; readonly when: string }
  | {
      readonly action: "each"
      readonly verb: BulkVerb
      readonly indexes: ReadonlyArray<number> | "all"
      readonly until?: string | undefined
    }
  | { readonly action: "list"; readonly of: "history" | "inbox"; readonly index: number | undefined }
  | { readonly action: "json"; readonly of: "check" | "history" | "inbox"; readonly index: number | undefined }
  | { readonly action: "preview"; readonly spanMs: number }

const LOOKS: ReadonlyArray<WakeupCommand["action"]> = ["agenda", "help", "json", "preview", "check", "list", "diff"]
const AS_THE_TOOL: ReadonlyArray<WakeupCommand["action"]> = ["schedule", "change", "done", "snooze"]

export const USERS_ONLY = "Only the user can do that, and this Pi was started by a run."

/** A Pi that a run has started may look, and do what the tool can. */
export const isOpenToRuns = (command: WakeupCommand): boolean => {
  if (command.action === "each") return command.verb !== "resume" && command.until === undefined
  if (command.action === "timer") return command.verb === undefined
  return LOOKS.includes(command.action) || AS_THE_TOOL.includes(command.action)
}
