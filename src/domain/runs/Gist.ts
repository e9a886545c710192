// The one line of a Markdown answer that a list or a card shows.
import { brief } from "../Text.ts"

const MAX_LENGTH = 300

/** Its lines of prose: no heading, table, rule or code. */
const proseIn = (answer: string): Array<string> =>
  answer
    .replace(/^ *(```|~~~)[^]*?(^ *\1|(?![^]))/gm, "")
    .split("\n")
    .map((line) => line.replaceAll("**", "").trim())
    .filter((line) => /[\p{L}\p{N}]/u.test(line) && !/^(#+ |\||\[… \d+ )/.test(line))

/** Its first line of prose or, with none, its first line. */
export const firstLine = (answer = ""): string =>
  brief(proseIn(answer)[0] ?? answer.trimStart().split("\n", 1)[0]?.replace(/^#+ /, "") ?? "", MAX_LENGTH)

/** Its last line that asks something or, with none, its last line of prose. */
export const questionIn = (answer = ""): string => {
  const lines = proseIn(answer)
  const line = lines.findLast((one) => /[?？؟]/.test(one)) ?? lines.at(-1) ?? firstLine(answer)
  // A question comes at the end of its paragraph.
  return line.length > MAX_LENGTH ? `…${line.slice(1 - MAX_LENGTH).toWellFormed()}` : line
}
