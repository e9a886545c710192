// What a running job is doing, in a few words.
import { brief } from "../Text.ts"
import type { ToolUse } from "./Outcome.ts"

const DOING: Readonly<Record<string, string>> = {
  read: "reading",
  edit: "editing",
  write: "writing",
  grep: "searching",
  find: "searching",
  ls: "listing",
}

export const THINKING = "thinking"

/** Paths in `root` are named from there. */
export const activityOf = ({ name, path, command, isDone }: ToolUse, root: string): string => {
  if (isDone) return THINKING
  if (command !== undefined) return `running ${brief(command, 100)}`
  return `${Object.hasOwn(DOING, name) ? DOING[name] : `using ${name}`} ${path?.replace(`${root}/`, "") ?? ""}`.trim()
}
