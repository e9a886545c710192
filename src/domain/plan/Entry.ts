// One wake-up: the lines that the plan stores for it, and how it moves from one slot to the next.
import * as Result from "effect/Result"
import { brief } from "../Text.ts"
import { formatDuration, iso, parseDuration, parseZone, SECOND_MS } from "../Time.ts"
import { codeSpan, inCodeSpan, isPlain, protectedLines } from "./Markdown.ts"
import type { Moment } from "./Moment.ts"
import { latestSlot, LOOKS_LIKE_CRON, nextSlot, type Rule } from "./Rule.ts"
import { isWaitKind, type Wait, WAIT_KINDS, type WaitKind } from "./Wait.ts"
import { isFixed, parseEvery, parseUntil, parseWhen } from "./When.ts"

const MAX_ACTION_BYTES = 16 * 1024

export interface Entry {
  readonly index: number
  readonly status: "pending" | "running" | "done"
  readonly slotMs: number
  readonly action: string
  readonly rule?: Rule | undefined
  readonly zone?: string | undefined
  readonly times?: number | undefined
  readonly untilMs?: number | undefined
  readonly lateMs?: number | undefined
  readonly wait?: Wait | undefined
  readonly background?: boolean | undefined
  readonly model?: string | undefined
  readonly project?: string | undefined
  readonly session?: string | undefined
  readonly paused?: string | undefined
  /** The run that has claimed it. The plan calls this field `runner`. */
  readonly runId?: string | undefined
  readonly retry?: { readonly tries: number; readonly atMs: number } | undefined
}

/** In the order in which they are written. */
export const FIELDS = [
  "every",
  "zone",
  "times",
  "until",
  "late",
  ...WAIT_KINDS,
  "background",
  "model",
  "project",
  "session",
  "paused",
  "runner",
  "retry",
] as const
export type Field = (typeof FIELDS)[number]
export type Fields = { readonly [F in Field]?: string | undefined }

export const isField = (name: string): name is Field => FIELDS.some((field) => field === name)

type Parsed<A> = Result.Result<A, string>

const unwrap = (text: string): string => text.replace(/^(["'])((?:(?!\1).)*)\1$/s, "$2")

const matching = (text: string, pattern: RegExp, expected: string): Parsed<string> =>
  pattern.test(text) ? Result.succeed(text) : Result.fail(`It must be ${expected}, not "${brief(text, 40)}".`)

const readWait =
  (kind: WaitKind) =>
  (text: string): Parsed<Partial<Entry>> =>
    Result.map(matching(text, /^[^\0\r\n]+$/, "a shell command on one line"), (command) => ({
      wait: { kind, command },
    }))

const READERS: { readonly [F in Field]: (text: string, moment: Moment) => Parsed<Partial<Entry>> } = {
  every: (text, moment) => Result.map(parseEvery(unwrap(text), moment.zone), (rule) => ({ rule })),
  zone: (text) => Result.map(parseZone(unwrap(text)), (zone) => ({ zone })),
  times: (text) =>
    Result.map(matching(text, /^0*[1-9]\d{0,8}$/, "a whole number from 1 up"), (n) => ({ times: Number(n) })),
  until: (text, moment) => Result.map(parseUntil(unwrap(text), moment), (untilMs) => ({ untilMs })),
  late: (text) => {
    const lateMs = text.length < 40 ? (parseDuration(unwrap(text)) ?? 0) : 0
    return lateMs >= SECOND_MS
      ? Result.succeed({ lateMs })
      : Result.fail(`It must be a length of time from 1s up, such as 30m, not "${brief(text, 40)}".`)
  },
  after: readWait("after"),
  if: readWait("if"),
  watch: readWait("watch"),
  background: (text) =>
    Result.map(matching(text, /^(yes|no|true|false)$/i, "yes or no"), (word) => ({ background: /^[yt]/i.test(word) })),
  model: (text) => Result.map(matching(unwrap(text), /^[^\s/]+\/\S+$/, "provider/id"), (model) => ({ model })),
  project: (text) =>
    Result.map(
      matching(unwrap(text), /^(~$|~?[/\\]|[a-z]:[/\\])/i, "a full path, or one that starts with ~/"),
      (path) => ({ project: path.replaceAll("&#10;", "\n").replaceAll("&#13;", "\r") }),
    ),
  session: (text) => Result.map(matching(text, /^\S+$/, "a session id"), (session) => ({ session })),
  paused: (text) => Result.succeed({ paused: /^(no|false)$/i.test(text) ? undefined : text || "by hand" }),
  runner: (text) => Result.succeed({ runId: text || undefined }),
  retry: (text) => {
    const [, tries, at = ""] = /^(\d{1,9}), next (\S+)$/.exec(text) ?? []
    const atMs = isFixed(at) ? Date.parse(at) : NaN
    return Number.isNaN(atMs)
      ? Result.fail("pi-rouse writes this field. Delete the line to start the tries afresh.")
      : Result.succeed({ retry: { tries: Number(tries), atMs } })
  },
}

const ZONE_FIRST = new Set<Field>(["zone", ...FIELDS])

export interface FieldFault {
  readonly field?: Field
  readonly cause: string
}

/** Reads fields from the plan, the tool or a command alike. The `zone` field says what local means for the others. */
export const readFields = (fields: Fields, local: Moment): Result.Result<Partial<Entry>, FieldFault> => {
  const [first, second] = WAIT_KINDS.filter((kind) => fields[kind] !== undefined)
  if (second) {
    const cause = `An entry can wait in only one way, and this has both "${first}" and "${second}". Keep one.`
    return Result.fail({ field: second, cause })
  }
  const values: Partial<Entry> = {}
  const moment = { nowMs: local.nowMs, zone: () => values.zone ?? local.zone() }
  for (const field of ZONE_FIRST) {
    const text = fields[field]
    if (text === undefined) continue
    // Backticks around a whole value are Markdown. Left in, they would make the shell run a command's output.
    const read = READERS[field]((inCodeSpan(text.trim()) ?? text).trim(), moment)
    if (Result.isFailure(read)) return Result.fail({ field, cause: `Bad "${field}": ${read.failure}` })
    Object.assign(values, read.success)
  }
  return Result.succeed(values)
}

/** Gives the entry a time. A repeat in `when` replaces its rule; a one-off only moves it. */
export const retimed = (entry: Entry, when: string, local: Moment): Parsed<Entry> =>
  Result.map(parseWhen(when, { nowMs: local.nowMs, zone: () => entry.zone ?? local.zone() }), ({ slotMs, rule }) => ({
    ...entry,
    slotMs,
    rule: rule ?? entry.rule,
  }))

/** Checks the rules that span several fields. */
export const checked = (entry: Entry): Result.Result<Entry, FieldFault> => {
  const bytes = Buffer.byteLength(entry.action)
  if (bytes === 0) return Result.fail({ cause: "The action after the | is empty." })
  if (bytes > MAX_ACTION_BYTES) {
    return Result.fail({
      cause: `The action has ${bytes} bytes, and the limit is 16 KB. Put it in a file, and name that.`,
    })
  }
  if (entry.model !== undefined && !entry.background) {
    return Result.fail({ field: "model", cause: `"model" needs "background": the chat keeps its own model.` })
  }
  if ((entry.times ?? 1) > 1 && !entry.rule) {
    return Result.fail({ field: "times", cause: `"times" needs a repeat, such as every 1h.` })
  }
  return Result.succeed(entry.rule?._tag === "Calendar" ? { ...entry, zone: entry.rule.zone } : entry)
}

const optional = <A>(value: A | undefined, print: (value: A) => string): string | undefined =>
  value === undefined ? undefined : print(value)

/** Each value is one line. */
export const printFields = (entry: Entry): Fields => ({
  every: entry.rule?.text,
  zone: entry.zone,
  times: optional(entry.times, String),
  until: optional(entry.untilMs, iso),
  late: optional(entry.lateMs, formatDuration),
  ...(entry.wait && { [entry.wait.kind]: entry.wait.command }),
  background: entry.background ? "yes" : undefined,
  model: entry.model,
  // A folder's name may hold a line end, or end in a space, and a field can do neither.
  project: optional(entry.project, (path) =>
    (/\s$/.test(path) ? `${path}/` : path).replaceAll("\n", "&#10;").replaceAll("\r", "&#13;"),
  ),
  session: entry.session,
  paused: optional(entry.paused, (reason) => brief(reason.replaceAll("\0", ""), 300)),
  runner: entry.runId,
  retry: optional(entry.retry, ({ tries, atMs }) => `${tries}, next ${iso(atMs)}`),
})

/** A value as the plan has it, which `readFields` gives back. Commands and cron are always code. */
export const storedValue = (name: Field, value: string): string =>
  isWaitKind(name) ||
  (name === "every" && LOOKS_LIKE_CRON.test(value)) ||
  !isPlain(value) ||
  inCodeSpan(value) !== undefined
    ? codeSpan(value)
    : value

/** Markdown counts a line as part of a list item only if it is indented as far as the item's text. */
export const indentFor = (index: number): string => " ".repeat(`${index}. `.length)

export const fieldLine = ({ index }: Entry, name: Field, value: string): string =>
  `${indentFor(index)}- ${name}: ${storedValue(name, value)}`

export const BOXES = { pending: "[ ]", running: "[~]", done: "[x]" } as const

export const headLine = (entry: Entry): string =>
  `${entry.index}. ${BOXES[entry.status]} ${iso(entry.slotMs)} | ${protectedLines(entry.action)[0]}`

/** Behind `> `, so that no text in an action can become a field or an entry. */
export const moreLines = (entry: Entry): ReadonlyArray<string> =>
  protectedLines(entry.action)
    .slice(1)
    .map((line) => indentFor(entry.index) + (line ? `> ${line}` : ">"))

/** The stored form, without line ends. */
export const printEntry = (entry: Entry): ReadonlyArray<string> => {
  const fields = printFields(entry)
  const fieldLines = FIELDS.flatMap((name) =>
    fields[name] === undefined ? [] : [fieldLine(entry, name, fields[name])],
  )
  return [headLine(entry), ...moreLines(entry), ...fieldLines]
}

export const released = (entry: Entry): Entry => ({ ...entry, status: "pending", runId: undefined })

export const closed = (entry: Entry): Entry => ({
  ...entry,
  status: "done",
  runId: undefined,
  retry: undefined,
  paused: undefined,
})

/** The entry once every slot up to `throughMs` is over, `runs` of which count against `times`. */
export const movedOn = (entry: Entry, throughMs: number, runs: number): Entry => {
  const slotMs = entry.rule ? nextSlot(entry.rule, entry.slotMs, throughMs) : Infinity
  const times = entry.times === undefined ? undefined : entry.times - runs
  return slotMs === Infinity || slotMs > (entry.untilMs ?? Infinity) || (times ?? 1) < 1
    ? closed(entry)
    : { ...released(entry), slotMs, times, retry: undefined }
}

/** The last slot that a run at `nowMs` stands for. It is later than the entry's own when slots were missed. */
export const coveredThrough = (entry: Entry, nowMs: number): number =>
  entry.rule ? latestSlot(entry.rule, entry.slotMs, Math.min(nowMs, entry.untilMs ?? Infinity)) : entry.slotMs

export const dueMs = (entry: Entry): number => Math.max(entry.slotMs, entry.retry?.atMs ?? -Infinity)

/** When it fires from `nowMs` on, if every run succeeds. The scheduler moves an entry by the same steps. */
export function* firings(entry: Entry, nowMs: number): Generator<number> {
  for (let next = entry; next.status !== "done";) {
    const atMs = Math.max(dueMs(next), nowMs)
    const isSkipped = expiry(next, atMs) !== undefined
    if (!isSkipped && next.status === "pending") yield atMs
    next = movedOn(next, coveredThrough(next, atMs), isSkipped ? 0 : 1)
  }
}

/** Whether it makes its check again and again until that lets it fire. A repeat makes one in each slot. */
export const polls = ({ wait, rule }: Pick<Entry, "wait" | "rule">): boolean =>
  wait !== undefined && wait.kind !== "after" && !rule

/** Why a run at `nowMs` would come too late, if it would. */
export const expiry = (entry: Entry, nowMs: number): string | undefined => {
  const isWaitLimit = polls(entry)
  // Times are kept to the second, so a run within that second is on time.
  if (entry.untilMs !== undefined && !isWaitLimit && nowMs >= entry.untilMs + SECOND_MS) {
    return `it could not run before ${iso(entry.untilMs)}`
  }
  if (entry.lateMs === undefined) return undefined
  const behindMs = nowMs - coveredThrough(entry, nowMs)
  return behindMs > entry.lateMs
    ? `it was ${formatDuration(behindMs, 2)} late, and its limit is ${formatDuration(entry.lateMs)}`
    : undefined
}
