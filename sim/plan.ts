// Reads a plan as its user would. It knows only the forms that the simulation writes, and none of the product's code.

export interface Line {
  readonly index: number | undefined
  readonly status: string
  /** `NaN` while the time is still in words. */
  readonly slotMs: number
  readonly name: string
  readonly action: string
  readonly fields: Readonly<Record<string, string>>
  /** Its first line, and the one after its last. */
  readonly from: number
  readonly to: number
}

export interface Plan {
  readonly header: number | undefined
  readonly entries: ReadonlyArray<Line>
}

const HEAD = /^(?:(\d+)\.|-) \[(.)\] (.+?) \| ((job\d+).*)$/
const FIELD = /^\s+- (\w+): (.*)$/

export const readPlan = (text: string): Plan => {
  const lines = text.split("\n")
  const entries: Array<Line> = []
  for (const [from, line] of lines.entries()) {
    const [, index, status, when = "", action = "", name = ""] = HEAD.exec(line) ?? []
    if (status === undefined) continue
    const fields: Record<string, string> = {}
    let to = from + 1
    for (let field; (field = FIELD.exec(lines[to] ?? "")); to++) fields[field[1] ?? ""] = field[2] ?? ""
    const slotMs = when.endsWith("Z") ? Date.parse(when) : NaN
    entries.push({ index: index === undefined ? index : Number(index), status, slotMs, name, action, fields, from, to })
  }
  const header = /starts from (\d+)/.exec(text)?.[1]
  return { header: header === undefined ? header : Number(header), entries }
}

export const isOpen = (line: Line | undefined): line is Line => line !== undefined && line.status !== "x"

/** The lines that are the user's alone, in the plan or in a source file. */
export const notesIn = (text: string): Array<string> => text.match(/^.*\bnote\d+.*$/gm) ?? []
