// What is going on with a project's markers, and how the footer and the panel show it.
import type { Outage } from "../history/Outages.ts"
import type { Brake } from "../runs/Budget.ts"
import { outageFooter, outageName } from "../runs/Outage.ts"
import { brief, plural } from "../Text.ts"
import { type FooterItem, type Line, type Tone, toned } from "../View.ts"
import { emptyLedger, fileAndLine, type Ledger, type MarkerRecord, shownWith, withStatus } from "./Ledger.ts"
import type { Marker } from "./Marker.ts"

/** Only for showing: nothing acts on it. */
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
  /** What the running job is doing. */
  readonly activity: string | undefined
  /** What the queue waits for. */
  readonly brake: Brake | undefined
  readonly outage: Outage | undefined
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
  activity: undefined,
  brake: undefined,
  outage: undefined,
  scanned: undefined,
})

const ROWS = 3

const TONES: Record<MarkerRecord["status"], Tone> = {
  running: "accent",
  queued: "muted",
  noted: "muted",
  held: "warning",
  done: "success",
  failed: "error",
  cancelled: "muted",
  skipped: "dim",
}

const standby = (pid: number): string => `standby · pid ${pid}`

/** In brackets, because Pi puts only a space before the next item of the footer. */
export const markerFooter = (board: Board): FooterItem | undefined => {
  const { role, folders, ledger, waiting, brake, outage, scanned, problems } = board
  if (role._tag === "Off" || role._tag === "Starting") return undefined
  if (role._tag === "Standby") return { text: `llmiterate [${standby(role.pid)}]`, tone: "dim" }
  const count = (status: MarkerRecord["status"]): string => {
    const { length } = shownWith(ledger, status)
    return length > 0 ? `${length} ${status}` : ""
  }
  const [running] = withStatus(ledger, "running")
  const parts = [
    running && `running ${fileAndLine(running).replace(/.*\//, "")}`,
    waiting && "waiting",
    scanned !== undefined && `scanning ${scanned}%`,
    count("failed"),
    count("queued"),
    brake && `held: ${brake.limit}`,
    count("held"),
    count("noted"),
    problems.length > 0 && plural(problems.length, "problem"),
  ].filter(Boolean)
  const idleTone = parts.some((part) => part !== count("noted")) ? "warning" : "dim"
  const tone = count("failed") ? "error" : running || waiting ? "accent" : idleTone
  const text = `llmiterate [${parts.join(" · ") || (folders > 0 ? "watching" : "starting")}]`
  return outage ? outageFooter(text, outage) : { text, tone }
}

export const markerLine = (entry: MarkerRecord): Line => [
  toned(TONES[entry.status], `${entry.status} `),
  `${fileAndLine(entry)} `,
  toned("muted", brief(entry.text, 40)),
  toned("dim", entry.reason && ` · ${brief(entry.reason, 200)}`),
]

const firstRows = (lines: ReadonlyArray<Line>, what: string): ReadonlyArray<Line> =>
  lines.length > ROWS + 1 ? [...lines.slice(0, ROWS), [toned("dim", `… ${lines.length - ROWS} more ${what}`)]] : lines

/** Shows only a few markers of each kind, to fit above the editor. `/llmiterate run` lists them all. */
export const markerPanel = (
  root: string,
  { role, folders, polling, problems, ledger, activity, brake, outage }: Board,
): ReadonlyArray<Line> => {
  const watching = `${polling ? "polling" : "watching"} ${plural(folders, "folder")}`
  const doing =
    role._tag === "Watching" ? watching : role._tag === "Standby" ? standby(role.pid) : role._tag.toLowerCase()
  const open = (["running", "failed", "queued", "noted", "held"] as const).map((status) => ({
    status,
    entries: shownWith(ledger, status).map((entry) =>
      status === "running" ? { ...entry, reason: activity ?? "" } : entry,
    ),
  }))
  const listed = new Set(open.flatMap(({ entries }) => entries.map(({ id }) => id)))
  const recent = ledger.entries.filter(
    (entry) => !listed.has(entry.id) && entry.status !== "held" && entry.form !== "note",
  )
  return [
    [{ text: "llmiterate ", tone: "accent", bold: true }, doing, toned("dim", ` · ${root}`)],
    ...(role._tag === "Off" ? [[toned("muted", role.reason)]] : []),
    ...(brake ? [[toned("warning", `The queue is held: ${brake.reason}.`)]] : []),
    ...(outage ? [[toned("warning", `The queue waits: ${outageName(outage)} (${outage.last.cause})`)]] : []),
    ...firstRows(
      problems.map((problem) => [toned("warning", brief(problem, 300))]),
      "problems",
    ),
    ...open.flatMap(({ status, entries }) => firstRows(entries.map(markerLine), status)),
    ...recent.slice(-ROWS).reverse().map(markerLine),
  ]
}
