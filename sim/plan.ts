// Reads a plan as its user would. It knows only the forms that the simulation writes, and none of the product's code.

export interface Line {
  /** The number in its `id` or, if it has none, in the list. */
  readonly index: number | undefined
  readonly status: string
  /** `NaN` while the time is still in words. */
  readonly slotMs: number
  /** Lines with the same action are told apart by a made-up `session`, which then is the name. */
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
    const [, number, status, when = "", action = "", first = ""] = HEAD.exec(line) ?? []
    if (status === undefined) continue
    const fields: Record<string, string> = {}
    let to = from + 1
    for (let field; (field = FIELD.exec(lines[to] ?? "")); to++) fields[field[1] ?? ""] = field[2] ?? ""
    const slotMs = when.endsWith("Z") ? Date.parse(when) : NaN
    const digits = fields["id"]?.split(".")[0] ?? number
    const index = digits === undefined ? undefined : Number(digits)
    const name = fields["session"]?.startsWith("job") ? fields["session"] : first
    entries.push({ index, status, slotMs, name, action, fields, from, to })
  }
  const header = /starts from (\d+)/.exec(text)?.[1]
  return { header: header === undefined ? header : Number(header), entries }
}

export const revisionOf = (line: Line): number => Number(line.fields["id"]?.split(".")[1] ?? 0)

/** The line that has this number in its id. */
export const lineAt = (plan: Plan | undefined, index: number): Line | undefined =>
  plan?.entries.find((line) => line.index === index && revisionOf(line) > 0)

export const isOpen = (line: Line | undefined): line is Line => line !== undefined && line.status !== "x"

/** The lines that are the user's alone, in the plan or in a source file. */
export const notesIn = (text: string): Array<string> => text.match(/^.*\bnote\d+.*$/gm) ?? []
