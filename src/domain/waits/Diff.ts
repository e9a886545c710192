// The diff of a watch's output, as the model reads it.
import { NEW, type Origins } from "./Compare.ts"
import { GOES_ON, type Lines } from "./Lines.ts"

const CONTEXT = 3
/** Of a run of lines that are back, this many are shown. */
const BACK_SHOWN = 3

export const DIFF_KEY = `"+" is new, "-" has gone, and "=" had gone and is back`

export interface Row {
  readonly sign: "+" | "-" | "=" | " "
  readonly text: string
}

/** All lines of `after`, and those of `before` that have gone, each below the line that it followed. */
export const rowsOf = (before: Lines, after: Lines, origins: Origins, isBack: (at: number) => boolean): Array<Row> => {
  const isKept = new Uint8Array(before.length)
  for (const origin of origins) if (origin !== NEW) isKept[origin] = 1
  const rows: Array<Row> = []
  const addGone = (from: number): void => {
    for (let at = from; isKept[at] === 0; at++) rows.push({ sign: "-", text: before[at] ?? "" })
  }
  addGone(0)
  after.forEach((text, at) => {
    const origin = origins[at] ?? NEW
    if (origin === NEW) {
      rows.push({ sign: isBack(at) ? "=" : "+", text })
    } else {
      rows.push({ sign: " ", text })
      addGone(origin + 1)
    }
  })
  return rows
}

interface Run {
  readonly sign: Row["sign"]
  readonly texts: Array<string>
  /** Whether it begins within a long line. */
  readonly isWithin: boolean
}

const runsOf = (rows: ReadonlyArray<Row>): Array<Run> => {
  const runs: Array<Run> = []
  const isOpen = { before: false, after: false }
  for (const { sign, text } of rows) {
    const last = runs.at(-1)
    if (last?.sign === sign) last.texts.push(text)
    else runs.push({ sign, texts: [text], isWithin: sign === "-" ? isOpen.before : isOpen.after })
    if (sign !== "-") isOpen.after = text.endsWith(GOES_ON)
    if (sign === "-" || sign === " ") isOpen.before = text.endsWith(GOES_ON)
  }
  return runs
}

/** Parts of one line are joined again, with "…" where the line goes on. */
const shown = ({ sign, texts, isWithin }: Run, from: number, to: number): Array<string> => {
  const lines: Array<string> = []
  const startsWithin = from === 0 ? isWithin : texts[from - 1]?.endsWith(GOES_ON)
  let line = startsWithin ? "…" : ""
  texts.slice(from, to).forEach((text, at, all) => {
    const goesOn = text.endsWith(GOES_ON)
    line += goesOn ? text.slice(0, -1) : text
    if (goesOn && at < all.length - 1) return
    lines.push(`${sign} ${line}${goesOn ? "…" : ""}`)
    line = ""
  })
  return lines
}

export const diffText = (rows: ReadonlyArray<Row>): string =>
  runsOf(rows)
    .flatMap((run, at, runs) => {
      const { length } = run.texts
      if (run.sign === "=" && length > BACK_SHOWN)
        return [...shown(run, 0, BACK_SHOWN), `= [and ${length - BACK_SHOWN} more, none of them new]`]
      if (run.sign !== " ") return shown(run, 0, length)
      if (at === 0) return shown(run, Math.max(0, length - CONTEXT), length)
      if (at === runs.length - 1) return shown(run, 0, CONTEXT)
      if (length <= 2 * CONTEXT) return shown(run, 0, length)
      return [...shown(run, 0, CONTEXT), "  [...]", ...shown(run, length - CONTEXT, length)]
    })
    .join("\n")

/** The changed lines of a diff. Where room is short, what is there now comes before what has gone. */
export const changesForCard = (lines: Lines, room: number): Lines => {
  const isChange = (line: string | undefined): boolean => /^[-+=] /.test(line ?? "")
  // The line above an indented one often says whose it is.
  const isName = (at: number): boolean => /^[-+=] \s/.test(lines[at + 1] ?? "")
  const changes = lines.filter((line, at) => isChange(line) || isName(at))
  const present = changes.filter((line) => !line.startsWith("-"))
  return changes.length > room && present.some(isChange) ? present : changes
}
