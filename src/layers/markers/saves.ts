// Waits for the quiet time after saves. Each save is read once right away, so that a worker can start meanwhile.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { afterSave, type QuietTime } from "../../domain/markers/Classify.ts"
import type { Examiner } from "./examine.ts"
import type { Jobs } from "./jobs.ts"
import type { Project } from "./project.ts"

export interface Saves {
  readonly add: (file: string) => Effect.Effect<void>
  /** Whether a save of this file has yet to be examined. */
  readonly has: (file: string) => boolean
}

/** Lets an editor finish writing before the first read. */
const GATHER_MS = 25
/** The last part of the quiet time, in which git is asked, so that the job need not wait for git afterwards. */
const LEAD = 0.05

/** In milliseconds, by a clock that nobody sets. */
const uptimeMs = Effect.map(Clock.monotonicTimeNanos, (nanos) => Number(nanos / 1_000_000n))

export const makeSaves = Effect.fnUntraced(function* (project: Project, examiner: Examiner, jobs: Jobs) {
  const stirred = yield* Latch.make()
  /** The time of each save that has not been read yet. */
  const unread = new Map<string, number>()
  let reading: string | undefined
  let quiet: QuietTime = { files: new Map(), endMs: 0 }

  const setQuiet = (next: QuietTime): Effect.Effect<void> => {
    if (next === quiet) return Effect.void
    quiet = next
    return jobs.expect([...next.files.values()].find(Boolean))
  }

  const read = Effect.fnUntraced(function* (file: string) {
    const endMs = (unread.get(file) ?? 0) + (yield* project.settings).debounceMs
    // The file must count as saved throughout, or a scan would hold its marker as one that was there before.
    reading = file
    unread.delete(file)
    const { markers } = yield* project.read(file)
    yield* setQuiet(afterSave(quiet, yield* project.ledger, file, markers, endMs))
    reading = undefined
    yield* jobs.onSave(file)
  })

  const forget = Effect.suspend(() => setQuiet({ ...quiet, files: new Map() }))
  const staysQuiet = Effect.gen(function* () {
    yield* Effect.sleep(Math.max(0, quiet.endMs - (yield* uptimeMs)))
    return ![...quiet.files].some(([file, fresh]) => fresh && unread.has(file))
  })

  const pass = Effect.gen(function* () {
    const leadMs = (yield* project.settings).debounceMs * LEAD
    const leftMs = quiet.endMs - leadMs - (yield* uptimeMs)
    yield* quiet.files.size === 0 ? stirred.await : Effect.timeoutOption(stirred.await, Math.max(0, leftMs))
    if (unread.size > 0) yield* Effect.sleep(GATHER_MS)
    yield* stirred.close
    yield* Effect.forEach(Array.from(unread.keys()), read, { discard: true })
    if (quiet.files.size === 0 || (yield* uptimeMs) < quiet.endMs - leadMs) return
    const findings = yield* Effect.onError(
      examiner.examine([...quiet.files.keys()], examiner.classifySave, staysQuiet),
      () => forget,
    )
    if (findings !== undefined) yield* Effect.andThen(forget, examiner.announce(findings))
  })
  yield* Effect.forkScoped(project.supervisor.loop(pass))

  return {
    add: Effect.fnUntraced(function* (file) {
      unread.set(file, yield* uptimeMs)
      yield* stirred.open
    }),
    has: (file) => unread.has(file) || reading === file || quiet.files.has(file),
  } satisfies Saves
})
