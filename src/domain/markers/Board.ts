// What is going on with a project's markers, and how the footer and the panel show it.
import { brief, type Line, plural, type Status, type Tone, toned } from "../View.ts"
import { emptyLedger, type Entry, type Ledger, placeOf, withStatus } from "./Ledger.ts"
import type { Marker } from "./Marker.ts"

export interface Board {
  readonly role:
    | { readonly _tag: "Off"; readonly reason: string }
    | { readonly _tag: "Starting" }
    | { readonly _tag: "Standby"; readonly pid: number }
    | { readonly _tag: "Watching" }
  readonly folders: number
  readonly polling: boolean
  readonly problems: ReadonlyArray<string>
  readonly ledger: Ledger
  /** The first new marker of a save whose quiet time has not ended. */
  readonly waiting: Marker | undefined
  /** In percent, while a scan runs. */
  readonly scanned: number | undefined
}

export const offBoard = (reason: string, problems: ReadonlyArray<string> = []): Board => ({
  role: { _tag: "Off", reason },
  folders: 0,
  polling: false,
  problems,
  ledger: emptyLedger,
  waiting: undefined,
  scanned: undefined,
})

const ROWS = 3

const TONES: Record<Entry["status"], Tone> = {
  running: "accent",
  queued: "muted",
  held: "warning",
  done: "success",
  failed: "error",
  cancelled: "muted",
  skipped: "dim",
}

const standby = (pid: number): string => `standby · pid ${pid}`

/** In brackets, because Pi puts only a space before the next item of the footer. */
export const footer = ({ role, folders, ledger, waiting, scanned, problems }: Board): Status | undefined => {
  if (role._tag === "Off" || role._tag === "Starting") return undefined
  if (role._tag === "Standby") return { text: `llmiterate [${standby(role.pid)}]`, tone: "dim" }
  const count = (status: Entry["status"]): string => {
    const { length } = withStatus(ledger, status)
    return length > 0 ? `${length} ${status}` : ""
  }
  const [running] = withStatus(ledger, "running")
  const parts = [
    running && `running ${placeOf(running).replace(/.*\//, "")}`,
    waiting && "waiting",
    scanned !== undefined && `scanning ${scanned}%`,
    count("failed"),
    count("queued"),
    count("held"),
    problems.length > 0 && plural(problems.length, "problem"),
  ].filter(Boolean)
  const tone = count("failed") ? "error" : running || waiting ? "accent" : parts.length > 0 ? "warning" : "dim"
  return { text: `llmiterate [${parts.join(" · ") || (folders > 0 ? "watching" : "starting")}]`, tone }
}

export const entryLine = (entry: Entry): Line => [
  toned(TONES[entry.status], `${entry.status} `),
  `${placeOf(entry)} `,
  toned("muted", brief(entry.text, 40)),
  toned("dim", entry.reason && ` · ${brief(entry.reason, 200)}`),
]

const some = (lines: ReadonlyArray<Line>, what: string): ReadonlyArray<Line> =>
  lines.length > ROWS + 1 ? [...lines.slice(0, ROWS), [toned("dim", `… ${lines.length - ROWS} more ${what}`)]] : lines

/** Short enough to stay above the editor: `run` lists every held marker. */
export const panel = (root: string, { role, folders, polling, problems, ledger }: Board): ReadonlyArray<Line> => {
  const watching = `${polling ? "polling" : "watching"} ${plural(folders, "folder")}`
  const doing =
    role._tag === "Watching" ? watching : role._tag === "Standby" ? standby(role.pid) : role._tag.toLowerCase()
  const open = (["running", "failed", "queued", "held"] as const).map((status) => ({
    status,
    entries: withStatus(ledger, status),
  }))
  const listed = new Set(open.flatMap(({ entries }) => entries))
  const recent = ledger.entries.filter((entry) => !listed.has(entry) && entry.status !== "held")
  return [
    [{ text: "llmiterate ", tone: "accent", bold: true }, doing, toned("dim", ` · ${root}`)],
    ...(role._tag === "Off" ? [[toned("muted", role.reason)]] : []),
    ...some(
      problems.map((problem) => [toned("warning", brief(problem, 300))]),
      "problems",
    ),
    ...open.flatMap(({ status, entries }) => some(entries.map(entryLine), status)),
    ...recent.slice(-ROWS).reverse().map(entryLine),
  ]
}
