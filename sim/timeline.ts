// A run in words, one event to a line, with each file's changes and the checker's findings in place.
import { HOME } from "../src/testing/index.ts"
import type { Finding } from "./check/Story.ts"
import type { Event, Trace } from "./Trace.ts"

const time = (ms: number): string => new Date(ms).toISOString().slice(8, 23)

const show = (key: string, value: unknown): unknown =>
  typeof value === "number" && key.endsWith("Ms") && value > 1e12 ? time(value) : value

const difference = (before: string, after: string): Array<string> => {
  const [old, now] = [before.split("\n"), after.split("\n")]
  // With the line above it, since many entries have the same fields.
  const lacking = (lines: Array<string>, others: Array<string>): Array<string> => {
    const keys = (all: Array<string>): Array<string> => {
      let owner = ""
      return all.map((line) => (line.startsWith(" ") ? owner : ((owner = /job\d+/.exec(line)?.[0] ?? ""), "")) + line)
    }
    const [own, theirs] = [keys(lines), new Set(keys(others))]
    return lines.filter((line, at) => line !== "" && !theirs.has(own[at] ?? ""))
  }
  return [...lacking(old, now).map((line) => `- ${line}`), ...lacking(now, old).map((line) => `+ ${line}`)]
}

export const timeline = (trace: Trace, findings: ReadonlyArray<Finding>): string => {
  const files = new Map<string, string>()
  const describe = (event: Event): Array<string> => {
    const { type, at: _at, wallMs, upMs: _upMs, ...facts } = event
    if (type === "locked") return []
    const hidden = type === "version" || type === "saved" ? { text: undefined } : {}
    const head = `${time(wallMs)} ${type} ${JSON.stringify({ ...facts, ...hidden }, show).replaceAll('"', "")}`
    if (event.type !== "version") return [head]
    // An editor empties the file for a moment as it saves.
    if (event.text === "") return [`${head} (empty)`]
    const changes = difference(files.get(event.path) ?? "", event.text)
    files.set(event.path, event.text)
    return [head, ...changes.map((line) => `      ${line}`)]
  }
  const verdicts = ({ at }: Event): Array<string> =>
    findings
      .filter((finding) => finding.at === at)
      .map(
        ({ rule, message, excuse }) =>
          `${excuse ? "EXCUSED" : "VIOLATION"} ${rule}: ${message}${excuse ? ` (${excuse})` : ""}`,
      )
  return trace
    .flatMap((event) => [...describe(event), ...verdicts(event)])
    .join("\n")
    .replaceAll(HOME, "~")
}
