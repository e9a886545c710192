// Keeps the edits of the last few jobs on disk, one file for each job, so that they can be undone after a restart.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { FileEdit } from "../../domain/markers/Edits.ts"
import type { MarkerRecord } from "../../domain/markers/Ledger.ts"
import { Files } from "../../services/Files.ts"
import { orMissing } from "../Files.ts"
import type { Project } from "./project.ts"

const JOBS_KEPT = 20

const JournalEntry = Schema.Struct({
  version: Schema.Literal(1),
  /** Its marker's id in the ledger. */
  id: Schema.optional(Schema.Int),
  /** Where its marker was when it began, as its card has it. */
  file: Schema.String,
  line: Schema.Int,
  wroteMs: Schema.Finite,
  edits: Schema.Array(FileEdit),
})
type JournalEntry = typeof JournalEntry.Type

/** `number` counts up from job to job. */
export type Journalled = Omit<JournalEntry, "version" | "edits"> & { readonly number: number }

/** Records all of one job's edits so far. */
export type Recorder = (edits: ReadonlyArray<FileEdit>) => Effect.Effect<void, PlatformError>

export class JournalError extends Schema.TaggedError<JournalError>()("JournalError", { path: Schema.String }) {
  override get message(): string {
    return `A job's record of its edits is damaged, so it cannot be undone. It is kept as ${this.path}`
  }
}

export const makeJournal = Effect.fnUntraced(function* ({ state, report }: Project) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const files = yield* Files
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

  const store = Effect.fnUntraced(function* ({ number, ...job }: Journalled, edits: ReadonlyArray<FileEdit>) {
    if (edits.length === 0) return yield* fs.remove(pathOf(number), { force: true })
    yield* fs.makeDirectory(state.undo, { recursive: true, mode: 0o700 })
    const entry: JournalEntry = { version: 1, ...job, edits }
    yield* files.writeAtomically(pathOf(number), Buffer.from(JSON.stringify(entry)))
  })

  const nextNumber = (jobs: ReadonlyArray<Journalled>): number => (jobs.at(-1)?.number ?? 0) + 1

  const load = Effect.gen(function* (): Effect.gen.Return<ReadonlyArray<Journalled>, PlatformError> {
    const names = (yield* orMissing(fs.readDirectory(state.undo))) ?? []
    const numbers = names.filter((name) => /^\d+\.json$/.test(name)).map((name) => Number.parseInt(name))
    const jobs: Array<Journalled> = []
    for (const number of numbers.sort((a, b) => a - b)) {
      const entry = yield* decodeOrReport(pathOf(number), JournalEntry)
      if (entry) jobs.push({ number, ...Struct.omit(entry, ["version", "edits"]) })
    }
    // 0.1.0 kept only the last job's edits, and not where its marker was.
    if (!(yield* fs.exists(state.oldUndo))) return jobs
    const edits = (yield* decodeOrReport(state.oldUndo, Schema.Array(FileEdit))) ?? []
    const old = edits.slice(0, 1).map(({ file }) => ({ number: nextNumber(jobs), file, line: 1, wroteMs: 0 }))
    for (const job of old) yield* store(job, edits)
    yield* fs.remove(state.oldUndo, { force: true })
    return [...jobs, ...old]
  })

  const jobs = Effect.suspend(() => (index ? Effect.succeed(index) : Effect.map(load, (all) => (index = all))))

  /** With no edits, the job is forgotten. */
  const write = Effect.fnUntraced(function* (job: Journalled, edits: ReadonlyArray<FileEdit>) {
    const others = (yield* jobs).filter(({ number }) => number !== job.number)
    yield* store(job, edits)
    index = [...others, ...(edits.length > 0 ? [job] : [])].sort((a, b) => a.number - b.number)
    for (const oldest of index.slice(0, -JOBS_KEPT)) yield* store(oldest, [])
    index = index.slice(-JOBS_KEPT)
  })

  const editsOf = (job: Journalled): Effect.Effect<ReadonlyArray<FileEdit>, PlatformError | JournalError> =>
    decode(pathOf(job.number), JournalEntry).pipe(
      Effect.map(({ edits }) => edits),
      Effect.tapError(() => Effect.sync(() => (index = undefined))),
    )

  const recorderFor = ({ id, file, line }: MarkerRecord): Recorder => {
    let number: number | undefined
    return Effect.fnUntraced(function* (edits) {
      number ??= nextNumber(yield* jobs)
      yield* write({ number, id, file, line, wroteMs: yield* Clock.currentTimeMillis }, edits)
    })
  }

  return { jobs, editsOf, recorderFor, forget: (job: Journalled) => write(job, []) }
})
