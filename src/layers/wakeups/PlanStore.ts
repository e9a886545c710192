// Reads and writes the plan file, around editors that take no lock.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Semaphore from "effect/Semaphore"
import {
  type Block,
  blocksIn,
  MAX_PLAN_BYTES,
  parsePlan,
  PLAN_FILE,
  type Plan,
  printPlan,
} from "../../domain/wakeups/Plan.ts"
import { Environment } from "../../services/Environment.ts"
import type { Exchange } from "../../services/Exchange.ts"
import { type Edit, PlanError, PlanStore } from "../../services/PlanStore.ts"
import { capture } from "../capture.ts"
import { explain, modifiedMs, orMissing, replaceIfUnchanged, stampOf, writeTarget } from "../files.ts"
import { makeHold } from "../locking.ts"

/** How long an editor may take between emptying the file and filling it again. */
const SAVE_MS = 1000
const SAVE_POLL_MS = 50
/** File times are coarse, so a save this soon after the last may leave the same stamp. */
const STAMP_BLUR_MS = 20
const MAX_ATTEMPTS = 8
/** Parsed before Pi gets the thread back. */
const BLOCKS_A_TURN = 200

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true })

interface Version {
  readonly info: FileSystem.File.Info | undefined
  /** None if the file must be read again to know that it is unchanged. */
  readonly stamp: string | undefined
  readonly bytes: Uint8Array | undefined
  readonly plan: Plan
}

/** Gone, empty, ending within a line, or only the start of what it was. */
const looksUnfinished = (bytes: Uint8Array | undefined, last: Uint8Array | undefined): boolean =>
  bytes === undefined
    ? last !== undefined
    : bytes.at(-1) !== 0x0a ||
      (last !== undefined && bytes.length < last.length && Buffer.compare(bytes, last.subarray(0, bytes.length)) === 0)

const make = Effect.gen(function* () {
  const provide = yield* capture<Exchange | FileSystem.FileSystem | Path.Path>()
  const fs = yield* FileSystem.FileSystem
  const { agentDir, zone } = yield* Environment
  const path = (yield* Path.Path).join(agentDir, PLAN_FILE)
  const oneReader = yield* Semaphore.make(1)
  const { hold } = yield* makeHold("plan")
  let last: Version | undefined

  const unreadable = (cause: string): PlanError =>
    new PlanError({ message: `Cannot read the plan ${path}: ${cause}. It is left as it is, and nothing in it fires.` })
  const unwritable = (cause: string): PlanError =>
    new PlanError({ message: `Cannot write the plan ${path}: ${cause}. It is unchanged.` })

  const parse = Effect.fnUntraced(function* (bytes: Uint8Array | undefined, savedMs: number) {
    const notText = (): PlanError => unreadable("it is not UTF-8 text. Save it as UTF-8")
    const text = yield* Effect.try({ try: () => utf8.decode(bytes), catch: notText })
    if (text.includes("\0")) return yield* notText()
    const saved = { nowMs: savedMs, zone }
    const blocks: Array<Block> = []
    for (const block of blocksIn(text, saved, last?.plan))
      if (blocks.push(block) % BLOCKS_A_TURN === 0) yield* Effect.yieldNow
    return parsePlan(text, saved, last?.plan, blocks)
  })

  const load = Effect.gen(function* () {
    for (let waitedMs = 0; ; waitedMs += SAVE_POLL_MS) {
      const info = yield* orMissing(fs.stat(path))
      if (last?.stamp === stampOf(info)) return last
      if (info && info.type !== "File") return yield* unreadable("it is not a regular file")
      if (info && info.size > MAX_PLAN_BYTES) return yield* unreadable("it is over the limit of 10 MB")
      const bytes = info && (yield* orMissing(fs.readFile(path)))
      const nowMs = yield* Clock.currentTimeMillis
      const ageMs = info ? Math.abs(nowMs - modifiedMs(info)) : waitedMs
      const stamp = info && ageMs < STAMP_BLUR_MS ? undefined : stampOf(info)
      if (bytes && last?.bytes && Buffer.compare(bytes, last.bytes) === 0) return (last = { ...last, info, stamp })

      const isTorn = stampOf(info) !== stampOf(yield* orMissing(fs.stat(path)))
      if (!isTorn && !(ageMs < SAVE_MS && looksUnfinished(bytes, last?.bytes))) {
        const plan = yield* parse(bytes, info ? Math.min(modifiedMs(info), nowMs) : nowMs)
        return (last = { info, stamp, bytes, plan })
      }
      if (waitedMs > 3 * SAVE_MS) return yield* unreadable("something keeps writing to it")
      yield* Effect.sleep(SAVE_POLL_MS)
    }
  }).pipe(
    Effect.catchTag("PlatformError", (error) => unreadable(explain(error))),
    Semaphore.withPermit(oneReader),
  )

  /** Gives `false` if an editor saved since `from` was read. */
  const write = Effect.fnUntraced(
    function* (from: Version, plan: Plan) {
      const bytes = Buffer.from(printPlan(plan))
      if (bytes.length > MAX_PLAN_BYTES && plan.open.length > from.plan.open.length) {
        return yield* unwritable("it would grow past the limit of 10 MB")
      }
      // A rename would go through, but the user made it read-only for a reason.
      if (from.info && (from.info.mode & 0o200) === 0) return yield* unwritable("it is read-only")
      const isWritten = yield* replaceIfUnchanged(yield* writeTarget(path), from.bytes, bytes)
      last = isWritten ? { info: from.info, stamp: undefined, bytes, plan } : { ...from, stamp: undefined }
      return isWritten
    },
    Effect.catchTag("PlatformError", (error) => unwritable(explain(error))),
    Semaphore.withPermit(oneReader),
  )

  const update = Effect.fn("PlanStore.update")(
    function* <A, E>(edit: (plan: Plan) => Effect.Effect<Edit<A>, E>) {
      yield* Effect.mapError(hold, (error) => new PlanError({ message: error.message }))
      for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const from = yield* load
        const { plan, commit } = yield* edit(from.plan)
        const committed = yield* Effect.uninterruptible(
          Effect.when(commit, plan === from.plan ? Effect.succeed(true) : write(from, plan)),
        )
        if (committed._tag === "Some") return committed.value
      }
      return yield* unwritable("something keeps writing to it")
    },
    Effect.scoped,
    provide,
  )

  return PlanStore.of({ path, read: Effect.map(load, ({ plan }) => plan), update })
})

export const PlanStoreLive = Layer.effect(PlanStore, make)
