// Tells the user, once, of a line that they have just typed as a marker and that is none.
import * as Effect from "effect/Effect"
import { type Before, typedAttempts } from "../../domain/markers/Classify.ts"
import { parseMarkers } from "../../domain/markers/Marker.ts"
import { addedAttempts, type Attempted, attemptsIn } from "../../domain/markers/NearMiss.ts"
import { isRestless, type Unsettled } from "../../domain/markers/QuietTime.ts"
import { commandsDuring } from "../../domain/markers/ShellCall.ts"
import { firstFew } from "../../domain/Text.ts"
import { Git } from "../../services/Git.ts"
import { Ui } from "../../services/Ui.ts"
import { Earlier } from "./earlier.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"
import { SharedState } from "./shared.ts"
import type { Source } from "./sources.ts"

const TOLD_AT_ONCE = 3

/** A watched file whose save has just been recorded, and the text that was kept of it until then. */
export interface Examined {
  readonly file: string
  readonly source: Source
  readonly kept: Before | undefined
}

export const makeNearMisses = Effect.gen(function* () {
  const git = yield* Git
  const ui = yield* Ui
  const earlier = yield* Earlier
  const panel = yield* Panel
  const project = yield* Project
  const shared = yield* SharedState
  const { root } = project
  /** An editor's undo can bring one back. */
  const told = new Set<string>()
  const keyOf = (file: string, { attempt }: Attempted): string => `${file}\n${attempt.source}`

  const typedIn = Effect.fnUntraced(function* ({ file, source, kept }: Examined, saved: Unsettled) {
    const { markers: prefixes } = yield* project.settings
    const addedTo = (before: Before | undefined): Array<Attempted> => {
      const old = before?._tag === "Text" ? parseMarkers(file, before.text, prefixes).misses : []
      return addedAttempts(old, source.misses).filter((miss) => !told.has(keyOf(file, miss)))
    }
    // Most saves add none, and git is not asked about those.
    if (addedTo(kept).length === 0 || (yield* shared.innerWatcher(root, file))) return []
    const provenance = yield* earlier.provenance(file)
    const before = kept ?? earlier.fromGit(file, provenance)
    const added = addedTo(before)
    const maybeCopied = before._tag === "Text" ? [] : added.map(({ attempt }) => attempt.source)
    const writers = {
      file,
      writtenByAgent: yield* shared.writtenLines(root, file),
      copiedFromGit: yield* git.trackedLines(root, maybeCopied),
    }
    const saving = { fromMs: source.modifiedMs - (saved.lastSaveMs - saved.firstSaveMs), untilMs: source.modifiedMs }
    return typedAttempts(added, writers, provenance, commandsDuring(yield* shared.shellCalls(root), [saving]))
  })

  const tell = Effect.fnUntraced(function* (files: ReadonlyArray<Examined>, unsettled: ReadonlyMap<string, Unsettled>) {
    const lines: Array<string> = []
    for (const examined of files) {
      const { file, source } = examined
      const saved = unsettled.get(file)
      if (!saved || isRestless(saved) || attemptsIn(source.misses).length === 0) continue
      const typed = yield* Effect.catch(typedIn(examined, saved), ({ message }) =>
        Effect.as(panel.report(`Cannot tell who wrote the near misses in ${file}: ${message}`), []),
      )
      for (const miss of typed) {
        told.add(keyOf(file, miss))
        lines.push(`${file}:${miss.line} is not a marker: ${miss.reason}. ${miss.attempt.advice}`)
      }
    }
    if (lines.length > 0) yield* ui.notify(firstFew(lines, TOLD_AT_ONCE).join("\n"), "warning")
  })

  return { tell }
})
