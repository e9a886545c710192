// The simulated machine's time: a `TestClock` for sleeps, and a wall clock on top of it that can jump.
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import type * as Layer from "effect/Layer"
import * as References from "effect/References"
import * as Scheduler from "effect/Scheduler"
import type * as Scope from "effect/Scope"
import * as TestClock from "effect/testing/TestClock"
import { alarmLayer, RECHECK_MS } from "../layers/Alarm.ts"
import type { Alarm } from "../services/Alarm.ts"

const MAX_TURNS = 1_000_000
const MAX_STEP_MS = 10 * 60_000

export interface Time {
  /** What every fiber of the simulation must run with. */
  readonly context: Context.Context<never>
  readonly alarm: Layer.Layer<Alarm>
  readonly now: () => number
  /** Runs an effect inside the simulation until all is quiet again. Time passes only if the effect waits for it. */
  readonly step: <A, E>(effect: Effect.Effect<A, E>) => Effect.Effect<A, E>
  readonly advance: (ms: number) => Effect.Effect<void>
  /** Moves the wall clock while no timer counts. */
  readonly jump: (ms: number) => Effect.Effect<void>
  /** Lets time pass in which timers count and nothing runs. */
  readonly oversleep: (ms: number) => Effect.Effect<void>
}

export const makeTime = Effect.fnUntraced(function* (startMs: number): Effect.fn.Return<Time, never, Scope.Scope> {
  const timers = yield* TestClock.make()
  // This also tells it that time is being advanced, so it does not warn.
  yield* timers.adjust(0)
  let offsetMs = startMs
  const now = (): number => timers.currentTimeMillisUnsafe() + offsetMs
  const nanos = (): bigint => BigInt(Math.floor(now())) * 1_000_000n
  /** While this is closed, a timer that has fired holds its fiber back. */
  let waking: Latch.Latch | undefined
  const clock: Clock.Clock = {
    ...timers,
    sleep: (duration) => Effect.flatMap(timers.sleep(duration), () => waking?.await ?? Effect.void),
    currentTimeMillisUnsafe: now,
    currentTimeMillis: Effect.sync(now),
    currentTimeNanosUnsafe: nanos,
    currentTimeNanos: Effect.sync(nanos),
  }

  // One queue for all fibers, so that a run's order depends on nothing but its steps.
  let tasks: Array<() => void> = []
  let isDrainDue = false
  const drain = (): void => {
    for (let turns = 0; tasks.length > 0; turns++) {
      if (turns > MAX_TURNS) throw new Error("The simulation spins: its fibers keep running while no time passes.")
      const due = tasks
      tasks = []
      for (const task of due) task()
    }
  }
  const dispatcher: Scheduler.SchedulerDispatcher = {
    flush: drain,
    scheduleTask: (task) => {
      tasks.push(task)
      // For when the test itself waits on a fiber, and so is not there to settle.
      if (isDrainDue) return
      isDrainDue = true
      queueMicrotask(() => {
        isDrainDue = false
        drain()
      })
    },
  }
  const standard = new Scheduler.MixedScheduler()
  const scheduler: Scheduler.Scheduler = {
    executionMode: standard.executionMode,
    shouldYield: (fiber) => standard.shouldYield(fiber),
    makeDispatcher: () => dispatcher,
  }
  const context = Context.make(Clock.Clock, clock).pipe(
    Context.add(Scheduler.Scheduler, scheduler),
    // In Pi, the log is a file that nobody sees.
    Context.add(References.MinimumLogLevel, "Error"),
  )
  const settle = Effect.sync(drain)

  /** Lets `ms` pass, or less if `isOver` holds sooner. */
  const pass = Effect.fnUntraced(function* (ms: number, isOver?: () => boolean) {
    const endMs = timers.currentTimeMillisUnsafe() + ms
    yield* settle
    while (!isOver?.() && timers.currentTimeMillisUnsafe() < endMs) {
      // One timer at a time, on the simulation's own queue.
      const stepMs = Math.min(timers.stateUnsafe().sleeps[0]?.[0] ?? endMs, endMs)
      Effect.runForkWith(context)(timers.setTime(stepMs))
      yield* settle
    }
  })

  // A script is inside the simulation already, and must leave the passing of time to the test.
  const isInside = Effect.map(Clock.Clock, (current) => current === clock)
  const advance: Time["advance"] = (ms) => Effect.flatMap(isInside, (is) => (is ? Effect.sleep(ms) : pass(ms)))
  const step: Time["step"] = Effect.fnUntraced(function* (effect) {
    if (yield* isInside) return yield* effect
    const fiber = Effect.runForkWith(context)(effect)
    yield* pass(MAX_STEP_MS, () => fiber.pollUnsafe() !== undefined)
    return yield* (
      fiber.pollUnsafe() ?? Effect.die(new Error("A step did not end in 10 minutes. Is its Pi frozen or dead?"))
    )
  })

  // The real alarm looks at the clock every two seconds. This one is told of a jump, and takes that long to notice.
  const jumped = yield* Latch.make()
  const noticeJump = Effect.andThen(jumped.await, Effect.sleep(RECHECK_MS))
  const alarm = alarmLayer((leftMs) => Effect.asVoid(Effect.timeoutOption(noticeJump, leftMs)))
  const jump = (ms: number): Effect.Effect<void> =>
    step(
      Effect.gen(function* () {
        offsetMs += ms
        yield* jumped.release
      }),
    )

  const oversleep = Effect.fnUntraced(function* (ms: number) {
    const asleep = yield* Latch.make()
    waking = asleep
    yield* pass(ms)
    waking = undefined
    yield* step(Effect.andThen(asleep.open, jumped.release))
  })

  return { context, alarm, now, step, advance, jump, oversleep }
})
