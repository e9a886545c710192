// Waits for the quiet time after saves. Each save gets a first look at once, so a worker can start meanwhile.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import type { Marker } from "../../domain/markers/Marker.ts"
import { unknown } from "../../domain/markers/Ledger.ts"
import { announce, examine, judgeSave } from "./examine.ts"
import { Project, surviving } from "./Project.ts"

export interface Saves {
  readonly add: (file: string) => Effect.Effect<void>
  /** Whether a save of this file has yet to be judged. */
  readonly has: (file: string) => boolean
}

/** Lets an editor finish writing before the first look. */
const GATHER_MS = 25
/** Git is asked in this last part of the quiet time, so that the job need not wait for it. */
const LEAD = 0.05

/** In milliseconds, by a clock that nobody sets. */
const now = Effect.map(Clock.monotonicTimeNanos, (nanos) => Number(nanos / 1_000_000n))

/** `onSave` hears of each save at its first look. */
export const makeSaves = Effect.fnUntraced(function* (onSave: (file: string) => Effect.Effect<void>) {
  const project = yield* Project
  const stirred = yield* Latch.make()
  /** The time of each save that has had no look. */
  const unseen = new Map<string, number>()
  /** The files that wait for the quiet time, each with its first new marker. */
  const pending = new Map<string, Marker | undefined>()
  let quietAtMs = 0

  const look = Effect.fnUntraced(function* (file: string) {
    const savedMs = unseen.get(file) ?? 0
    const wasPending = pending.has(file)
    // The file must count as saved throughout, or a survey could hold its marker.
    pending.set(file, pending.get(file))
    unseen.delete(file)
    const { markers } = yield* project.read(file)
    const ledger = yield* project.ledger
    const [fresh] = unknown(ledger, file, markers)
    const isRecorded = ledger.entries.some((entry) => entry.present && entry.file === file)
    if (fresh === undefined && !isRecorded && !wasPending) return void pending.delete(file)
    // Only the typing of a marker puts the quiet time off. A log that never rests would starve the others.
    if (fresh !== undefined || (pending.size === 1 && !wasPending)) {
      quietAtMs = Math.max(quietAtMs, savedMs + (yield* project.settings).debounceMs)
    }
    pending.set(file, fresh)
    yield* project.show({ waiting: [...pending.values()].find(Boolean) })
  })

  const forget = Effect.suspend(() => {
    pending.clear()
    return project.show({ waiting: undefined })
  })
  const staysQuiet = Effect.gen(function* () {
    yield* Effect.sleep(Math.max(0, quietAtMs - (yield* now)))
    return ![...pending].some(([file, fresh]) => fresh && unseen.has(file))
  })
  const settle = Effect.gen(function* () {
    const findings = yield* examine([...pending.keys()], judgeSave, staysQuiet).pipe(Effect.onError(() => forget))
    if (findings !== undefined) yield* Effect.andThen(forget, announce(findings))
  })

  const pass = Effect.gen(function* () {
    const leadMs = (yield* project.settings).debounceMs * LEAD
    const leftMs = quietAtMs - leadMs - (yield* now)
    yield* pending.size === 0 ? stirred.await : Effect.timeoutOption(stirred.await, Math.max(0, leftMs))
    if (unseen.size > 0) yield* Effect.sleep(GATHER_MS)
    yield* stirred.close
    for (const file of Array.from(unseen.keys())) {
      yield* look(file)
      yield* onSave(file)
    }
    if (pending.size > 0 && (yield* now) >= quietAtMs - leadMs) yield* settle
  })
  yield* surviving(pass).pipe(Effect.forever, Effect.forkScoped)

  return {
    add: Effect.fnUntraced(function* (file) {
      unseen.set(file, yield* now)
      yield* stirred.open
    }),
    has: (file) => unseen.has(file) || pending.has(file),
  } satisfies Saves
})
