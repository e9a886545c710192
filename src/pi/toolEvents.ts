// Turns Pi's news of tool calls into events of a turn. The end of a call has only its id, so its start is kept.
import * as Predicate from "effect/Predicate"
import { toolActs, type ToolUse, type TurnEvent } from "../domain/runs/Outcome.ts"

type ToolNews = { readonly toolCallId: string } & (
  | { readonly type: "tool_execution_start"; readonly toolName: string; readonly args: unknown }
  | { readonly type: "tool_execution_end"; readonly isError: boolean; readonly result?: unknown }
)

const fieldOf = (value: unknown, name: string): unknown =>
  Predicate.hasProperty(value, name) ? value[name] : undefined
const textAt = (value: unknown, name: string): string | undefined => {
  const field = fieldOf(value, name)
  return Predicate.isString(field) ? field : undefined
}

export const trackTools = (readsOnly: (tool: string) => boolean): ((news: ToolNews) => TurnEvent | undefined) => {
  const begun = new Map<string, ToolUse>()
  return (news) => {
    if (news.type === "tool_execution_start") {
      const { args, toolName: name } = news
      const acts = toolActs(name, fieldOf(args, "action")) && !readsOnly(name)
      const use = { name, path: textAt(args, "path"), command: textAt(args, "command"), acts, isDone: false }
      begun.set(news.toolCallId, use)
      return { _tag: "Tool", ...use }
    }
    const use = begun.get(news.toolCallId)
    begun.delete(news.toolCallId)
    return use && !news.isError
      ? { _tag: "Tool", ...use, isDone: true, diff: textAt(fieldOf(news.result, "details"), "diff") }
      : undefined
  }
}
