// Makes the checks of `if` and `watch`, a few at a time.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Schedule from "effect/Schedule"
import * as Semaphore from "effect/Semaphore"
import { polls } from "../../domain/plan/Entry.ts"
import type { Wait } from "../../domain/plan/Wait.ts"
import { entryAlert } from "../../domain/runs/Alert.ts"
import { brief } from "../../domain/Text.ts"
import { SECOND_MS } from "../../domain/Time.ts"
import {
  cannotRun,
  type Check,
  CHECK_BYTES,
  CHECK_MS,
  checkFrom,
  FAULTS_TO_TELL,
  faultsText,
  LastCheck,
  plainEnd,
  TRIAL_MS,
} from "../../domain/waits/Check.ts"
import { firstSeen, knownText, newsIn } from "../../domain/waits/News.ts"
import type { CheckVerdict, WaitingEntry, WaitTask } from "../../domain/waits/Tasks.ts"
import { giveUpMs, isWaiting, PROMPT_BYTES, waitedRecord, type WaitResult } from "../../domain/waits/WaitState.ts"
import { Alarm } from "../../services/Alarm.ts"
import { Alerts } from "../../services/Alerts.ts"
import { Environment } from "../../services/Environment.ts"
import { History, HistoryError } from "../../services/History.ts"
import { Shell, ShellError } from "../../services/Shell.ts"
import { Ui } from "../../services/Ui.ts"
import { WaitFileError } from "../../services/Waits.ts"
import type { WaitStore } from "./store.ts"

const MAX_AT_ONCE = 8
const MAX_PAUSE_MS = 30 * SECOND_MS
const PAUSE_GROWTH = 1.5

export const makeChecks = Effect.fnUntraced(function* (store: WaitStore) {
  const { home } = yield* Environment
  const alarm = yield* Alarm
  const alerts = yield* Alerts
  const fs = yield* FileSystem.FileSystem
  const historyFile = yield* History
  const shell = yield* Shell
  const ui = yield* Ui
  const permits = yield* Semaphore.make(MAX_AT_ONCE)

  const runFor = Effect.fn("Waits.check")(function* (limitMs: number, wait: Wait, folder: string, faults?: number) {
    let printed = Buffer.alloc(0)
    const onOutput = (bytes: Uint8Array) =>
      Effect.sync(() => void (printed = Buffer.concat([printed, bytes]).subarray(-CHECK_BYTES)))
    const result = yield* Effect.timeoutOrElse(shell.run(wait.command, folder, { onOutput }), {
      duration: limitMs,
      orElse: () => Effect.succeed({ output: printed.toString(), stdout: "", hasStderr: false }),
    })
    return checkFrom(wait, result, yield* Clock.currentTimeMillis, faults)
  })

  const check = Effect.fnUntraced(function* ({ entry, folder }: WaitTask, last: LastCheck | undefined) {
    const { index, wait } = entry
    const made = yield* permits.withPermit(runFor(CHECK_MS, wait, folder, last?.faults))
    yield* store.writeCheck(index, made)
    if (made.faults === FAULTS_TO_TELL && !cannotRun(made)) {
      yield* ui.notify(faultsText(index, made), "warning")
      yield* alerts.send(entryAlert("waiting", entry, home, "has a broken check", faultsText(index, made)))
    }
    return made
  })

  const baseline = Effect.fnUntraced(function* (task: WaitTask) {
    const { index, wait } = task.entry
    if (!(yield* store.readSeen(index, wait))) yield* store.writeSeen(index, firstSeen(yield* check(task, undefined)))
  })

  const findNews = Effect.fnUntraced(function* ({ index, wait }: WaitingEntry, made: Check) {
    const seen = yield* store.readSeen(index, wait)
    if (!seen) return yield* Effect.as(store.writeSeen(index, firstSeen(made)), undefined)
    const { history } = yield* historyFile.read
    const text = knownText(seen, history.waits.get(index)?.answeredMs)
    const news = made.faults === 0 ? newsIn(text, made.stdout) : undefined
    if (!news && text === undefined && made.faults === 0) yield* store.writeSeen(index, firstSeen(made))
    if (!news) return undefined
    yield* store.writeSeen(index, { wait: seen.wait, text, next: { atMs: made.atMs, text: made.stdout } })
    const bytes = Buffer.from(news.text)
    const log = bytes.length > PROMPT_BYTES ? yield* store.openLog(store.logPath(index, made.atMs)) : undefined
    if (log) yield* log.write(bytes)
    return { result: news.result, output: plainEnd(news.text, PROMPT_BYTES), log: log?.path() }
  }, Effect.scoped)

  /** Checks until there is a verdict, or a result in history. `onPause` runs after each check that a one-off must repeat. */
  const untilResult = Effect.fnUntraced(
    function* (
      task: WaitTask,
      onPause: Effect.Effect<void>,
    ): Effect.fn.Return<CheckVerdict | undefined, ShellError | WaitFileError | HistoryError> {
      const { entry } = task
      // The snapshot that asked for this check may be older than the last one's result.
      if (!isWaiting(entry, (yield* historyFile.read).history)) return undefined
      const limitMs = giveUpMs(entry, entry.slotMs)
      let last = yield* store.readCheck(entry.index, entry.wait)
      for (let pauseMs = SECOND_MS; ; pauseMs = Math.min(pauseMs * PAUSE_GROWTH, MAX_PAUSE_MS)) {
        let made: Check | undefined
        if (last?.trialOfMs === entry.slotMs) last = { ...last, trialOfMs: undefined }
        else last = made = yield* check(task, last)
        const { atMs, exitCode, output } = last
        if (cannotRun(last))
          return { _tag: "Broken", reason: `its condition exited ${exitCode}: ${brief(output, 200)}` }
        const found: WaitResult | undefined =
          entry.wait.kind === "watch"
            ? made && (yield* findNews(entry, made))
            : exitCode === 0
              ? { result: "held", output }
              : undefined
        const result = found ?? (polls(entry) && atMs >= limitMs ? { result: "timeout", output } : undefined)
        if (result) return yield* Effect.as(historyFile.append([waitedRecord(entry, atMs, result)]), undefined)
        if (entry.rule) return { _tag: "Pass", atMs }
        yield* onPause
        yield* Effect.timeoutOption(alarm.until(limitMs), pauseMs)
      }
    },
    Effect.catchTag("ShellError", ({ message }) =>
      Effect.succeed<CheckVerdict>({ _tag: "Broken", reason: `its condition could not run: ${message}` }),
    ),
    // A check says nothing if its folder has gone away meanwhile, so it is made again.
    (effect, { folder }) =>
      Effect.repeat(effect, {
        until: (verdict) => (verdict ? Effect.orElseSucceed(fs.exists(folder), () => true) : Effect.succeed(true)),
        schedule: Schedule.spaced(MAX_PAUSE_MS),
      }),
  )

  return { trial: (wait: Wait, folder: string) => runFor(TRIAL_MS, wait, folder), baseline, untilResult }
})
