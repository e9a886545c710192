// Reads and writes the plan file, around editors that take no lock.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberHandle from "effect/FiberHandle"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Semaphore from "effect/Semaphore"
import { firstUnused } from "../domain/history/Revisions.ts"
import {
  type Block,
  blocksIn,
  MAX_PLAN_BYTES,
  parsePlan,
  type Plan,
  PLAN_FILE,
  printPlan,
} from "../domain/plan/Plan.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { History } from "../services/History.ts"
import { PlanError, PlanStore } from "../services/PlanStore.ts"
import { modifiedMs, orMissing, SAVE_MS, stampOf } from "./Files.ts"
import { bestEffort } from "./internal/bestEffort.ts"

const SAVE_POLL_MS = 50
/** File times are coarse, so a save this soon after the last may leave the same stamp. */
const STAMP_BLUR_MS = 20
const SETTLE_MS = 250
/** Parsed before Pi gets the thread back. */
const BLOCKS_AT_ONCE = 200
const NEWLINE = 0x0a

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true })

interface Version {
  readonly info: FileSystem.File.Info | undefined
  /** None if the file must be read again to know that it is unchanged. */
  readonly stamp: string | undefined
  readonly bytes: Uint8Array | undefined
  readonly plan: Plan
}

/** Whether an editor seems to be in the middle of a save: the file is gone, empty, ends mid-line, or has been cut short. */
const looksUnfinished = (bytes: Uint8Array | undefined, last: Uint8Array | undefined): boolean => {
  if (bytes === undefined) return last !== undefined
  if (bytes.at(-1) !== NEWLINE) return true
  return last !== undefined && bytes.length < last.length && Buffer.compare(bytes, last.subarray(0, bytes.length)) === 0
}

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { agentDir, zone } = yield* Environment
  const { dirname, join } = yield* Path.Path
  const { replaceIfUnchanged, writeTarget } = yield* Files
  const historyFile = yield* History
  const path = join(agentDir, PLAN_FILE)
  /** An empty file, which says that the plan's link once led to a plan. If it no longer does, its drive is away. */
  const linkNote = join(agentDir, "wakeup", "plan-was-linked")
  const oneReader = yield* Semaphore.make(1)
  const settling = yield* FiberHandle.make()
  let last: Version | undefined

  const unreadable = (fault: PlanError["fault"]): PlanError => new PlanError({ path, action: "read", fault })
  const unwritable = (fault: PlanError["fault"]): PlanError => new PlanError({ path, action: "write", fault })

  const parse = Effect.fnUntraced(function* (bytes: Uint8Array | undefined, savedMs: number) {
    const text = yield* Effect.try({ try: () => utf8.decode(bytes), catch: () => unreadable("NotText") })
    if (text.includes("\0")) return yield* unreadable("NotText")
    const saved = { nowMs: savedMs, zone }
    const blocks: Array<Block> = []
    for (const block of blocksIn(text, saved, last?.plan)) {
      blocks.push(block)
      if (blocks.length % BLOCKS_AT_ONCE === 0) yield* Effect.yieldNow
    }
    return parsePlan(text, saved, last?.plan, blocks)
  })

  const isLink = Effect.map(orMissing(fs.lstat(path)), (info) => info?.type === "SymbolicLink")
  const noteLink = Effect.gen(function* () {
    if (!(yield* isLink) || (yield* fs.exists(linkNote))) return
    yield* fs.makeDirectory(dirname(linkNote), { recursive: true, mode: 0o700 })
    yield* fs.writeFileString(linkNote, "")
  })
  const hasExisted = Effect.zipWith(
    fs.exists(linkNote),
    Effect.match(historyFile.read, {
      onSuccess: ({ history }) => firstUnused(history.revisions) > 0,
      onFailure: () => true,
    }),
    (isNoted, hasEntries) => isNoted || hasEntries || last?.bytes !== undefined,
  )

  const readVersion = Effect.gen(function* (): Effect.gen.Return<Version, PlanError | PlatformError> {
    for (let waitedMs = 0; ; waitedMs += SAVE_POLL_MS) {
      const info = yield* orMissing(fs.stat(path))
      const isAway = !info && (yield* isLink) && (yield* hasExisted)
      if (last?.stamp === stampOf(info) && !isAway) return last
      if (info && info.type !== "File") return yield* unreadable("NotAFile")
      if (info && info.size > MAX_PLAN_BYTES) return yield* unreadable("TooLarge")
      const bytes = info && (yield* orMissing(fs.readFile(path)))
      const nowMs = yield* Clock.currentTimeMillis
      const ageMs = info ? Math.abs(nowMs - modifiedMs(info)) : waitedMs
      const stamp = info && ageMs < STAMP_BLUR_MS ? undefined : stampOf(info)
      if (bytes && last?.bytes && Buffer.compare(bytes, last.bytes) === 0) return { ...last, info, stamp }

      const isTorn = stampOf(info) !== stampOf(yield* orMissing(fs.stat(path)))
      const isBeingSaved = isTorn || (ageMs < SAVE_MS && looksUnfinished(bytes, last?.bytes))
      if (!isBeingSaved) {
        if (isAway) return yield* unreadable("LinkToNothing")
        // The note matters only until the first entry, after which history shows that there was a plan.
        if (info) yield* bestEffort(noteLink)
        const plan = yield* parse(bytes, info ? Math.min(modifiedMs(info), nowMs) : nowMs)
        return { info, stamp, bytes, plan }
      }
      if (waitedMs > 3 * SAVE_MS) return yield* unreadable("Restless")
      yield* Effect.sleep(SAVE_POLL_MS)
    }
  })

  const load = Effect.gen(function* () {
    last = yield* readVersion
    return last
  }).pipe(
    Effect.catchTag("PlatformError", (cause) => new PlanError({ path, action: "read", cause })),
    Semaphore.withPermit(oneReader),
  )

  const write = Effect.fn("PlanStore.write")(function* <E>(read: Plan, plan: Plan, ahead: Effect.Effect<void, E>) {
    const from = last
    if (from?.plan !== read) return false
    const bytes = Buffer.from(printPlan(plan))
    if (bytes.length > MAX_PLAN_BYTES) return yield* unwritable("Full")
    // A rename would go through, but the user made it read-only for a reason.
    if (from.info && (from.info.mode & 0o200) === 0) return yield* unwritable("ReadOnly")
    yield* ahead
    const isWritten = yield* writeTarget(path).pipe(
      Effect.flatMap((target) => replaceIfUnchanged(target, from.bytes, bytes)),
      Effect.mapError((cause) => new PlanError({ path, action: "write", cause })),
    )
    last = isWritten ? { info: from.info, stamp: undefined, bytes, plan } : { ...from, stamp: undefined }
    return isWritten
  })

  const read = Effect.gen(function* () {
    const { plan, stamp } = yield* load
    // One more look settles the stamp, so that an idle Pi never has to read the file. Without it, the next read does.
    if (stamp === undefined) yield* FiberHandle.run(settling, Effect.delay(bestEffort(load), SETTLE_MS))
    return plan
  })

  return PlanStore.of({
    path,
    read,
    last: Effect.sync(() => last?.plan),
    write: (from, to, ahead) => oneReader.withPermit(write(from, to, ahead)),
  })
})

export const PlanStoreLive = Layer.effect(PlanStore, make)
