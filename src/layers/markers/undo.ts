// Takes a job's edits back out of the files, around whatever has changed in them since.
import { isUtf8 } from "node:buffer"
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Result from "effect/Result"
import { stateAfterUndo } from "../../domain/markers/Classify.ts"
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
import { type FileEdit, isOverwritten, reverted } from "../../domain/markers/Revert.ts"
import { brief } from "../../domain/Text.ts"
import { orMissing, sameBytes } from "../Files.ts"
import { makeJournal } from "./journal.ts"
import type { Project } from "./project.ts"

/** A file's text now, and without a job's edits. `undefined` is no file. */
interface Step {
  readonly file: string
  readonly from: string | undefined
  readonly to: string | undefined
}

export type Undo = Effect.Success<ReturnType<typeof makeUndo>>

export const makeUndo = Effect.fnUntraced(function* (project: Project) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const journal = yield* makeJournal(project)

  /** For each file, the step or what is in its way. With a `marker`, a file that was saved over needs no step. */
  const plan = (
    edits: ReadonlyArray<FileEdit>,
    marker?: MarkerRecord,
  ): Effect.Effect<Array<Result.Result<Step, string>>, PlatformError> =>
    Effect.forEach(
      Map.groupBy(edits, ({ file }) => file),
      Effect.fnUntraced(function* ([file, own]) {
        const bytes = yield* orMissing(fs.readFile(join(project.root, file)))
        if (bytes && !isUtf8(bytes)) return Result.fail(`${file}, which is no longer UTF-8`)
        const from = bytes && Buffer.from(bytes).toString()
        const without = (now: string | undefined, edit: FileEdit): Result.Result<string | undefined, string> =>
          Result.orElse(reverted(edit, now), (lines) =>
            marker && now !== undefined && isOverwritten(edit, now, marker) ? Result.succeed(now) : Result.fail(lines),
          )
        const to = own.reduceRight<Result.Result<string | undefined, string>>(
          (text, edit) => Result.flatMap(text, (now) => without(now, edit)),
          Result.succeed(from),
        )
        return Result.map(to, (text) => ({ file, from, to: text }))
      }),
    )

  /** Gives `false`, and changes nothing, if the file has been saved since the step was planned. */
  const take = Effect.fnUntraced(function* ({ file, from, to }: Step) {
    if (from === to) return true
    const path = join(project.root, file)
    if (to !== undefined) return yield* project.replace(file, from, to)
    if (!sameBytes(yield* fs.readFile(path), Buffer.from(from ?? ""))) return false
    return yield* Effect.as(fs.remove(path), true)
  })

  /** Records the markers that a step has brought back, so that none runs. The user may have typed others meanwhile. */
  const holdReturned = Effect.fnUntraced(function* ({ file, from = "", to = "" }: Step) {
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

  /** All or nothing. Gives what was in the way. */
  const takeAll = Effect.fnUntraced(function* (planned: ReadonlyArray<Result.Result<Step, string>>) {
    const obstacles = Arr.getFailures(planned)
    if (obstacles.length > 0) return obstacles
    const taken: Array<Step> = []
    const putBack = Effect.forEach(taken, ({ file, from, to }) => take({ file, from: to, to: from }), { discard: true })
    for (const step of Arr.getSuccesses(planned)) {
      if (!(yield* Effect.tapError(take(step), () => putBack)))
        return yield* Effect.as(putBack, [`${step.file}, which was saved just now`])
      taken.push(step)
    }
    yield* Effect.forEach(taken, holdReturned, { discard: true })
    return []
  }, Effect.uninterruptible)

  /** Takes back each file of a running job that can be, and gives the edits that stay. */
  const rollBack = Effect.fnUntraced(function* (edits: ReadonlyArray<FileEdit>, marker: MarkerRecord) {
    const staying: Array<FileEdit> = []
    for (const own of Map.groupBy(edits, ({ file }) => file).values()) {
      if ((yield* takeAll(yield* plan(own, marker))).length > 0) staying.push(...own)
    }
    return staying
  }, project.exclusive)

  /** Takes back the last job if it ran for the first part of this marker. Gives what to tell the user of that. */
  const takeBackHalfTyped = Effect.fnUntraced(function* (job: MarkerRecord) {
    const last = (yield* journal.jobs).at(-1)
    const marker = (yield* project.ledger).entries.find(({ id }) => id === last?.id)
    if (!last || !marker || !completes(job, marker, last.wroteMs, yield* Clock.currentTimeMillis)) return undefined
    const obstacles = yield* takeAll(yield* plan(yield* journal.editsOf(last), marker))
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
    const planned = yield* plan(yield* journal.editsOf(job))
    const obstacles = yield* takeAll(planned)
    if (obstacles.length > 0)
      return `Nothing was undone: later changes overlap the job at ${fileAndLine(job)}, in ${obstacles.join("; ")}.`
    yield* journal.forget(job)
    const record = (yield* project.ledger).entries.find(({ id }) => id === job.id)
    if (record && !record.present)
      yield* project.updateLedger((ledger) => withState(ledger, [record], { status: record.status, reason: "undone" }))
    // An edit goes into the journal before it is made, so Pi may have died in between.
    const restored = Arr.getSuccesses(planned).flatMap(({ file, from, to }) => (from === to ? [] : [file]))
    return restored.length > 0
      ? `Undid the job at ${fileAndLine(job)}, in ${restored.join(", ")}.${record ? ` It was: ${brief(record.text, 60)}` : ""}`
      : `The edits of the job at ${fileAndLine(job)} had gone already.`
  }, project.exclusive)

  return { journal, rollBack, takeBackHalfTyped, undo }
})
