// Turns Pi's news of tool calls into events of a turn. The end of a call has only its id, so its start is kept.
import * as Predicate from "effect/Predicate"
import type { ToolUse, TurnEvent } from "../domain/runs/Outcome.ts"

type ToolNews = { readonly toolCallId: string } & (
  | { readonly type: "tool_execution_start"; readonly toolName: string; readonly args: unknown }
  | { readonly type: "tool_execution_end"; readonly isError: boolean }
)

export const trackTools = (): ((news: ToolNews) => TurnEvent | undefined) => {
  const begun = new Map<string, ToolUse>()
  return (news) => {
    if (news.type === "tool_execution_start") {
      const { args, toolName: name } = news
      const path = Predicate.hasProperty(args, "path") && Predicate.isString(args.path) ? args.path : undefined
      const use = { name, path, isDone: false }
      begun.set(news.toolCallId, use)
      return { _tag: "Tool", ...use }
    }
    const use = begun.get(news.toolCallId)
    begun.delete(news.toolCallId)
    return use && !news.isError ? { _tag: "Tool", ...use, isDone: true } : undefined
  }
}
