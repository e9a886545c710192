// Gives each wait that this Pi is at work on a fiber of its own, so that a slow one delays no other.
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as Fiber from "effect/Fiber"
import * as FiberMap from "effect/FiberMap"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import { isBeingEdited, type Plan } from "../domain/plan/Plan.ts"
import { checkKindOf } from "../domain/plan/Wait.ts"
import { termsOf } from "../domain/setup/Setup.ts"
import { explain } from "../domain/Text.ts"
import { firstBaseline } from "../domain/waits/Baseline.ts"
import { LastCheck } from "../domain/waits/Check.ts"
import { type CheckVerdict, hasWait, taskKey, type WaitingEntry, type WaitTask } from "../domain/waits/Tasks.ts"
import { hasOwnLimit, MAX_WAIT_MS } from "../domain/waits/WaitState.ts"
import { AgentFolder } from "../services/AgentFolder.ts"
import { Alarm } from "../services/Alarm.ts"
import { Problems } from "../services/Problems.ts"
import { OBSTRUCTED_PAUSE_MS, Setups } from "../services/Setups.ts"
import { Ui } from "../services/Ui.ts"
import { Waits } from "../services/Waits.ts"
import { makeSupervisor } from "./internal/supervisor.ts"
import { whileAwake } from "./internal/timeLimit.ts"
import { makeAfter } from "./waits/after.ts"
import { makeChecks } from "./waits/checks.ts"
import { makeWaitStore } from "./waits/store.ts"

/** A task that has begun. */
interface Begun {
  /** As the scheduler last gave it. */
  task: WaitTask
  readonly updated: Latch.Latch
  isBusy: boolean
  verdict?: CheckVerdict | undefined
}

const make = Effect.gen(function* () {
  const { announceWrite } = yield* AgentFolder
  const alarm = yield* Alarm
  const problems = yield* Problems
  const setups = yield* Setups
  const ui = yield* Ui
  const store = yield* makeWaitStore
  const checks = yield* makeChecks(store)
  const after = yield* makeAfter
  const fibers = yield* FiberMap.make<string>()
  // As an answer, a fault also sets the exit code of a print run.
  const supervisor = makeSupervisor((problem) => ui.answer(problem, "error"))
  const begun = new Map<string, Begun>()
  /** The same tasks by their entry's number. An entry has one at most. */
  let byIndex = new Map<number, Begun>()

  /** Returns when a command that begins now must end. The entry's `until` may change while it runs. */
  const untilLimit = Effect.fnUntraced(function* (mine: Begun) {
    const day = yield* Effect.forkChild(whileAwake(MAX_WAIT_MS))
    const reached = Effect.suspend(() => {
      const { entry } = mine.task
      const untilItsEnd = entry.untilMs === undefined ? Effect.never : alarm.until(entry.untilMs)
      return hasOwnLimit(entry) ? untilItsEnd : Effect.raceFirst(untilItsEnd, Fiber.join(day))
    })
    const isReached = Effect.raceFirst(Effect.as(reached, true), Effect.as(mine.updated.await, false))
    yield* Effect.repeat(isReached, { until: (isOver) => isOver })
  })

  /** Tells the scheduler that this task no longer keeps the timer's Pi from exiting. */
  const rest = Effect.fnUntraced(function* (mine: Begun) {
    if (!mine.isBusy) return
    mine.isBusy = false
    yield* announceWrite
  })

  /** What keeps a first check from beginning, such as an outage, keeps the later ones too. */
  const untilAllowed = Effect.fnUntraced(function* (mine: Begun) {
    while (!mine.task.mayBegin) yield* Effect.andThen(rest(mine), mine.updated.await)
  })

  const perform = Effect.fnUntraced(function* (mine: Begun) {
    const { task } = mine
    const { entry } = task
    const setupNow = setups.of(termsOf(entry))
    if (task.work === "baseline") yield* Effect.catch(checks.baseline(entry, yield* setupNow), problems.show)
    if (task.work === "command") yield* after(entry, yield* setupNow, untilLimit(mine), supervisor.retry)
    if (task.work === "check") {
      mine.verdict = yield* checks.untilResult(entry, setupNow, {
        onPause: rest(mine),
        beforeNext: untilAllowed(mine),
        retry: (step) => supervisor.retry(Effect.tapError(step, () => rest(mine))),
      })
    }
  })

  const work = Effect.fnUntraced(function* (key: string, mine: Begun) {
    const { task } = mine
    // The scheduler's next pass finds the obstacle too, and tells the user.
    yield* Effect.catchTag(perform(mine), "Obstructed", () => Effect.sleep(OBSTRUCTED_PAUSE_MS))
    // A baseline or a verdict stays in `begun`, so that it is not repeated. Any other result is in history, so the task
    // may begin again, as when another Pi's command dies.
    if (task.work !== "baseline" && !mine.verdict) begun.delete(key)
    mine.isBusy = false
    yield* announceWrite
  })

  const showBug = (defect: unknown): Effect.Effect<void> => problems.show(`pi-rouse hit a bug: ${explain(defect)}`)

  const follow = Effect.fnUntraced(function* (tasks: ReadonlyArray<WaitTask>, plan: Plan) {
    const wanted = new Map(tasks.map((task) => [taskKey(task), task]))
    for (const [key, { task }] of begun) {
      if (wanted.has(key) || (task.work === "command" && isBeingEdited(plan, task.entry.index))) continue
      begun.delete(key)
      yield* FiberMap.remove(fibers, key)
    }
    for (const [key, task] of wanted) {
      const known = begun.get(key)
      if (known) {
        known.task = task
        yield* known.updated.release
      }
      if (known || !task.mayBegin) continue
      const mine: Begun = { task, updated: yield* Latch.make(), isBusy: true }
      begun.set(key, mine)
      yield* FiberMap.run(fibers, key, Effect.catchDefect(work(key, mine), showBug))
    }
    byIndex = new Map(Array.from(begun.values(), (one) => [one.task.entry.index, one]))
  })

  return Waits.of({
    trial: checks.trial,
    keepTrial: Effect.fnUntraced(function* (index, wait, trial) {
      // A slow check may yet succeed in the longer time that it has later, and that is then what the watch starts from.
      if (checkKindOf(wait)?.hasBaseline && trial.exitCode !== undefined)
        yield* store.writeBaseline(index, firstBaseline(trial))
      yield* store.writeCheck(index, trial)
    }),
    lastChecks: Effect.fnUntraced(function* (entries) {
      const found = new Map<number, LastCheck>()
      const read = Effect.fnUntraced(function* ({ index, wait }: WaitingEntry) {
        const check = checkKindOf(wait) && (yield* store.readCheck(index, wait))
        if (check) found.set(index, check)
      })
      yield* Effect.forEach(entries.filter(hasWait), read, { concurrency: 8, discard: true })
      return found
    }),
    follow,
    verdictOf: ({ index, slotMs, wait }) => {
      const { task, verdict } = byIndex.get(index) ?? {}
      return task?.entry.slotMs === slotMs && Equal.equals(task.entry.wait, wait) ? verdict : undefined
    },
    isBusy: ({ index }) => byIndex.get(index)?.isBusy ?? false,
    sweep: store.sweep,
  })
})

export const WaitsLive = Layer.effect(Waits, make)
