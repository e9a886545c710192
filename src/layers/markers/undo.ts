// Takes a job's edits back out of the files, or puts them in again, around whatever has changed in them since.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { filesOf } from "../../domain/changes/ChangeSet.ts"
import type { AtOverlap } from "../../domain/changes/MergeText.ts"
import { backwards, type FileEdit, isAsBefore } from "../../domain/markers/Edits.ts"
import { atPlace, fileAndLine, type MarkerRecord, withState, withStatus } from "../../domain/markers/Ledger.ts"
import { brief } from "../../domain/Text.ts"
import { Ui } from "../../services/Ui.ts"
import { Journal, type Journalled } from "./journal.ts"
import { makeLanding } from "./landing.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Overwrites } from "./overwrites.ts"
import { ProjectFiles } from "./projectFiles.ts"

/** What `undo` or `redo` came to. With an `overlap`, nothing was changed, and the user can have it go on all the same. */
interface Tried {
  readonly answer: string
  readonly overlap?: string
}

const UNDONE = "undone"
const RUNNING = "A job is running. Wait for it, or end it with /llmiterate cancel."

const filesIn = (edits: ReadonlyArray<FileEdit>): string => filesOf(edits).sort().join(", ")

const noneAt = (place: string, verb: string, jobs: ReadonlyArray<Journalled>): string =>
  `No job at ${brief(place)} can be ${verb}. Try ${[...new Set(jobs.map(fileAndLine).reverse())].join(", ")}.`

const make = Effect.gen(function* () {
  const ui = yield* Ui
  const journal = yield* Journal
  const ledgerFile = yield* LedgerFile
  const overwrites = yield* Overwrites
  const projectFiles = yield* ProjectFiles
  const land = yield* makeLanding

  const recordOf = (job: Journalled): Effect.Effect<MarkerRecord | undefined> =>
    Effect.map(ledgerFile.current, ({ entries }) => entries.find(({ id }) => id === job.id))

  const setReason = (record: MarkerRecord, reason: string): Effect.Effect<void> =>
    ledgerFile.update((ledger) => withState(ledger, [record], { status: record.status, reason }))

  /** An editor that never loaded an edit has taken it back already, by saving over it. */
  const stillIn = (edits: ReadonlyArray<FileEdit>, marker: MarkerRecord): Effect.Effect<Array<FileEdit>> =>
    Effect.filter(edits, (edit) =>
      Effect.map(
        projectFiles.read(edit.file),
        ({ text }) => text === undefined || text === edit.after || !isAsBefore(edit, text, marker),
      ),
    )

  /** Takes back each file of a running job that can be, and gives the edits that stay. */
  const rollBack = Effect.fnUntraced(function* (edits: ReadonlyArray<FileEdit>, marker: MarkerRecord) {
    const staying: Array<FileEdit> = []
    for (const own of Map.groupBy(edits, ({ file }) => file).values()) {
      const { obstacles } = yield* land(backwards(yield* stillIn(own, marker)), "stay", "undo")
      if (obstacles.length > 0) staying.push(...own)
    }
    return staying
  }, ledgerFile.exclusive)

  const tryUndo = Effect.fnUntraced(function* (job: Journalled, how: AtOverlap): Effect.fn.Return<Tried, Error> {
    const { edits, redo } = yield* journal.editsOf(job)
    // The user's lines go only once the journal has them. If they stay after all, it forgets them again.
    const keep = (going: ReadonlyArray<FileEdit>): Effect.Effect<void, Error> =>
      how === "change" ? journal.write(job, edits, [...backwards(going), ...redo]) : Effect.void
    const { made, obstacles, isOverlap } = yield* land(backwards(edits), how, "undo", keep)
    if (obstacles.length > 0 && how === "change") yield* journal.write(job, edits, redo)
    const cause = `later changes overlap the job at ${fileAndLine(job)}, in ${obstacles.join("; ")}`
    if (obstacles.length > 0) return { answer: `Nothing was undone: ${cause}.`, ...(isOverlap && { overlap: cause }) }
    // Its edits are still on its own branch, where it can be undone later.
    if (made.length === 0 && job.branch !== undefined && job.branch !== (yield* projectFiles.branch))
      return { answer: `Nothing was undone: the job at ${fileAndLine(job)} ran on the branch ${job.branch}.` }
    yield* journal.write({ ...job, isUndone: true }, edits, [...backwards(made), ...redo])
    const record = yield* recordOf(job)
    if (record && !record.present) yield* setReason(record, UNDONE)
    // An edit goes into the journal before it is made, so Pi may have died in between.
    if (made.length === 0) return { answer: `The edits of the job at ${fileAndLine(job)} had gone already.` }
    const request = record ? ` It was: ${brief(record.text, 60)}` : ""
    return { answer: `Undid the job at ${fileAndLine(job)}, in ${filesIn(made)}.${request}` }
  })

  const tryRedo = Effect.fnUntraced(function* (job: Journalled, how: AtOverlap): Effect.fn.Return<Tried, Error> {
    const { edits, redo } = yield* journal.editsOf(job)
    const { made, obstacles, isOverlap } = yield* land(redo.length > 0 ? redo : edits, how, "redo")
    const cause = `later changes overlap the job at ${fileAndLine(job)}, in ${obstacles.join("; ")}`
    if (obstacles.length > 0) return { answer: `Nothing was redone: ${cause}.`, ...(isOverlap && { overlap: cause }) }
    yield* journal.write({ ...job, isUndone: undefined }, edits)
    const record = yield* recordOf(job)
    if (record?.reason === UNDONE) yield* setReason(record, "")
    yield* overwrites.follow(job.number, record ?? { text: "" }, made)
    if (made.length === 0) return { answer: `The edits of the job at ${fileAndLine(job)} are there already.` }
    const marks = how === "marks" ? " Look for conflict marks there." : ""
    return { answer: `Put back the job at ${fileAndLine(job)}, in ${filesIn(made)}.${marks}` }
  })

  /** Tries with the user's lines left alone and, at an overlap, again in the given way if they agree. */
  const askingAtOverlap = Effect.fnUntraced(function* (
    attempt: (how: AtOverlap) => Effect.Effect<Tried, Error>,
    way: { readonly how: AtOverlap; readonly question: string; readonly effect: string; readonly command: string },
    isForced: boolean,
  ) {
    // A job can start while the question is open.
    const unlessRunning = Effect.fnUntraced(function* (how: AtOverlap): Effect.fn.Return<Tried, Error> {
      const isRunning = withStatus(yield* ledgerFile.current, "running").length > 0
      return isRunning ? { answer: RUNNING } : yield* attempt(how)
    }, ledgerFile.exclusive)
    const { answer, overlap } = yield* unlessRunning("stay")
    if (overlap === undefined) return answer
    const isAgreed = isForced || (yield* ui.confirm(way.question, `Your ${overlap}. ${way.effect}`, "No"))
    return isAgreed ? (yield* unlessRunning(way.how)).answer : `${answer} ${way.command} goes on all the same.`
  })

  /** Undoes the last job, or the last at `place`, and gives the answer for the user. */
  const undo = Effect.fnUntraced(function* (place: string, isForced: boolean) {
    const jobs = yield* journal.undoable
    const job = (place ? atPlace(jobs, place) : jobs).at(-1)
    if (jobs.length === 0) return "There is nothing to undo."
    if (!job) return noneAt(place, "undone", jobs)
    const effect = "Those lines go too, and /llmiterate redo gives them back."
    const way = {
      how: "change",
      question: "Undo it all the same?",
      effect,
      command: "/llmiterate undo --force",
    } as const
    return yield* askingAtOverlap((how) => tryUndo(job, how), way, isForced)
  })

  /** Puts back what was taken back last. By its place any job can be merged in again, as after a save that no Pi saw. */
  const redo = Effect.fnUntraced(function* (place: string, isForced: boolean) {
    const [all, takenBack] = [yield* journal.jobs, yield* journal.takenBack]
    const job = (place ? atPlace([...all, ...takenBack], place) : takenBack).at(-1)
    if (!job) return place && all.length > 0 ? noneAt(place, "redone", all) : "There is nothing to redo."
    const effect = "You get both versions there, between conflict marks."
    const way = {
      how: "marks",
      question: "Redo it all the same?",
      effect,
      command: "/llmiterate redo --force",
    } as const
    return yield* askingAtOverlap((how) => tryRedo(job, how), way, isForced)
  })

  return { rollBack, undo, redo }
})

export class Undo extends Context.Service<Undo>()("pi-rouse/markers/Undo", { make }) {}

export const UndoLive = Layer.effect(Undo, make)
