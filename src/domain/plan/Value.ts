// Helpers for reading the value of a field.
import * as Result from "effect/Result"
import { brief } from "../Text.ts"

/** Takes off one pair of quotes, if it is around the whole text. */
export const unquoted = (text: string): string => text.replace(/^(["'])((?:(?!\1).)*)\1$/s, "$2")

/** `expected` completes "It must be …". */
export const matching = (text: string, pattern: RegExp, expected: string): Result.Result<string, string> =>
  pattern.test(text) ? Result.succeed(text) : Result.fail(`It must be ${expected}, not "${brief(text, 40)}".`)
