// Takes a job's edits back out of the files, around whatever has changed in them since.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import { filesOf, inverted, type Version } from "../../domain/changes/ChangeSet.ts"
import { stateAfterUndo } from "../../domain/markers/Classify.ts"
import { asChangeSet, type FileEdit, isOverwritten } from "../../domain/markers/Edits.ts"
import { completes } from "../../domain/markers/Job.ts"
import {
  atPlace,
  fileAndLine,
  type MarkerRecord,
  unrecorded,
  withFindings,
  withState,
} from "../../domain/markers/Ledger.ts"
import { linesBrought } from "../../domain/markers/Marker.ts"
import { brief } from "../../domain/Text.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { makeJournal } from "./journal.ts"
import type { Project } from "./project.ts"

export type Undo = Effect.Success<ReturnType<typeof makeUndo>>

export const makeUndo = Effect.fnUntraced(function* (project: Project) {
  const changeSets = yield* ChangeSets
  const journal = yield* makeJournal(project)

  const textOf = (version: Version | undefined): Effect.Effect<string, PlatformError> =>
    Effect.map(changeSets.bytesOf(version), (bytes) => bytes?.toString() ?? "")

  /** Records the markers that a step has brought back, so that none runs. The user may have typed others meanwhile. */
  const holdReturned = Effect.fnUntraced(function* (file: string, from: string, to: string) {
    const returned = new Set(linesBrought(file, from, to, (yield* project.settings).markers))
    const { markers } = yield* project.track(file)
    yield* project.updateLedger((ledger) => {
      const back = unrecorded(ledger, file, markers).filter(({ source }) => source.some((line) => returned.has(line)))
      return withFindings(
        ledger,
        back.map((marker) => ({ file, marker, state: stateAfterUndo(ledger, file, marker) })),
      )
    })
  })

  /** An editor that never loaded an edit has taken it back already, by saving over it. */
  const notSavedOver = (edits: ReadonlyArray<FileEdit>, marker: MarkerRecord): Effect.Effect<Array<FileEdit>> =>
    Effect.filter(edits, (edit) =>
      Effect.map(
        project.read(edit.file),
        ({ text }) => text === undefined || text === edit.after || !isOverwritten(edit, text, marker),
      ),
    )

  /** All or nothing. Gives the files that it restored, or what was in the way. */
  const takeBack = Effect.fnUntraced(
    function* (edits: ReadonlyArray<FileEdit>) {
      const folder = yield* changeSets.open(project.root)
      const { steps, overlaps } = yield* changeSets.merge(project.root, inverted(asChangeSet(edits)))
      if (overlaps.length > 0) return { restored: [], obstacles: overlaps }
      const texts = yield* Effect.forEach(steps, ({ file, before, after }) =>
        Effect.all({ file: Effect.succeed(file), from: textOf(before), to: textOf(after) }),
      )
      yield* folder.land(steps)
      for (const { file, from, to } of texts) yield* holdReturned(file, from, to)
      return { restored: filesOf(steps).sort(), obstacles: [] }
    },
    Effect.catchTag("InTheWay", ({ message }) => Effect.succeed({ restored: [], obstacles: [message] })),
    Effect.scoped,
    Effect.uninterruptible,
  )

  /** Takes back each file of a running job that can be, and gives the edits that stay. */
  const rollBack = Effect.fnUntraced(function* (edits: ReadonlyArray<FileEdit>, marker: MarkerRecord) {
    const staying: Array<FileEdit> = []
    for (const own of Map.groupBy(edits, ({ file }) => file).values()) {
      const { obstacles } = yield* takeBack(yield* notSavedOver(own, marker))
      if (obstacles.length > 0) staying.push(...own)
    }
    return staying
  }, project.exclusive)

  /** Takes back the last job if it ran for the first part of this marker. Gives what to tell the user of that. */
  const takeBackHalfTyped = Effect.fnUntraced(function* (job: MarkerRecord) {
    const last = (yield* journal.jobs).at(-1)
    const marker = (yield* project.ledger).entries.find(({ id }) => id === last?.id)
    if (!last || !marker || !completes(job, marker, last.wroteMs, yield* Clock.currentTimeMillis)) return undefined
    const { obstacles } = yield* takeBack(yield* notSavedOver(yield* journal.editsOf(last), marker))
    const edits = `The edits for the unfinished "${brief(marker.text, 40)}"`
    if (obstacles.length > 0) return `${edits} stay, because of later changes to ${obstacles.join("; ")}.`
    return yield* Effect.as(journal.forget(last), `${edits} were taken back first.`)
  })

  /** Undoes the last job, or the last at `place`, and gives the answer for the user. */
  const undo = Effect.fnUntraced(function* (place: string) {
    const jobs = yield* journal.jobs
    const job = (place ? atPlace(jobs, place) : jobs).at(-1)
    if (jobs.length === 0) return "There is nothing to undo."
    if (!job)
      return `No job at ${brief(place)} can be undone. Try ${[...new Set(jobs.map(fileAndLine).reverse())].join(", ")}.`
    const { restored, obstacles } = yield* takeBack(yield* journal.editsOf(job))
    if (obstacles.length > 0)
      return `Nothing was undone: later changes overlap the job at ${fileAndLine(job)}, in ${obstacles.join("; ")}.`
    yield* journal.forget(job)
    const record = (yield* project.ledger).entries.find(({ id }) => id === job.id)
    if (record && !record.present)
      yield* project.updateLedger((ledger) => withState(ledger, [record], { status: record.status, reason: "undone" }))
    // An edit goes into the journal before it is made, so Pi may have died in between.
    return restored.length > 0
      ? `Undid the job at ${fileAndLine(job)}, in ${restored.join(", ")}.${record ? ` It was: ${brief(record.text, 60)}` : ""}`
      : `The edits of the job at ${fileAndLine(job)} had gone already.`
  }, project.exclusive)

  return { journal, rollBack, takeBackHalfTyped, undo }
})
