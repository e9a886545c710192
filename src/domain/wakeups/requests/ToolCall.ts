// What a model means by a call of the tool. Some providers make it fill in every parameter, with whatever looks empty.
import * as Record from "effect/Record"
import * as Result from "effect/Result"
import { TOOL_OPTIONS } from "../../plan/Options.ts"
import { brief } from "../../Text.ts"
import { parseIndex } from "./Parse.ts"
import { NO_NUMBER, type ToolRequest } from "./Request.ts"
import { isNone } from "./Schedule.ts"

/** The options of each action that does not take them all. */
const TAKES: Readonly<Partial<Record<ToolRequest["action"], ReadonlyArray<string>>>> = {
  check: [],
  done: [],
  cancel: [],
  resume: [],
  pause: ["until"],
}

export interface ToolCall {
  readonly request: ToolRequest
  /** Names the parameters that were given, and that this action has no use for. */
  readonly note: string | undefined
}

const isBlank = (action: ToolRequest["action"], name: string, value: unknown): boolean => {
  if (value === undefined || value === null || value === false) return true
  if (typeof value === "string") return value.trim() === "" || (action !== "change" && isNone(value))
  if (name === "index") return Number(value) < (action === "schedule" ? 1 : 0)
  return value === 0 || (value === NO_NUMBER && action !== "change")
}

/** `isInRun` is for a wake-up's own turn, where `done` with an index of 0 means that wake-up. */
export const readToolCall = (call: ToolRequest, isInRun: boolean): Result.Result<ToolCall, string> => {
  const { action } = call
  const given = Record.filter<string, unknown>({ ...call }, (value, name) => !isBlank(action, name, value))
  const names = Object.keys(given).filter((name) => name !== "action")
  // Pi passes on keys that the schema lacks. Ignoring a misnamed `if` or `times` would schedule an endless repeat.
  const unknown = names.find(
    (name) => name !== "input" && name !== "index" && !TOOL_OPTIONS.some((option) => option === name),
  )
  if (unknown !== undefined) {
    return Result.fail(
      `There is no parameter "${brief(unknown, 40)}". There are action, input, index, ${TOOL_OPTIONS.join(", ")}.`,
    )
  }
  if (call.background === "here") return Result.fail("Only the user can let a job work in their checkout.")
  const request: ToolRequest = { ...given, action }
  if (action === "schedule" && request.index !== undefined) {
    return Result.fail(
      `"schedule" only adds, so leave index out. To change #${request.index}, use the action "change".`,
    )
  }

  const takes = TAKES[action]
  // Some models put the number in `input`.
  const named = takes && request.index === undefined ? parseIndex(request.input ?? "") : undefined
  const index = action === "done" && isInRun && request.index === 0 ? undefined : (request.index ?? named)
  const isUsed = (name: string): boolean =>
    !takes || name === "index" || takes.includes(name) || (name === "input" && named !== undefined)
  const unused = names.filter((name) => !isUsed(name))
  const note = unused.length > 0 ? `"${action}" has no use for: ${unused.join(", ")}.` : undefined
  return Result.succeed({ request: { ...request, index }, note })
}
