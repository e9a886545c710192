// Keeps history as JSON Lines: appended under a lock, read from where the last read ended, and cut when it grows.
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import * as Semaphore from "effect/Semaphore"
import { foldAll } from "../domain/history/Fold.ts"
import { checkpoint, EMPTY_HISTORY, type HistoryIndex } from "../domain/history/HistoryIndex.ts"
import { HISTORY_FILE, type HistoryRecord } from "../domain/history/HistoryRecord.ts"
import { readLine } from "../domain/history/Upgrade.ts"
import { explain, plural } from "../domain/Text.ts"
import { AgentFolder } from "../services/AgentFolder.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { History, HistoryError } from "../services/History.ts"
import { Problems } from "../services/Problems.ts"
import { orMissing } from "./Files.ts"
import { inPieces } from "./internal/inPieces.ts"

/** The file is cut at this size, or at one and a half times its checkpoint if that is more. */
export const CutAfterBytes = Context.Reference("pi-rouse/layers/History/CutAfterBytes", {
  defaultValue: () => 2 * 1024 * 1024,
})
/** If some other program has made the file huge, only its end is read, and no line that is longer than any of ours. */
const MAX_READ_BYTES = 64 * 1024 * 1024
const MAX_LINE_BYTES = 4 * 1024 * 1024
/** Read or written before Pi gets the thread back. */
const BYTES_AT_ONCE = 32 * 1024
const NEWLINE = 0x0a

/** What the file's whole lines have said so far. */
interface Folded {
  readonly history: HistoryIndex
  readonly damaged: number
  readonly checkpointBytes: number
}

interface Reading extends Folded {
  readonly identity: string | undefined
  /** Where its whole lines end, and where the file does. */
  readonly offset: number
  readonly size: number
}

const UNREAD: Reading = {
  history: EMPTY_HISTORY,
  damaged: 0,
  checkpointBytes: 0,
  identity: undefined,
  offset: 0,
  size: 0,
}

/** Inode numbers are used again, so the birth time is part of what a file is. */
const identityOf = (info: FileSystem.File.Info): string =>
  `${Option.getOrUndefined(info.ino)} ${Option.getOrUndefined(info.birthtime)?.getTime()}`

function* encode(records: Iterable<HistoryRecord>): Generator<void, Buffer> {
  const pieces: Array<Buffer> = []
  let text = ""
  for (const record of records) {
    text += `${JSON.stringify(record)}\n`
    if (text.length < BYTES_AT_ONCE) continue
    pieces.push(Buffer.from(text))
    text = ""
    yield
  }
  return Buffer.concat([...pieces, Buffer.from(text)])
}

function* foldLines(before: Folded, bytes: Buffer): Generator<void, Folded> {
  let { history, damaged, checkpointBytes } = before
  let start = 0
  let pauseAt = BYTES_AT_ONCE
  for (let end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
    const line = bytes.toString("utf8", start, Math.min(end, start + MAX_LINE_BYTES)).trim()
    const news = line === "" ? [] : readLine(line)
    if (news === undefined) damaged++
    if (news?.[0]?.type === "kept") checkpointBytes += end + 1 - start
    history = foldAll(history, news ?? [])
    start = end + 1
    if (start < pauseAt) continue
    pauseAt = start + BYTES_AT_ONCE
    yield
  }
  return { history, damaged, checkpointBytes }
}

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { agentDir } = yield* Environment
  const { lock, announceWrite } = yield* AgentFolder
  const { writeAtomically, writeTarget } = yield* Files
  const problems = yield* Problems
  const cutAfterBytes = yield* CutAfterBytes
  const path = join(agentDir, HISTORY_FILE)
  const oneAtATime = Semaphore.withPermit(yield* Semaphore.make(1))

  let state = UNREAD
  /** Records that the disk has refused so far. */
  let unwritten: ReadonlyArray<HistoryRecord> = []

  const unwritable = (cause: unknown): HistoryError => new HistoryError({ path, action: "write", cause })

  /** Folds what other Pis have added. A file that was replaced or shortened is read from its start. */
  const catchUp = Effect.gen(function* () {
    const named = yield* orMissing(fs.stat(path))
    const isSameFile = (named && identityOf(named)) === state.identity
    if (isSameFile && Number(named?.size ?? 0) === state.size) return
    const file = named && (yield* fs.open(path))
    const info = file && (yield* file.stat)
    const size = Number(info?.size ?? 0)
    const identity = info && identityOf(info)
    const before = identity === state.identity && size >= state.size ? state : UNREAD

    const from = Math.max(before.offset, size - MAX_READ_BYTES)
    const read = file && size > from ? yield* file.readAlloc(size - from, { position: BigInt(from) }) : Option.none()
    const { buffer, byteOffset, length } = Option.getOrElse(read, () => new Uint8Array())
    const bytes = Buffer.from(buffer, byteOffset, length)
    const folded = yield* inPieces(foldLines(before, bytes))
    state = { ...folded, identity, offset: from + bytes.lastIndexOf(NEWLINE) + 1, size: from + length }
  }).pipe(Effect.scoped, Effect.uninterruptible)

  /** Replaces every record with a checkpoint of what they come to. A cut that fails loses nothing. */
  const cut = Effect.gen(function* () {
    yield* catchUp
    const bytes = yield* inPieces(encode(checkpoint(state.history, yield* Clock.currentTimeMillis)))
    yield* writeAtomically(yield* writeTarget(path), bytes)
    const identity = identityOf(yield* fs.stat(path))
    const size = bytes.length
    state = { history: state.history, damaged: 0, checkpointBytes: size, identity, offset: size, size }
  }).pipe(Effect.catch((error) => problems.show(`Cannot shorten ${path}: ${explain(error)}`)))

  /** Only a `launched` record keeps a command from running again after a power cut. The others are not worth the wait. */
  const flushToDisk = Effect.flatMap(fs.open(path, { flag: "a" }), (file) => file.sync).pipe(
    Effect.catch((error) => problems.show(`Cannot flush ${path}: ${explain(error)}`)),
  )

  /** Writes what is still unwritten, and then these. */
  const write = Effect.fnUntraced(
    function* (more: ReadonlyArray<HistoryRecord>) {
      const records = [...unwritten, ...more]
      if (records.length === 0) return
      yield* lock("history")
      yield* catchUp
      const isWhole = state.offset === state.size
      const lines = yield* inPieces(encode(records))
      // A line that a full disk or a crash cut short must not swallow the next.
      const bytes = isWhole ? lines : Buffer.concat([Buffer.of(NEWLINE), lines])
      yield* fs.writeFile(path, bytes, { flag: "a", mode: 0o600 })
      unwritten = []
      // The lock keeps other Pis out, so what was just written need not be read back, unless the file is new or torn.
      const size = state.size + bytes.length
      const identity = isWhole ? state.identity : undefined
      state = { ...(yield* inPieces(foldLines(state, lines))), identity, offset: size, size }
      if (records.some(({ type }) => type === "launched")) yield* flushToDisk
      yield* announceWrite
      if (size > Math.max(cutAfterBytes, 1.5 * state.checkpointBytes)) yield* cut
    },
    Effect.scoped,
    Effect.mapError(unwritable),
    Effect.uninterruptible,
  )

  const append = Effect.fnUntraced(function* (records: ReadonlyArray<HistoryRecord>) {
    unwritten = [...unwritten, ...records]
    yield* Effect.catch(write([]), problems.show)
  })

  const read = Effect.gen(function* () {
    yield* write([])
    yield* Effect.mapError(catchUp, (cause) => new HistoryError({ path, action: "read", cause }))
    const { history, damaged } = state
    const damage = `${plural(damaged, "damaged line is", "damaged lines are")} skipped in ${path}.`
    return { history, warnings: damaged > 0 ? [damage] : [] }
  })

  const known = read.pipe(
    Effect.map(({ history }) => history),
    Effect.catch((error) => Effect.map(problems.show(error), () => foldAll(state.history, unwritten))),
  )

  // A last try, or the next Pi would run again what this one has finished.
  yield* Effect.addFinalizer(() => oneAtATime(append([])))

  return History.of({
    read: oneAtATime(read),
    known: oneAtATime(known),
    append: (records) => (records.length > 0 ? Effect.uninterruptible(oneAtATime(append(records))) : Effect.void),
    commit: (records) => (records.length > 0 ? oneAtATime(write(records)) : Effect.void),
  })
})

export const HistoryLive = Layer.effect(History, make)
