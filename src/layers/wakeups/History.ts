// Keeps history as JSON Lines: appended under a lock, read from where the last read ended, and cut when it grows.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import * as Schema from "effect/Schema"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import { plural } from "../../domain/View.ts"
import { carried, emptyPast, fold } from "../../domain/wakeups/Past.ts"
import { HISTORY_FILE, Happening } from "../../domain/wakeups/Happening.ts"
import { Environment } from "../../services/Environment.ts"
import { History, HistoryError } from "../../services/History.ts"
import { capture } from "../capture.ts"
import { explain, orMissing, writeAtomically, writeTarget } from "../files.ts"
import { makeHold } from "../locking.ts"

export const MAX_HISTORY_BYTES = 2 * 1024 * 1024
const KEPT_BYTES = MAX_HISTORY_BYTES / 2
/** Lines folded before Pi gets the thread back. */
const LINES_A_TURN = 100
const NEWLINE = 0x0a

const Line = Schema.fromJsonString(Happening)
const decodeLine = Schema.decodeOption(Line)
const encodeLine = Schema.encodeSync(Line)

const toBytes = (records: ReadonlyArray<Happening>): Buffer =>
  Buffer.from(records.map((record) => `${encodeLine(record)}\n`).join(""))

/** Inode numbers are used again, so the birth time is part of what a file is. */
const identityOf = (info: FileSystem.File.Info): string =>
  `${Option.getOrUndefined(info.ino)} ${Option.getOrUndefined(info.birthtime)?.getTime()}`

const make = Effect.gen(function* () {
  const provide = yield* capture<FileSystem.FileSystem | Path.Path>()
  const fs = yield* FileSystem.FileSystem
  const path = (yield* Path.Path).join((yield* Environment).agentDir, HISTORY_FILE)
  const { hold } = yield* makeHold("history")
  const oneAtATime = yield* Semaphore.make(1)

  const fresh = (identity?: string) => ({ identity, past: emptyPast(), offset: 0, size: 0 })
  let state = fresh()
  /** Records that the disk has refused so far. */
  let unwritten: ReadonlyArray<Happening> = []

  const catchUp = Effect.gen(function* () {
    const seen = yield* orMissing(fs.stat(path))
    if ((seen && identityOf(seen)) === state.identity && Number(seen?.size ?? 0) === state.size) return
    const file = seen && (yield* fs.open(path))
    const info = file && (yield* file.stat)
    const size = Number(info?.size ?? 0)
    const identity = info && identityOf(info)
    const next = identity === state.identity && size >= state.size ? state : fresh(identity)

    // Only a file that something else has grown can be this long, and then its end is what matters.
    const from = Math.max(next.offset, size - 2 * MAX_HISTORY_BYTES)
    const read = file && size > from ? yield* file.readAlloc(size - from, { position: BigInt(from) }) : Option.none()
    const bytes = Option.getOrElse(read, () => new Uint8Array())
    const whole = bytes.subarray(0, bytes.lastIndexOf(NEWLINE) + 1)
    const lines = new TextDecoder()
      .decode(whole)
      .split("\n")
      .filter((line) => line.trim())
    for (const [at, line] of lines.entries()) {
      const record = decodeLine(line)
      if (Option.isSome(record)) fold(next.past, record.value)
      else next.past.damaged++
      if (at % LINES_A_TURN === LINES_A_TURN - 1) yield* Effect.yieldNow
    }
    state = { ...next, offset: from + whole.length, size: from + bytes.length }
  }).pipe(Effect.scoped, Effect.uninterruptible)

  const compact = Effect.gen(function* () {
    yield* catchUp
    const tail = Buffer.concat(
      yield* Stream.runCollect(fs.stream(path, { offset: Math.max(0, state.size - KEPT_BYTES) })),
    )
    const kept = tail.subarray(tail.indexOf(NEWLINE) + 1)
    const totals = toBytes([carried(state.past, yield* Clock.currentTimeMillis)])
    yield* writeAtomically(yield* writeTarget(path), Buffer.concat([kept, totals]))
  })

  const flush = Effect.gen(function* () {
    if (unwritten.length === 0) return
    yield* hold
    yield* catchUp
    // A line that a full disk or a crash cut short must not swallow the next.
    const bytes = Buffer.concat([Buffer.from(state.offset < state.size ? "\n" : ""), toBytes(unwritten)])
    yield* fs.writeFile(path, bytes, { flag: "a", mode: 0o600 })
    unwritten = []
    // The records are safe, and the next append tries this again.
    if (state.size + bytes.length > MAX_HISTORY_BYTES) yield* Effect.catch(compact, Effect.logDebug)
  }).pipe(Effect.scoped, provide, Effect.uninterruptible)

  const append = Effect.fnUntraced(function* (records: ReadonlyArray<Happening>) {
    unwritten = [...unwritten, ...records]
    // The next read tries again, and says what is wrong.
    yield* Effect.catch(flush, Effect.logDebug)
  })

  const read = Effect.gen(function* () {
    yield* Effect.mapError(flush, (error) => {
      const message = `Cannot write ${path}: ${explain(error)}. This Pi keeps its records, and sends nothing until it can.`
      return new HistoryError({ message })
    })
    yield* Effect.mapError(catchUp, (error) => {
      const message = `Cannot read ${path}: ${explain(error)}. Nothing fires, since it says what already ran.`
      return new HistoryError({ message })
    })
    const { past } = state
    const damage = `${plural(past.damaged, "damaged line is", "damaged lines are")} skipped in ${path}.`
    return { past, warnings: past.damaged > 0 ? [damage] : [] }
  })

  return History.of({
    read: oneAtATime.withPermit(read),
    append: (records) =>
      records.length > 0 ? Effect.uninterruptible(oneAtATime.withPermit(append(records))) : Effect.void,
  })
})

export const HistoryLive = Layer.effect(History, make)
