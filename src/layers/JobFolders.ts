// Keeps each job's folder under `wakeup/jobs`, private to the user. Forgetting a job is removing its folder.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import type { HistoryIndex } from "../domain/history/HistoryIndex.ts"
import { allJobs } from "../domain/history/Jobs.ts"
import { KEPT_MS, toForget } from "../domain/history/Retention.ts"
import { Change, editsDiff } from "../domain/jobs/Changes.ts"
import type { Job, JobTexts } from "../domain/jobs/Job.ts"
import { expandHome } from "../domain/Paths.ts"
import type { Said } from "../domain/runs/RunRecords.ts"
import { explain, shortened } from "../domain/Text.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { History } from "../services/History.ts"
import { JobFolders } from "../services/JobFolders.ts"
import { Problems } from "../services/Problems.ts"
import { modifiedMs, orMissing } from "./Files.ts"
import { bestEffort } from "./internal/bestEffort.ts"

/** History has a text of this length whole, which is enough for a list. */
const SHORT_LENGTH = 300
const ANSWER = "answer.md"
const CHANGES = "changes.log"
const ACTIVITY = "activity"
const CONVERSATION = ".jsonl"
const HEADER_BYTES = 8192

const ChangeLine = Schema.fromJsonString(Change)
const lineOf = (change: Change): string => `${Schema.encodeSync(ChangeLine)(change)}\n`
const decodeHeader = Schema.decodeOption(
  Schema.fromJsonString(
    Schema.Struct({ type: Schema.Literal("session"), id: Schema.String, cwd: Schema.optional(Schema.String) }),
  ),
)

/** An id can come from a line of the plan, so it must not be able to name any other folder. */
const safeName = (id: string): string => id.replace(/[^\w.-]|^\./g, "_").slice(0, 100) || "_"

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { dirname, join } = yield* Path.Path
  const { agentDir, home } = yield* Environment
  const files = yield* Files
  const historyFile = yield* History
  const problems = yield* Problems
  const root = join(agentDir, "wakeup", "jobs")

  const folderOf = (job: string): string => join(root, safeName(job))
  const makeFolder = (folder: string) => fs.makeDirectory(folder, { recursive: true, mode: 0o700 })
  const orShow = <A>(fallback: A, what: string) =>
    Effect.catch((error: PlatformError) =>
      Effect.as(problems.show(`Cannot ${what} in ${root}: ${explain(error)}`), fallback),
    )

  const headerOf = Effect.fnUntraced(function* (file: string) {
    const path = expandHome(file, home)
    if ((yield* orMissing(fs.stat(path)))?.type !== "File") return undefined
    const start = Buffer.concat(yield* Stream.runCollect(fs.stream(path, { bytesToRead: HEADER_BYTES })))
    return Option.getOrUndefined(decodeHeader(start.toString().split("\n", 1)[0] ?? ""))
  })

  const moveConversation = Effect.fnUntraced(function* (file: string, cwd: string) {
    const was = (yield* headerOf(file))?.cwd ?? cwd
    if (was === cwd) return
    const field = (folder: string): string => `"cwd":${JSON.stringify(folder)}`
    const text = (yield* fs.readFileString(file)).replace(field(was), () => field(cwd))
    yield* files.writeAtomically(file, Buffer.from(text))
  })

  const copyConversation = Effect.fnUntraced(function* (from: string, to: string) {
    const bytes = yield* fs.readFile(expandHome(from, home))
    yield* makeFolder(dirname(to))
    yield* fs.writeFile(to, bytes, { mode: 0o600 })
  })

  const conversationsOf = (job: string): Effect.Effect<Array<string>, PlatformError> =>
    Effect.map(orMissing(fs.readDirectory(folderOf(job))), (names = []) =>
      names.filter((name) => name.endsWith(CONVERSATION)).map((name) => join(folderOf(job), name)),
    )

  const bytesOf = Effect.fnUntraced(
    function* (job: string) {
      const infos = yield* Effect.forEach(yield* conversationsOf(job), fs.stat)
      return infos.reduce((sum, { size }) => sum + Number(size), 0)
    },
    orShow(undefined, "measure a conversation"),
  )

  const writeWhole = (job: string, name: string, text: string): Effect.Effect<void, PlatformError> =>
    Effect.andThen(makeFolder(folderOf(job)), files.writeAtomically(join(folderOf(job), name), Buffer.from(text)))

  const keepText = (job: string, text: string | undefined): Effect.Effect<Said> =>
    text === undefined || text.length <= SHORT_LENGTH
      ? Effect.succeed({ detail: text })
      : writeWhole(job, ANSWER, text).pipe(
          Effect.as({ detail: shortened(text, SHORT_LENGTH), isLong: true }),
          orShow({ detail: text }, "keep an answer"),
        )

  const addChange = Effect.fnUntraced(
    function* (job: string, change: Change) {
      yield* makeFolder(folderOf(job))
      yield* fs.writeFileString(join(folderOf(job), CHANGES), lineOf(change), { flag: "a", mode: 0o600 })
    },
    orShow(undefined, "keep a change"),
  )

  const setActivity = (job: string, activity: string): Effect.Effect<void> =>
    bestEffort(fs.writeFileString(join(folderOf(job), ACTIVITY), activity, { mode: 0o600 }))

  const activityOf = ({ id, run }: Job): Effect.Effect<string | undefined> =>
    run
      ? Effect.match(fs.readFileString(join(folderOf(id), ACTIVITY)), {
          onSuccess: (activity) => activity || undefined,
          onFailure: () => undefined,
        })
      : Effect.undefined

  const read = Effect.fnUntraced(function* (job: Job): Effect.fn.Return<JobTexts> {
    const lost: Array<string> = []
    const readOwn = (name: string): Effect.Effect<string | undefined> =>
      Effect.catch(fs.readFileString(join(folderOf(job.id), name)), (error) => {
        lost.push(explain(error))
        return Effect.undefined
      })
    const answer = job.isLong ? yield* readOwn(ANSWER) : undefined
    // A job with `work` is shown by its change set, and one from an earlier release has no folder.
    const hasChanges = job.hasActed && job.files?.length && !job.work
    const lines = (hasChanges ? yield* readOwn(CHANGES) : undefined)?.split("\n").filter(Boolean) ?? []
    const changes = lines.flatMap((line) => Option.toArray(Schema.decodeOption(ChangeLine)(line)))
    const isAnswerWhole = answer !== undefined && shortened(answer, SHORT_LENGTH) === job.detail
    if (changes.length < lines.length || (answer !== undefined && !isAnswerWhole))
      lost.push(`${folderOf(job.id)} is damaged`)
    const problem = lost[0] && `Part of its answer or its diff is missing: ${lost[0]}`
    const diff = [job.diff, editsDiff(changes)].filter(Boolean).join("\n") || undefined
    return { text: isAnswerWhole ? answer : job.detail, diff, problem, activity: yield* activityOf(job) }
  })

  /** The old folders that history does not know of, as after the user has deleted its file. */
  const strayFolders = Effect.fnUntraced(function* (history: HistoryIndex, nowMs: number) {
    const known = new Set(allJobs(history.jobs).map(({ id }) => safeName(id)))
    const names = (yield* orMissing(fs.readDirectory(root))) ?? []
    return yield* Effect.filter(
      names.filter((name) => !known.has(name)).map((name) => join(root, name)),
      (path) =>
        Effect.map(orMissing(fs.stat(path)), (info) => info !== undefined && nowMs - modifiedMs(info) > KEPT_MS),
    )
  })

  const sweep = Effect.gen(function* () {
    const history = yield* historyFile.known
    const nowMs = yield* Clock.currentTimeMillis
    const forgotten = toForget(history, nowMs)
    const conversations = yield* Effect.forEach(forgotten?.conversations ?? [], conversationsOf)
    const paths = [
      ...(forgotten?.jobs ?? []).map(folderOf),
      ...conversations.flat(),
      ...(yield* strayFolders(history, nowMs)),
    ]
    for (const path of paths) yield* fs.remove(path, { recursive: true, force: true })
    if (forgotten) yield* historyFile.append([forgotten])
  }).pipe(orShow(undefined, "remove old jobs"))

  return JobFolders.of({
    conversationFile: (job, name) => join(folderOf(job), safeName(name) + CONVERSATION),
    folderOf,
    gitFolderOf: (job) => join(folderOf(job), "git"),
    isConversation: (file) => Effect.map(headerOf(file), (header) => header !== undefined),
    copyConversation,
    moveConversation,
    bytesOf,
    keepText,
    addChange,
    setChange: (job, change) => writeWhole(job, CHANGES, lineOf(change)).pipe(orShow(undefined, "keep a change")),
    setActivity,
    activityOf,
    read,
    sweep,
  })
})

export const JobFoldersLive = Layer.effect(JobFolders, make)
