// Sends each event everywhere that the settings say, without ever holding up its sender.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as Layer from "effect/Layer"
import * as Random from "effect/Random"
import * as Schedule from "effect/Schedule"
import * as Semaphore from "effect/Semaphore"
import { senderOf } from "../domain/history/Told.ts"
import { type Alert, asText } from "../domain/runs/Alert.ts"
import { brief, jsonText } from "../domain/Text.ts"
import { formatDuration, SECOND_MS } from "../domain/Time.ts"
import { plainEnd } from "../domain/waits/Check.ts"
import { Alerts } from "../services/Alerts.ts"
import { Environment } from "../services/Environment.ts"
import { History } from "../services/History.ts"
import { PiHost } from "../services/PiHost.ts"
import { Problems } from "../services/Problems.ts"
import { Settings } from "../services/Settings.ts"
import { Setups } from "../services/Setups.ts"
import { Shell } from "../services/Shell.ts"
import { Ui } from "../services/Ui.ts"
import { timeLimit } from "./internal/timeLimit.ts"

const COMMAND_MS = 30 * SECOND_MS
const MAX_COMMANDS = 4
/** How long a Pi that quits waits for its last events, such as that of a run which the quit has cut off. */
const QUIT_MS = 2 * SECOND_MS

const make = Effect.gen(function* () {
  const { home } = yield* Environment
  const historyFile = yield* History
  const host = yield* PiHost
  const problems = yield* Problems
  const settings = yield* Settings
  const setups = yield* Setups
  const shell = yield* Shell
  const ui = yield* Ui
  const sending = yield* FiberMap.make<string | symbol, unknown, never>()
  const permits = yield* Semaphore.make(MAX_COMMANDS)
  let lastProblem: string | undefined
  yield* Effect.addFinalizer(() => Effect.timeoutOption(FiberMap.awaitEmpty(sending), QUIT_MS))

  /** It runs in the home folder, so that no project can supply the program that it names. */
  const runCommand = Effect.fnUntraced(function* (command: string, alert: Alert) {
    const problem = yield* shell.run(command, yield* setups.own(home), { input: `${jsonText(alert)}\n` }).pipe(
      Effect.map(({ exitCode, output }) =>
        exitCode === 0 ? undefined : `exited ${exitCode}: ${brief(plainEnd(output, 200), 200)}`,
      ),
      Effect.catchTag("ShellError", ({ message }) => Effect.succeed(`could not run: ${message}`)),
      timeLimit(COMMAND_MS, () => Effect.succeed(`was ended after ${formatDuration(COMMAND_MS)}`)),
      Semaphore.withPermit(permits),
    )
    const isNews = problem !== undefined && problem !== lastProblem
    lastProblem = problem
    if (isNews) yield* ui.notify(`notifyCommand ${problem}`, "warning")
  })

  const deliver = Effect.fn("Alerts.deliver")(function* (raw: Alert) {
    const alert = asText(raw)
    const { notify, notifyCommand } = yield* settings.wakeup
    yield* host.emit(alert)
    if (notify) yield* ui.alert(alert.title, alert.text)
    if (notifyCommand?.trim()) yield* runCommand(notifyCommand, alert)
  })

  const deliverOnce = Effect.fnUntraced(
    function* (key: string, alert: Alert) {
      const toldBy = Effect.map(historyFile.read, ({ history }) => senderOf(history.told, key))
      if ((yield* toldBy) !== undefined) return
      const by = yield* Random.nextIntBetween(1, 2 ** 40)
      yield* historyFile.append([{ v: 1, type: "told", atMs: yield* Clock.currentTimeMillis, key, by }])
      // Our record is kept until the disk takes it, so giving up here would silence every Pi.
      if ((yield* Effect.retry(toldBy, Schedule.spaced("5 seconds"))) === by) yield* deliver(alert)
    },
    // Its cause lasts, so it is asked for again once history can be read.
    Effect.catchTag("HistoryError", problems.show),
  )

  /** Does nothing while work with the same key is under way. */
  const fork = (work: Effect.Effect<unknown>, key: string | symbol = Symbol()): Effect.Effect<void> =>
    Effect.asVoid(FiberMap.run(sending, key, Effect.catchDefect(work, Effect.logError), { onlyIfMissing: true }))

  return Alerts.of({
    send: (alert) => fork(deliver(alert)),
    sendOnce: (key, alert) => fork(deliverOnce(key, alert), key),
    fork,
    awaitSent: FiberMap.awaitEmpty(sending),
  })
})

export const AlertsLive = Layer.effect(Alerts, make)
