// Promise 6: a marker runs once, only if the user typed it, and its edits can be undone.
import { only, SECOND } from "../Trace.ts"
import { PROJECTS } from "../World.ts"
import { EXCUSES } from "./excuses.ts"
import { breach, type Rule, type Run } from "./Story.ts"
import { lasting } from "./versions.ts"

/** The quiet time, less its last part, in which a job may begin already. */
const QUIET_MS = 2.85 * SECOND

/** A marker may reach the model early, but the user may be typing still, so its edit must wait. */
export const editsWaitForQuiet: Rule = function* ({ trace }) {
  const versions = only(trace, "version")
  for (const { name } of only(trace, "marked")) {
    const saved = versions.find(({ text }) => text.includes(`after(${name})`))
    const edited = versions.find(({ text }) => text.includes(`did(${name})`))
    if (saved && edited && edited.upMs - saved.upMs < QUIET_MS)
      yield breach("marker early", edited, `${name} was carried out ${edited.upMs - saved.upMs} ms after its save`)
  }
}

export const markersRunOnce: Rule = function* ({ trace, runs }) {
  const markers = new Map(only(trace, "marked").map((marked) => [marked.name, marked]))
  const ran = new Map<string, Run>()
  const begunAgain = new Set<string>()
  for (const sent of runs.filter(({ kind }) => kind === "marker")) {
    const { name } = sent
    const first = ran.get(name)
    const wasHeld = first?.end?.outcome === "aborted" && (first.recorded?.ending ?? "held") === "held"
    const isRetry = sent.saysRetry && (wasHeld || first?.end?.outcome === "unavailable")
    // A head start that is dropped must have written nothing.
    const isWritten = ({ text }: { readonly text: string }): boolean => text.includes(`did(${name})`)
    const wasDropped =
      name.endsWith(".") && !begunAgain.has(name) && !only(trace.slice(0, sent.at), "version").some(isWritten)
    if (first && !isRetry && wasDropped) begunAgain.add(name)
    else if (first && !isRetry) yield breach("marker twice", sent, `${name} ran again`)
    ran.set(name, sent)
    const notes = Array.from(sent.text.matchAll(/^\S+:\d+:\n```\n(mark\d+\.?)$/gm), ([, note = ""]) => note)
    for (const marker of [name, ...notes].map((one) => markers.get(one))) {
      if (marker?.by === "user") continue
      const reportAt = only(trace, "reported").find((report) => report.name === marker?.name)?.at ?? Infinity
      const faults = only(trace.slice(marker?.at, reportAt), "fault")
      const wasRefused = marker?.by === "agent" && faults.some(({ pid }) => pid === marker.pid)
      const message = `${marker?.name} reached the model, and it came from the ${marker?.by}`
      yield breach("marker origin", sent, message, wasRefused && EXCUSES.unreported)
    }
  }

  // No job touches the line after somebody else's marker, so no undo may lose, double or move one.
  const linesIn = (text: string): string =>
    Array.from(text.matchAll(/^after\((mark\d+\.?)\)$/gm), ([, name = ""]) => name)
      .filter((name) => markers.get(name)?.by !== "worker")
      .join()
  for (const path of PROJECTS.map((project) => `${project}/main.ts`)) {
    let lines = ""
    for (const version of lasting(trace, path)) {
      const now = linesIn(version.text)
      if (version.pid !== undefined && now !== lines)
        yield breach("undo", version, `pid ${version.pid} changed lines of ${path} that no job had written`)
      lines = now
    }
  }

  for (const explained of only(trace, "explained")) {
    for (const [, name = ""] of explained.text.matchAll(/(?:^LLM|LLM!) (mark\d+\.?)$/gm)) {
      if (
        ran.get(name)?.wasTurnedAway === false ||
        new RegExp(`"${name}" (held|failed|cancelled)`).test(explained.reply)
      )
        continue
      yield breach("marker lost", explained, `${name} never ran, and is not held`)
    }
  }
  for (const probe of only(trace, "probed")) {
    if (!probe.done.includes(`did(${probe.name})`))
      yield breach("marker lost", probe, `${probe.name} was typed in the calm, and did not run`)
    else if (probe.undone !== probe.before) yield breach("undo", probe, `the job for ${probe.name} could not be undone`)
  }
}
