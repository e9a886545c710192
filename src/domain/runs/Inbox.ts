// The runs that the user has not seen: their list, their counts, and the card that greets the user with them.
import * as Arr from "effect/Array"
import { shortenHome } from "../Peer.ts"
import { brief, dollars, plural } from "../Text.ts"
import { type Card, type Line, row, type Sheet, type Span, toned } from "../View.ts"
import type { HistoryIndex, PastRun } from "./HistoryIndex.ts"
import { runKey } from "./HistoryRecord.ts"
import { firstLine, folderOf, notedRunRow, runLabel, type RunView } from "./PastRuns.ts"
import { changedFiles } from "./RunCard.ts"

const MAX_ROWS = 200
/** So that the top of the card, which has what needs the user, is in sight on a screen of 24 rows. */
const CARD_LINES = 12

const rank = ({ end }: PastRun): number => (end?.needsYou ? 0 : end?.ending === "done" ? 2 : 1)

/** What needs the user comes first, then what went wrong, and of each the newest. */
export const unseenRuns = ({ unseen }: HistoryIndex): Array<PastRun> =>
  [...unseen.values()].reverse().sort((a, b) => rank(a) - rank(b))

export const inboxCounts = ({ unseen }: HistoryIndex): { readonly needsYou: number; readonly others: number } => {
  let needsYou = 0
  for (const { end } of unseen.values()) if (end?.needsYou) needsYou++
  return { needsYou, others: unseen.size - needsYou }
}

export const inboxSheet = (history: HistoryIndex, view: RunView): Sheet => {
  const runs = unseenRuns(history)
  const rows = runs.slice(0, MAX_ROWS).map((run) => notedRunRow(run, view))
  const rest =
    runs.length === 0
      ? "Nothing new. /wakeup history has earlier runs."
      : runs.length > MAX_ROWS && `and ${runs.length - MAX_ROWS} more`
  return { title: `Inbox: ${runs.length} new`, filters: true, rows: rest ? [...rows, row(toned("muted", rest))] : rows }
}

/** The runs of one entry that went alike take one place, so that a busy repeat cannot hide the rest of the night. */
const linesOf = ([latest, ...earlier]: ReadonlyArray<PastRun>, view: RunView, isBrief: boolean): Array<Line> => {
  if (!latest) return []
  const runs = [latest, ...earlier]
  const folder = folderOf(latest)
  const facts = [
    folder && shortenHome(folder, view.home),
    dollars(runs.reduce((sum, { usd }) => sum + usd, 0)),
    earlier.length > 0 && plural(runs.length, "run"),
  ]
  const said = firstLine(latest.end?.detail)
  const files = [...new Set(runs.flatMap(({ end }) => end?.files ?? []))]
  const muted = (more: string | false | undefined): Span =>
    toned("muted", ["", ...[...facts, more].filter(Boolean)].join(" · "))
  // The line is cut at the terminal's edge, so what the run was comes first, and then what it said.
  if (isBrief && !latest.end?.needsYou) {
    const words = [brief(latest.end?.title ?? "", 30), brief(said, 60)].filter(Boolean).join(": ")
    return [[runLabel(latest, view), ` · ${words}`, muted(files.length > 0 && plural(files.length, "file"))]]
  }
  return [
    [runLabel(latest, view), muted(latest.end?.title)],
    ...(said ? [[`  ${said}`]] : []),
    ...changedFiles({ files }).map((text) => [toned("dim", `  ${text}`)]),
  ]
}

/** With the ids of the runs that it shows. */
export const awayCard = (
  history: HistoryIndex,
  view: RunView,
): { readonly card: Card; readonly runs: Array<string> } | undefined => {
  const all = unseenRuns(history)
  if (all.length === 0) return undefined
  const groups = [...Map.groupBy(all, (run) => `${rank(run)} ${run.end && runKey(run.end)}`).values()]
  const isBrief =
    groups.length > CARD_LINES || groups.flatMap((group) => linesOf(group, view, false)).length > CARD_LINES
  const lines: Array<Line> = []
  const shown = Arr.takeWhile(groups, (group) => {
    const own = linesOf(group, view, isBrief)
    return lines.length + own.length <= CARD_LINES && lines.push(...own) > 0
  })
  const runs = shown.flat().flatMap(({ end }) => end?.run ?? [])
  const rest = all.length > runs.length ? `, ${all.length - runs.length} not shown` : ""
  const total = `${plural(all.length, "run")}${rest} · ${dollars(all.reduce((sum, { usd }) => sum + usd, 0))}`
  const tone = all.some((run) => rank(run) < 2) ? "warning" : "accent"
  return { card: { title: "While you were away", tone, lines, facts: [`${total} · /wakeup inbox`] }, runs }
}
