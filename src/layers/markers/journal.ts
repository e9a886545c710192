// Keeps the edits of the last few jobs on disk, one file for each job, so that they can be undone and redone after a restart.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { FileEdit } from "../../domain/markers/Edits.ts"
import type { MarkerRecord } from "../../domain/markers/Ledger.ts"
import { Files } from "../../services/Files.ts"
import { orMissing } from "../Files.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"

const JOBS_KEPT = 20

const JournalEntry = Schema.Struct({
  version: Schema.Literal(1),
  /** Its marker's id in the ledger. */
  id: Schema.optional(Schema.Int),
  /** Where its marker was when it began, as its card has it. */
  file: Schema.String,
  line: Schema.Int,
  /** What was checked out when it ran. */
  branch: Schema.optional(Schema.String),
  edits: Schema.Array(FileEdit),
  isUndone: Schema.optional(Schema.Boolean),
  /** What puts back all that was taken back or saved over. */
  redo: Schema.optional(Schema.Array(FileEdit)),
  /** Present with `redo`. It counts up each time that something is taken back. */
  redoOrder: Schema.optional(Schema.Int),
})
type JournalEntry = typeof JournalEntry.Type

/** `number` counts up from job to job. */
export type Journalled = Omit<JournalEntry, "version" | "edits" | "redo"> & { readonly number: number }

type Edits = ReadonlyArray<FileEdit>

/** One job's place in the journal. */
export interface Recorder {
  readonly number: Effect.Effect<number, PlatformError>
  /** Records all of its edits so far. */
  readonly record: (edits: Edits) => Effect.Effect<void, PlatformError>
  /** Records that only `staying` are still in the files, and keeps the others for `redo`. */
  readonly takenBack: (edits: Edits, staying: Edits) => Effect.Effect<void, PlatformError>
}

export class JournalError extends Schema.TaggedError<JournalError>()("JournalError", { path: Schema.String }) {
  override get message(): string {
    return `A job's record of its edits is damaged, so it cannot be undone. It is kept as ${this.path}`
  }
}

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const files = yield* Files
  const { report } = yield* Panel
  const { state } = yield* Project
  const pathOf = (number: number): string => join(state.undo, `${number}.json`)
  /** Oldest first. Only the watcher writes the journal, so it is read once. */
  let index: ReadonlyArray<Journalled> | undefined

  const decode = <A>(path: string, schema: Schema.Codec<A, unknown>): Effect.Effect<A, PlatformError | JournalError> =>
    Effect.flatMap(fs.readFileString(path), Schema.decodeEffect(Schema.fromJsonString(schema))).pipe(
      Effect.catchTag("SchemaError", () =>
        Effect.andThen(fs.rename(path, `${path}.damaged`), new JournalError({ path: `${path}.damaged` })),
      ),
    )
  const decodeOrReport = <A>(path: string, schema: Schema.Codec<A, unknown>) =>
    Effect.catchTag(decode(path, schema), "JournalError", ({ message }) => Effect.as(report(message), undefined))

  const store = Effect.fnUntraced(function* ({ number, ...job }: Journalled, edits: Edits, redo?: Edits) {
    if (edits.length === 0) return yield* fs.remove(pathOf(number), { force: true })
    yield* fs.makeDirectory(state.undo, { recursive: true, mode: 0o700 })
    const stored = (edit: FileEdit): FileEdit => Struct.omit(edit, ["between"])
    const entry: JournalEntry = { version: 1, ...job, edits: edits.map(stored), redo: redo?.map(stored) }
    yield* files.writeAtomically(pathOf(number), Buffer.from(JSON.stringify(entry)))
  })

  const nextNumber = (jobs: ReadonlyArray<Journalled>): number => (jobs.at(-1)?.number ?? 0) + 1

  const load = Effect.gen(function* (): Effect.gen.Return<ReadonlyArray<Journalled>, PlatformError> {
    const names = (yield* orMissing(fs.readDirectory(state.undo))) ?? []
    const numbers = names.filter((name) => /^\d+\.json$/.test(name)).map((name) => Number.parseInt(name))
    const jobs: Array<Journalled> = []
    for (const number of numbers.sort((a, b) => a - b)) {
      const entry = yield* decodeOrReport(pathOf(number), JournalEntry)
      if (entry) jobs.push({ number, ...Struct.omit(entry, ["version", "edits", "redo"]) })
    }
    // 0.1.0 kept only the last job's edits, and not where its marker was.
    if (!(yield* fs.exists(state.oldUndo))) return jobs
    const edits = (yield* decodeOrReport(state.oldUndo, Schema.Array(FileEdit))) ?? []
    const old = edits.slice(0, 1).map(({ file }) => ({ number: nextNumber(jobs), file, line: 1 }))
    for (const job of old) yield* store(job, edits)
    yield* fs.remove(state.oldUndo, { force: true })
    return [...jobs, ...old]
  })

  const jobs = Effect.suspend(() => (index ? Effect.succeed(index) : Effect.map(load, (all) => (index = all))))

  const undoable = Effect.map(jobs, (all) => all.filter(({ isUndone }) => !isUndone))
  /** What was taken back last comes last. */
  const takenBack = Effect.map(jobs, (all) =>
    all.filter(({ redoOrder }) => redoOrder !== undefined).sort((a, b) => (a.redoOrder ?? 0) - (b.redoOrder ?? 0)),
  )

  /** With no edits, the job is forgotten. */
  const write = Effect.fnUntraced(function* (given: Journalled, edits: Edits, redo: Edits = []) {
    const others = (yield* jobs).filter(({ number }) => number !== given.number)
    const nextOrder = ((yield* takenBack).at(-1)?.redoOrder ?? 0) + 1
    const job = { ...given, redoOrder: redo.length > 0 ? nextOrder : undefined }
    yield* store(job, edits, redo.length > 0 ? redo : undefined)
    const all = [...others, ...(edits.length > 0 ? [job] : [])].sort((a, b) => a.number - b.number)
    index = all
    const alike = Map.groupBy(all, ({ isUndone }) => isUndone === true).values()
    const tooOld = [...alike].flatMap((some) => some.slice(0, -JOBS_KEPT)).filter((old) => old !== job)
    for (const old of tooOld) yield* store(old, [])
    index = all.filter((one) => !tooOld.includes(one))
  })

  const editsOf = (job: Journalled): Effect.Effect<{ edits: Edits; redo: Edits }, PlatformError | JournalError> =>
    decode(pathOf(job.number), JournalEntry).pipe(
      Effect.map(({ edits, redo = [] }) => ({ edits, redo })),
      Effect.tapError(() => Effect.sync(() => (index = undefined))),
    )

  /** Gives the job, unless the journal has let it go. */
  const addToRedo = Effect.fnUntraced(function* (number: number, lost: Edits) {
    const job = (yield* undoable).find((one) => one.number === number)
    if (!job) return undefined
    const { edits, redo } = yield* editsOf(job)
    return yield* Effect.as(write(job, edits, [...redo, ...lost]), job)
  })

  const recorderFor = ({ id, file, line }: MarkerRecord, branch: () => string | undefined): Recorder => {
    let number: number | undefined
    const entry = Effect.gen(function* () {
      number ??= nextNumber(yield* jobs)
      return { number, id, file, line, branch: branch() }
    })
    return {
      number: Effect.map(entry, (job) => job.number),
      record: (edits) => Effect.flatMap(entry, (job) => write(job, edits)),
      takenBack: (edits, staying) => {
        const gone = edits.filter((edit) => !staying.includes(edit))
        return Effect.flatMap(entry, (job) => write({ ...job, isUndone: staying.length === 0 }, edits, gone))
      },
    }
  }

  return { jobs, undoable, takenBack, editsOf, write, addToRedo, recorderFor }
})

export class Journal extends Context.Service<Journal>()("pi-rouse/markers/Journal", { make }) {}

export const JournalLive = Layer.effect(Journal, make)
