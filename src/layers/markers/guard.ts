// Decides what a marker's worker may read and write, and makes its writes, so that each can be undone.
import * as Effect from "effect/Effect"
import * as Path from "effect/Path"
import { type Change, inStyleOf, withWrite } from "../../domain/markers/Job.ts"
import { track } from "../../domain/markers/Ledger.ts"
import { isPrivate } from "../../domain/markers/Selection.ts"
import { isInside } from "../../domain/Place.ts"
import { type Guard, Denied } from "../../services/Worker.ts"
import { capture } from "../capture.ts"
import { explain, pathFrom, realPathToBe } from "../files.ts"
import { Project } from "./Project.ts"
import { secretsAmong } from "./secrets.ts"
import { createSource, replaceSource } from "./source.ts"
import { keepJournal } from "./undo.ts"
import { noteWritten } from "./watchers.ts"

const SAVED_MEANWHILE = "the user saved it meanwhile. Read it again, and change it with the edit tool"

const refuse = (path: string, reason: string): Denied => new Denied({ message: `Refused ${path}: ${reason}.` })

const fileOf = Effect.fnUntraced(function* (real: string) {
  return pathFrom(yield* Path.Path, (yield* Project).root, real)
})

/** Why each of some real paths is out of bounds, for those that are. */
const objections = Effect.fnUntraced(function* (reals: ReadonlyArray<string>, use: "read" | "write") {
  const { root } = yield* Project
  const found = new Map<string, string>()
  const forGit = new Map<string, string>()
  for (const real of reals) {
    const file = yield* fileOf(real)
    if (!isInside(real, root)) found.set(real, "it is outside the project")
    else if (isPrivate(file)) found.set(real, ".git and .pi are off limits")
    else if (use === "write" && /(^|\/)\.gitignore$/i.test(file)) found.set(real, "it decides what a worker may read")
    else if (file !== "") forGit.set(file, real)
  }
  const secret = yield* secretsAmong(root, [...forGit.keys()], use)
  for (const [file, real] of forGit) if (secret.has(file)) found.set(real, "git ignores it")
  return found
})

const admit = Effect.fnUntraced(function* (path: string, use: "read" | "write") {
  const real = yield* realPathToBe(path)
  const objection = (yield* objections([real], use)).get(real)
  return objection ? yield* refuse(path, objection) : { real, file: yield* fileOf(real) }
})

export interface GuardedJob {
  /** The marker's file, as the prompt shows it. */
  readonly file: string
  readonly text: string
  /** Why the job may not write now, if it may not. */
  readonly barred: Effect.Effect<string | undefined>
}

export const makeGuard = Effect.fnUntraced(function* (job: GuardedJob) {
  const project = yield* Project
  /** Each file as the model believes it to be: as first read, with the job's own changes since. */
  const believed = new Map<string, string | undefined>([[job.file, job.text]])
  let changes: ReadonlyArray<Change> = []

  const read = Effect.fnUntraced(function* (path: string) {
    const { real, file } = yield* admit(path, "read")
    if (!believed.has(file)) believed.set(file, (yield* project.read(file)).text)
    return real
  })

  const write = Effect.fnUntraced(function* (path: string, text: string, base: string | undefined) {
    const { real, file } = yield* admit(path, "write")
    const { text: before, flaw } = yield* project.read(file)
    const problem = (yield* job.barred) ?? flaw
    if (problem) return yield* refuse(file, problem)
    // An edit touches only what it quotes. A whole file comes from the model's memory, which lacks any later save.
    if (before !== (base ?? believed.get(file))) {
      return yield* refuse(file, believed.has(file) ? SAVED_MEANWHILE : "it exists, so read it first")
    }
    const after = (before === undefined || base !== undefined ? text : inStyleOf(before, text)).toWellFormed()
    const next = withWrite(changes, { file, before, after })
    yield* noteWritten(real, Effect.succeed({ before: before ?? "", after }))
    yield* keepJournal(next)
    if (before === undefined) yield* createSource(real, after)
    else if (!(yield* replaceSource(real, before, after))) {
      yield* keepJournal(changes)
      return yield* refuse(file, SAVED_MEANWHILE)
    }
    changes = next
    if (believed.get(file) === before) believed.set(file, after)
    const { markers } = yield* project.read(file)
    yield* project.change((ledger) => track(ledger, new Map([[file, markers]])))
  }, Effect.uninterruptible)

  const provide = yield* capture<Effect.Services<ReturnType<typeof write>>>()
  const refusing = Effect.mapError((error: Error) => new Denied({ message: explain(error) }))

  const guard: Guard = {
    read: (path) => read(path).pipe(refusing, provide),
    hidden: (paths) =>
      objections(paths, "read").pipe(
        Effect.map((found) => [...found.keys()]),
        refusing,
        provide,
      ),
    write: (path, text, base) => write(path, text, base).pipe(project.exclusive, refusing, provide),
  }
  return { guard, changes: (): ReadonlyArray<Change> => changes }
})
