// Makes the checks of `if` and `watch`, a few at a time.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { answeredMs } from "../../domain/history/Waits.ts"
import { keepEnd } from "../../domain/Output.ts"
import { polls } from "../../domain/plan/Entry.ts"
import { checkKindOf, type Wait } from "../../domain/plan/Wait.ts"
import { entryAlert } from "../../domain/runs/Alert.ts"
import type { Setup } from "../../domain/setup/Setup.ts"
import { SECOND_MS } from "../../domain/Time.ts"
import { firstBaseline, knownFrom, NOTHING_KNOWN } from "../../domain/waits/Baseline.ts"
import {
  cannotRun,
  cannotRunReason,
  type Check,
  CHECK_BYTES,
  CHECK_MS,
  checkFrom,
  COULD_NOT_RUN,
  FAULTS_TO_TELL,
  faultsEventText,
  faultsText,
  LastCheck,
  lastLines,
  LOOK_AGAIN_MS,
  MAX_LOOKS,
  TRIAL_MS,
} from "../../domain/waits/Check.ts"
import type { CheckVerdict, WaitingEntry } from "../../domain/waits/Tasks.ts"
import type { CheckKind } from "../../domain/waits/WaitKind.ts"
import { giveUpMs, isWaiting, PROMPT_BYTES, waitedRecord } from "../../domain/waits/WaitState.ts"
import { Alarm } from "../../services/Alarm.ts"
import { Alerts } from "../../services/Alerts.ts"
import { Environment } from "../../services/Environment.ts"
import { History } from "../../services/History.ts"
import { Obstructed } from "../../services/Setups.ts"
import { Shell, ShellError } from "../../services/Shell.ts"
import { Ui } from "../../services/Ui.ts"
import { inPieces } from "../internal/inPieces.ts"
import type { Supervisor } from "../internal/supervisor.ts"
import { timeLimit } from "../internal/timeLimit.ts"
import { makeWaitLogs } from "./logs.ts"
import type { WaitStore } from "./store.ts"

const MAX_AT_ONCE = 8
const MAX_PAUSE_MS = 30 * SECOND_MS
const PAUSE_GROWTH = 1.5

/** A check that was just made, or a trial that was read from its file, which has no `stdout`. */
type Look = LastCheck & Partial<Check>

/** In place of a result: lines have gone, and that may pass. */
const LOOK_AGAIN = "look again"

interface Pacing {
  /** A one-off runs these two between its checks. */
  readonly onPause: Effect.Effect<void>
  readonly beforeNext: Effect.Effect<void>
  /** Repeats what the disk has refused, so that the command need not run again for that. */
  readonly retry: Supervisor["retry"]
}

export const makeChecks = Effect.fnUntraced(function* (store: WaitStore) {
  const { home } = yield* Environment
  const alarm = yield* Alarm
  const alerts = yield* Alerts
  const historyFile = yield* History
  const shell = yield* Shell
  const ui = yield* Ui
  const logs = yield* makeWaitLogs
  const permits = yield* Semaphore.make(MAX_AT_ONCE)

  const runFor = Effect.fn("Waits.check")(function* (limitMs: number, wait: Wait, setup: Setup, faults?: number) {
    const printed = keepEnd(CHECK_BYTES)
    const onOutput = (bytes: Uint8Array) => Effect.sync(() => printed.add(bytes))
    const result = yield* shell
      .run(wait.command, setup, { onOutput })
      .pipe(timeLimit(limitMs, () => Effect.succeed({ output: printed.text(), stdout: "", hasStderr: false })))
    return checkFrom(wait, result, yield* Clock.currentTimeMillis, faults)
  })

  const makeCheck = Effect.fnUntraced(function* (entry: WaitingEntry, setup: Setup, last: LastCheck | undefined) {
    const { index, wait } = entry
    const made = yield* permits.withPermit(runFor(CHECK_MS, wait, setup, last?.faults))
    yield* store.writeCheck(index, made)
    if (made.faults === FAULTS_TO_TELL && !cannotRun(made)) {
      yield* ui.notify(faultsText(index, made), "warning")
      yield* alerts.send(entryAlert("waiting", entry, home, "has a broken check", faultsEventText(index, made)))
    }
    return made
  })

  const baseline = Effect.fnUntraced(function* (entry: WaitingEntry, setup: Setup) {
    const { index, wait } = entry
    if (yield* store.readBaseline(index, wait)) return
    const first = yield* makeCheck(entry, setup, undefined)
    yield* store.writeBaseline(index, firstBaseline(first))
  })

  const findNews = Effect.fnUntraced(function* (entry: WaitingEntry, kind: CheckKind, made: Check, isSure: boolean) {
    const { index, wait } = entry
    const kept = yield* store.readBaseline(index, wait)
    if (!kept) {
      yield* store.writeBaseline(index, firstBaseline(made))
      return undefined
    }
    const { history } = yield* historyFile.read
    // Another Pi may have found the news meanwhile, and what it has kept belongs to the result that counts.
    if (!isWaiting(entry, history)) return undefined
    const known = knownFrom(kept, answeredMs(history.waits, index))
    const news = made.faults === 0 ? yield* inPieces(kind.find(made, known)) : undefined
    if (!news) {
      // History names only the last wait that was answered, so answered news must be in this file before the next.
      const next = known.text === undefined ? firstBaseline(made) : { wait: kept.wait, ...known }
      if (next.text !== kept.text) yield* store.writeBaseline(index, next)
      return undefined
    }
    if (news.isDoubtful && !isSure) return LOOK_AGAIN
    const next = { atMs: made.atMs, text: made.stdout, lostSize: news.lostSize }
    yield* store.writeBaseline(index, { wait: kept.wait, ...known, next })
    const bytes = Buffer.from(news.text)
    const log = bytes.length > PROMPT_BYTES ? yield* logs.open(logs.pathFor(index, made.atMs)) : undefined
    if (log) yield* log.write(bytes)
    return { result: news.result, output: lastLines(news.text, PROMPT_BYTES), log: log?.path() }
  }, Effect.scoped)

  /** What this check lets its entry fire with, if anything. A stored trial brings a watch no news. */
  const findingOf = Effect.fnUntraced(function* (entry: WaitingEntry, check: Look, isSure: boolean) {
    const { stdout } = check
    const kind = checkKindOf(entry.wait)
    if (kind?.hasBaseline)
      return stdout === undefined ? undefined : yield* findNews(entry, kind, { ...check, stdout }, isSure)
    const found = kind && (yield* inPieces(kind.find({ ...check, stdout: stdout ?? "" }, NOTHING_KNOWN)))
    return found && { result: found.result, output: found.text }
  })

  const resultOf = Effect.fnUntraced(function* (entry: WaitingEntry, check: Look, isSure: boolean) {
    const isGivenUp = polls(entry) && check.atMs >= giveUpMs(entry)
    const timeout = isGivenUp ? ({ result: "timeout", output: check.output } as const) : undefined
    return (yield* findingOf(entry, check, isSure)) ?? timeout
  })

  /** Two Pis may check one slot at once, and the baseline must be that of the result that counts. */
  const recordResult = Effect.fnUntraced(function* (entry: WaitingEntry, check: Look, isSure: boolean) {
    if (checkKindOf(entry.wait)?.hasBaseline) yield* store.holdBaseline(entry.index)
    const result = yield* resultOf(entry, check, isSure)
    if (result && result !== LOOK_AGAIN) yield* historyFile.append([waitedRecord(entry, check.atMs, result)])
    return result
  }, Effect.scoped)

  /** Checks again while the result is in doubt, and gives the check that counts. The timer's Pi stays for all of that. */
  const settle = Effect.fnUntraced(function* (
    entry: WaitingEntry,
    first: Look,
    setupNow: Effect.Effect<Setup, Obstructed>,
    retry: Pacing["retry"],
  ) {
    let check = first
    let isSure = false
    for (let looks = 1; ; looks++) {
      const result = cannotRun(check) ? undefined : yield* retry(recordResult(entry, check, isSure))
      if (result !== LOOK_AGAIN) return { check, result }
      yield* Effect.sleep(LOOK_AGAIN_MS)
      const again: Check = yield* makeCheck(entry, yield* setupNow, check)
      isSure = again.stdout === check.stdout || looks + 1 === MAX_LOOKS
      check = again
    }
  })

  /** What the shell said is kept as the last check, where the user can read it. */
  const notStarted = Effect.fnUntraced(function* ({ index, wait }: WaitingEntry, { message }: ShellError) {
    const result = { exitCode: COULD_NOT_RUN, output: message, stdout: "", hasStderr: true }
    const check = checkFrom(wait, result, yield* Clock.currentTimeMillis)
    yield* store.writeCheck(index, check)
    return { _tag: "Broken", reason: cannotRunReason(index, check) } satisfies CheckVerdict
  })

  /** Checks until there is a verdict, or a result in history. Each check has the setup as it is then. */
  const untilResult = Effect.fnUntraced(
    function* (
      entry: WaitingEntry,
      setupNow: Effect.Effect<Setup, Obstructed>,
      { onPause, beforeNext, retry }: Pacing,
    ): Effect.fn.Return<CheckVerdict | undefined, ShellError | Obstructed> {
      // The snapshot that asked for this check may be older than the last one's result.
      if (!isWaiting(entry, (yield* retry(historyFile.read)).history)) return undefined
      const last = yield* store.readCheck(entry.index, entry.wait)
      let first = last?.trialOfMs === entry.slotMs ? last : yield* makeCheck(entry, yield* setupNow, last)
      for (let pauseMs = SECOND_MS; ; pauseMs = Math.min(pauseMs * PAUSE_GROWTH, MAX_PAUSE_MS)) {
        const { check, result } = yield* settle(entry, first, setupNow, retry)
        const { atMs } = check
        if (cannotRun(check)) return { _tag: "Broken", reason: cannotRunReason(entry.index, check) }
        if (result) return undefined
        if (entry.rule) return { _tag: "Pass", atMs }
        // The timer's Pi exits at `onPause`, so that must follow a real check and not a stored trial.
        if (check !== last) yield* onPause
        yield* Effect.timeoutOption(alarm.until(giveUpMs(entry)), pauseMs)
        yield* beforeNext
        first = yield* makeCheck(entry, yield* setupNow, check)
      }
    },
    (effect, entry) => Effect.catchTag(effect, "ShellError", (error) => notStarted(entry, error)),
    // A check says nothing if its project has gone away meanwhile.
    (effect, _, setupNow) => Effect.tap(effect, (verdict) => (verdict ? setupNow : Effect.void)),
  )

  return { trial: (wait: Wait, setup: Setup) => runFor(TRIAL_MS, wait, setup), baseline, untilResult }
})
