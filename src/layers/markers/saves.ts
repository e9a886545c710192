// Waits for each saved file's quiet time. A save is read once right away, so that a worker can start meanwhile.
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import { type Finding, unrecorded } from "../../domain/markers/Ledger.ts"
import type { Marker } from "../../domain/markers/Marker.ts"
import {
  afterRead,
  afterSave,
  companions,
  findFresh,
  isRestless,
  jobsIn,
  judgeAtMs,
  quietEndMs,
  readAtMs,
  type Unsettled,
} from "../../domain/markers/QuietTime.ts"
import { Examiner } from "./examine.ts"
import { makeHeadStart } from "./headStart.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"
import { ProjectFiles } from "./projectFiles.ts"
import { MarkerQueue } from "./queue.ts"

/** The most files without a new marker that are examined, and so in memory, at once. */
const BATCH = 200
const MID_SAVE_MS = 50

/** In milliseconds, by a clock that nobody sets. */
const uptimeMs = Effect.map(Clock.monotonicTimeNanos, (nanos) => Number(nanos / 1_000_000n))

const make = Effect.gen(function* () {
  const examiner = yield* Examiner
  const ledgerFile = yield* LedgerFile
  const panel = yield* Panel
  const project = yield* Project
  const projectFiles = yield* ProjectFiles
  const queue = yield* MarkerQueue
  const stirred = yield* Latch.make()
  const headStart = yield* makeHeadStart
  const unsettled = new Map<string, Unsettled>()
  let expected: Marker | undefined

  const expectNext = Effect.suspend(() => {
    const [first] = [...unsettled.values()].flatMap(jobsIn)
    if (first === expected) return Effect.void
    expected = first
    return queue.expect(first)
  })

  const add = Effect.fnUntraced(function* (file: string) {
    const [nowMs, wallMs] = [yield* uptimeMs, yield* Clock.currentTimeMillis]
    const saved = unsettled.get(file)
    unsettled.set(file, afterSave(saved, nowMs, wallMs))
    // A file that waits to be read has its alarm already.
    if (!saved?.unread) yield* stirred.open
    if (!saved) yield* project.rereadSettings
  })

  const read = Effect.fnUntraced(function* ([file, saved]: readonly [string, Unsettled]) {
    const { unread, ...rest } = unsettled.get(file) ?? saved
    unsettled.set(file, rest)
    const first = yield* projectFiles.read(file)
    // An editor empties or removes a file for a moment as it saves, which must not restart a marker's quiet time.
    const isMidSave = !first.text && rest.fresh.length > 0
    const { markers, modifiedMs } = isMidSave ? yield* Effect.delay(projectFiles.read(file), MID_SAVE_MS) : first
    const appeared = [...Arr.fromNullishOr(unread), { fromMs: modifiedMs, untilMs: modifiedMs }]
    const fresh = unrecorded(headStart.without(yield* ledgerFile.current), file, markers)
    const nowMs = yield* uptimeMs
    unsettled.set(file, afterRead(unsettled.get(file) ?? rest, fresh, appeared, nowMs))
    yield* headStart.dropIfOutdated(unsettled)
    yield* queue.onSave(file)
  })

  const judge = Effect.fnUntraced(function* (due: ReadonlyMap<string, Unsettled>, debounceMs: number) {
    const others = [...unsettled].filter(([file]) => !due.has(file))
    const files = new Map([...due, ...companions([...due.values()], others, debounceMs)])
    const endMs = [...due.values()].reduce((last, saved) => Math.max(last, quietEndMs(saved, debounceMs)), 0)
    const isUnchanged = (file: string): boolean => unsettled.get(file) === files.get(file)
    let accepted: ReadonlySet<string> = new Set()

    const accept = Effect.fnUntraced(function* (findings: ReadonlyArray<Finding>) {
      yield* Effect.sleep(Math.max(0, endMs - (yield* uptimeMs)))
      // A marker that no read has seen comes from a save that we have yet to hear of.
      for (const { file, marker } of findings) if (!findFresh(files.get(file), marker)) yield* add(file)
      // A file that is looked at early is recorded only if that starts no job.
      const withJobs = new Set(findings.filter(({ state }) => state.status === "queued").map(({ file }) => file))
      const isReady = ([file, saved]: readonly [string, Unsettled]): boolean =>
        isRestless(saved) || (isUnchanged(file) && (due.has(file) || !withJobs.has(file)))
      accepted = new Set([...files].filter(isReady).map(([file]) => file))
      return (file: string) => accepted.has(file)
    })
    yield* headStart.dropIfFromGit(due)
    const findings = yield* examiner.examineSaved(files, accept)
    yield* headStart.confirm(accepted)
    for (const file of accepted) {
      const { lastSaveMs = 0, unread } = unsettled.get(file) ?? {}
      if (unread) unsettled.set(file, afterSave(undefined, lastSaveMs, unread.untilMs))
      else unsettled.delete(file)
    }
    yield* examiner.announce(findings)
  })

  const pass = Effect.gen(function* () {
    const { debounceMs } = yield* project.settings
    const dueBy = (timeOf: typeof readAtMs, nowMs: number) =>
      [...unsettled].filter(([, saved]) => timeOf(saved, debounceMs) <= nowMs)
    const startMs = yield* uptimeMs
    // The notes that go with a job may have been saved a moment ago.
    const hasJob = dueBy(judgeAtMs, startMs).some(([, saved]) => jobsIn(saved).length > 0)
    const unread = hasJob ? [...unsettled].filter(([, saved]) => saved.unread) : dueBy(readAtMs, startMs)
    yield* Effect.forEach(unread, read, { discard: true })
    yield* expectNext
    yield* headStart.offer(unsettled)

    const quiet = dueBy(judgeAtMs, yield* uptimeMs)
    const due = new Map(quiet.filter(([, saved], at) => at < BATCH || saved.fresh.length > 0))
    if (due.size > 0) return yield* Effect.andThen(judge(due, debounceMs), expectNext)

    const nextMs = [...unsettled.values()].reduce(
      (first, saved) => Math.min(first, readAtMs(saved, debounceMs), judgeAtMs(saved, debounceMs)),
      Infinity,
    )
    const leftMs = nextMs - (yield* uptimeMs)
    yield* nextMs === Infinity ? stirred.await : Effect.timeoutOption(stirred.await, Math.max(0, Math.ceil(leftMs)))
  })
  yield* Effect.forkScoped(panel.supervisor.loop(pass, stirred))

  /** Whether a save of this file has yet to be examined. */
  const has = (file: string): boolean => unsettled.has(file)

  return { add, has }
})

export class Saves extends Context.Service<Saves>()("pi-rouse/markers/Saves", { make }) {}

export const SavesLive = Layer.effect(Saves, make)
