// Keeps history as JSON Lines: appended under a lock, read from where the last read ended, and cut when it grows.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import { carriedRecord, keptRuns } from "../domain/runs/HistoryCut.ts"
import { emptyHistory, foldRecord, type HistoryFold } from "../domain/runs/HistoryIndex.ts"
import { decodeRecords, encodeRecord, HISTORY_FILE, type HistoryRecord } from "../domain/runs/HistoryRecord.ts"
import { plural } from "../domain/Text.ts"
import { AgentFolder } from "../services/AgentFolder.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { History, HistoryError } from "../services/History.ts"
import { orMissing } from "./Files.ts"

export const MAX_HISTORY_BYTES = 2 * 1024 * 1024
const KEPT_BYTES = MAX_HISTORY_BYTES / 2
/** Lines folded before Pi gets the thread back. */
const LINES_AT_ONCE = 100
const NEWLINE = 0x0a
/** Finds the ids of the runs that have ended, without the cost of decoding every line. */
const ENDED_RUN = /"type":"ended".*?"run":"([^"]+)"/g

const toBytes = (records: ReadonlyArray<HistoryRecord>): Buffer =>
  Buffer.from(records.map((record) => `${encodeRecord(record)}\n`).join(""))

/** Inode numbers are used again, so the birth time is part of what a file is. */
const identityOf = (info: FileSystem.File.Info): string =>
  `${Option.getOrUndefined(info.ino)} ${Option.getOrUndefined(info.birthtime)?.getTime()}`

const foldLines = Effect.fnUntraced(function* (into: { history: HistoryFold; damaged: number }, bytes: Uint8Array) {
  const lines = new TextDecoder()
    .decode(bytes)
    .split("\n")
    .filter((line) => line.trim())
  for (const [at, line] of lines.entries()) {
    const records = decodeRecords(line)
    if (records === undefined) into.damaged++
    for (const record of records ?? []) foldRecord(into.history, record)
    if (at % LINES_AT_ONCE === LINES_AT_ONCE - 1) yield* Effect.yieldNow
  }
})

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { agentDir } = yield* Environment
  const { lock, announceWrite } = yield* AgentFolder
  const { writeAtomically, writeTarget } = yield* Files
  const path = join(agentDir, HISTORY_FILE)
  const oneAtATime = yield* Semaphore.make(1)

  const fresh = (identity?: string) => ({ identity, history: emptyHistory(), damaged: 0, offset: 0, size: 0 })
  let state = fresh()
  /** Records that the disk has refused so far. */
  let unwritten: ReadonlyArray<HistoryRecord> = []

  const catchUp = Effect.gen(function* () {
    const seen = yield* orMissing(fs.stat(path))
    if ((seen && identityOf(seen)) === state.identity && Number(seen?.size ?? 0) === state.size) return
    const file = seen && (yield* fs.open(path))
    const info = file && (yield* file.stat)
    const size = Number(info?.size ?? 0)
    const identity = info && identityOf(info)
    const next = identity === state.identity && size >= state.size ? state : fresh(identity)

    // If some other program has made the file huge, read only its end.
    const from = Math.max(next.offset, size - 2 * MAX_HISTORY_BYTES)
    const read = file && size > from ? yield* file.readAlloc(size - from, { position: BigInt(from) }) : Option.none()
    const bytes = Option.getOrElse(read, () => new Uint8Array())
    const whole = bytes.subarray(0, bytes.lastIndexOf(NEWLINE) + 1)
    yield* foldLines(next, whole)
    state = { ...next, offset: from + whole.length, size: from + bytes.length }
  }).pipe(Effect.scoped, Effect.uninterruptible)

  const cut = Effect.gen(function* () {
    yield* catchUp
    const tail = Buffer.concat(
      yield* Stream.runCollect(fs.stream(path, { offset: Math.max(0, state.size - KEPT_BYTES) })),
    )
    const kept = tail.subarray(tail.indexOf(NEWLINE) + 1)
    const inTail = new Set(Array.from(kept.toString().matchAll(ENDED_RUN), ([, run]) => run))
    const older = toBytes(keptRuns(state.history, (run) => inTail.has(run)))
    const totals = toBytes([carriedRecord(state.history, yield* Clock.currentTimeMillis)])
    yield* writeAtomically(yield* writeTarget(path), Buffer.concat([older, kept, totals]))
  })

  const flush = Effect.gen(function* () {
    if (unwritten.length === 0) return
    yield* lock("history")
    yield* catchUp
    // A line that a full disk or a crash cut short must not swallow the next.
    const bytes = Buffer.concat([Buffer.from(state.offset < state.size ? "\n" : ""), toBytes(unwritten)])
    yield* fs.writeFile(path, bytes, { flag: "a", mode: 0o600 })
    // The lock keeps other Pis out, so what was just written need not be read back.
    const size = state.size + bytes.length
    if (state.identity !== undefined && state.offset === state.size) {
      yield* foldLines(state, bytes)
      state = { ...state, offset: size, size }
    }
    const isLaunch = unwritten.some(({ type }) => type === "launched")
    unwritten = []
    // Only this record keeps a command from running again after a power cut. The others are not worth the wait.
    if (isLaunch)
      yield* Effect.catch(
        Effect.flatMap(fs.open(path, { flag: "a" }), (file) => file.sync),
        Effect.logDebug,
      )
    yield* announceWrite
    // A failed cut loses nothing, and the next append tries it again.
    if (size > MAX_HISTORY_BYTES) yield* Effect.catch(cut, Effect.logDebug)
  }).pipe(Effect.scoped, Effect.uninterruptible)

  const append = Effect.fnUntraced(function* (records: ReadonlyArray<HistoryRecord>) {
    unwritten = [...unwritten, ...records]
    // The next read tries again, and says what is wrong.
    yield* Effect.catch(flush, Effect.logDebug)
  })

  const read = Effect.gen(function* () {
    yield* Effect.mapError(flush, (cause) => new HistoryError({ path, action: "write", cause }))
    yield* Effect.mapError(catchUp, (cause) => new HistoryError({ path, action: "read", cause }))
    const { history, damaged } = state
    const damage = `${plural(damaged, "damaged line is", "damaged lines are")} skipped in ${path}.`
    return { history, warnings: damaged > 0 ? [damage] : [] }
  })

  // A last try, or the next Pi would run again what this one has finished.
  yield* Effect.addFinalizer(() => oneAtATime.withPermit(append([])))

  return History.of({
    read: oneAtATime.withPermit(read),
    append: (records) =>
      records.length > 0 ? Effect.uninterruptible(oneAtATime.withPermit(append(records))) : Effect.void,
  })
})

export const HistoryLive = Layer.effect(History, make)
