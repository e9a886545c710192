import { expect, it } from "@effect/vitest"
import { Clock, Effect } from "effect"
import { TestClock } from "effect/testing"
import { AlarmLive, RECHECK_MS } from "../../src/layers/Alarm.ts"
import { Alarm } from "../../src/services/Alarm.ts"

const MINUTE_MS = 60_000
const YEAR_MS = 365 * 24 * 60 * MINUTE_MS

/** Sets an alarm on a wall clock that can jump while timers stand still, as in a suspend. */
const setAlarm = Effect.fnUntraced(function* (dueMs: number) {
  const timers = yield* TestClock.testClockWith(Effect.succeed)
  let offsetMs = 0
  const wallMs = () => timers.currentTimeMillisUnsafe() + offsetMs
  const wall = { ...timers, currentTimeMillisUnsafe: wallMs, currentTimeMillis: Effect.sync(wallMs) }
  const waiter = yield* Alarm.use((alarm) => alarm.until(dueMs)).pipe(
    Effect.provide(AlarmLive),
    Effect.provideService(Clock.Clock, wall),
    Effect.forkChild({ startImmediately: true }),
  )
  return { hasRung: () => waiter.pollUnsafe() !== undefined, jump: (byMs: number) => void (offsetMs += byMs) }
})

it.effect("rings at once for a time that has come", () =>
  Effect.gen(function* () {
    expect((yield* setAlarm(0)).hasRung()).toBe(true)
  }),
)

it.effect("waits a year, longer than a timer can, and rings on the millisecond", () =>
  Effect.gen(function* () {
    const alarm = yield* setAlarm(YEAR_MS + 1)
    yield* TestClock.adjust(10 * MINUTE_MS)
    alarm.jump(YEAR_MS - 20 * MINUTE_MS)
    yield* TestClock.adjust(10 * MINUTE_MS)
    expect(alarm.hasRung()).toBe(false)
    yield* TestClock.adjust(1)
    expect(alarm.hasRung()).toBe(true)
  }),
)

it.effect("rings soon after a suspend that passed its time", () =>
  Effect.gen(function* () {
    const alarm = yield* setAlarm(60 * MINUTE_MS)
    alarm.jump(90 * MINUTE_MS)
    yield* TestClock.adjust(RECHECK_MS)
    expect(alarm.hasRung()).toBe(true)
  }),
)

it.effect("waits longer when the clock is set back", () =>
  Effect.gen(function* () {
    const alarm = yield* setAlarm(1000)
    alarm.jump(-MINUTE_MS)
    yield* TestClock.adjust(MINUTE_MS + 999)
    expect(alarm.hasRung()).toBe(false)
    yield* TestClock.adjust(1)
    expect(alarm.hasRung()).toBe(true)
  }),
)
