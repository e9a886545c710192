// Installs and removes the timer, and tells the user when it has stopped running.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberHandle from "effect/FiberHandle"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import { shortenHome } from "../domain/Paths.ts"
import { ownerOf } from "../domain/Peer.ts"
import { brief, explain, shellWord } from "../domain/Text.ts"
import { ago, MINUTE_MS } from "../domain/Time.ts"
import { timerScript } from "../domain/timer/Installed.ts"
import { TIMER_SCRIPT, TIMER_STAMP } from "../domain/timer/Names.ts"
import { Alerts } from "../services/Alerts.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { LoginShell } from "../services/LoginShell.ts"
import { Peers } from "../services/Peers.ts"
import { Problems } from "../services/Problems.ts"
import { SystemTimer, type TimerOffer } from "../services/SystemTimer.ts"
import { Timer } from "../services/Timer.ts"
import { Ui } from "../services/Ui.ts"
import { Refused } from "../services/Wakeups.ts"
import { orMissing } from "./Files.ts"
import { bestEffort } from "./internal/bestEffort.ts"
import { whileAwake } from "./internal/timeLimit.ts"

/** A timer that has not started for this long, with the machine awake, has stopped. */
const SILENT_MS = 3 * MINUTE_MS
const MEND = "Check that cron or launchd is running. /wakeup timer on installs the timer afresh."

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { dirname, join } = yield* Path.Path
  const { agentDir, home } = yield* Environment
  const alerts = yield* Alerts
  const files = yield* Files
  const loginShell = yield* LoginShell
  const peers = yield* Peers
  const problems = yield* Problems
  const system = yield* SystemTimer
  const ui = yield* Ui
  const watching = yield* FiberHandle.make()
  const script = join(agentDir, "wakeup", TIMER_SCRIPT)
  const log = join(agentDir, "wakeup", "timer.log")
  const stamp = join(agentDir, "wakeup", TIMER_STAMP)

  const read = (path: string) => Effect.map(orMissing(fs.readFileString(path)), (text) => text ?? "")
  const isOn = fs.exists(script)
  /** Any `--wakeup-run-due` leaves the stamp, also one that the user's own scheduler starts. */
  const lastRanMs = Effect.map(read(stamp), (text) => Number(text) || undefined)

  /** Only one of the open Pis speaks for the timer. */
  const isOwner = Effect.map(peers.known, (known) => ownerOf(known)?.id === peers.id)
  /** launchd starts no second Pi while the first is at work. */
  const isAtWork = Effect.map(peers.refresh, (all) => all.some(({ delivers }) => delivers === "background"))
  const isRunning = Effect.gen(function* () {
    const nowMs = yield* Clock.currentTimeMillis
    const atMs = yield* lastRanMs
    const hasJustRun = atMs !== undefined && Math.abs(nowMs - atMs) < SILENT_MS
    return hasJustRun || (yield* isAtWork)
  })

  const lastRanText = Effect.gen(function* () {
    const atMs = yield* lastRanMs
    return atMs === undefined ? "has never run" : `last ran ${ago(atMs, yield* Clock.currentTimeMillis)}`
  })
  const logText = Effect.map(read(log), (text) => {
    const last = brief(text.trimEnd().split("\n").at(-1) ?? "", 200)
    return last && `${shortenHome(log, home)} ends with: ${last}`
  })
  const stoppedOpening = Effect.map(
    lastRanText,
    (lastRan) => `The timer has stopped, so routines do not run while Pi is closed. It ${lastRan}.`,
  )
  const stoppedText = Effect.gen(function* () {
    return [yield* stoppedOpening, yield* logText, MEND].filter(Boolean).join("\n")
  })

  const status = Effect.gen(function* () {
    const isInstalled = yield* isOn
    const hasRun = yield* isRunning
    if (isInstalled && !hasRun) return yield* stoppedText
    if (isInstalled)
      return `The timer is on, so routines run while Pi is closed. It ${yield* lastRanText}, and its log is ${shortenHome(log, home)}.`
    if (hasRun) return `The timer is off, but something else runs pi -p --wakeup-run-due. That ${yield* lastRanText}.`
    return "The timer is off, so routines run only while a Pi is open. /wakeup timer on changes that."
  })

  /** Tells once of each stop. The stamp is not compared with the clock, since it is old whenever the machine has just woken. */
  const watch = Effect.gen(function* () {
    let toldMs: number | undefined
    while (yield* isOn) {
      const beforeMs = (yield* lastRanMs) ?? 0
      yield* whileAwake(SILENT_MS)
      const hasStopped = (yield* isOn) && ((yield* lastRanMs) ?? 0) === beforeMs && !(yield* isAtWork)
      if (!hasStopped || toldMs === beforeMs || !(yield* isOwner)) continue
      toldMs = beforeMs
      yield* ui.notify(yield* stoppedText, "warning")
      // The log may end with what a command printed, which no event holds.
      const text = `${yield* stoppedOpening}\n${MEND}`
      yield* alerts.sendOnce(`timer ${beforeMs}`, { type: "waiting", title: "The timer has stopped", text })
    }
  }).pipe(Effect.catch(problems.show))

  const ask = Effect.fnUntraced(function* ({ pi, what }: TimerOffer) {
    const terms = `It installs ${what}\n\nEvery minute, that runs ${pi.join(" ")} -p --wakeup-run-due. Your background entries then run, and cost money, while Pi is closed.`
    const isAllowed = yield* ui.confirm("Turn the timer on?", terms, "No")
    if (isAllowed !== undefined) return isAllowed
    return yield* new Refused({ message: `${terms}\nNobody can be asked here, so say: /wakeup timer on --yes` })
  })

  const tryOut = Effect.gen(function* () {
    yield* fs.remove(stamp, { force: true })
    yield* system.tryOut(script)
    if ((yield* lastRanMs) !== undefined) return
    return yield* new Refused({
      message: `Pi did not start with pi-rouse in your home folder. Is that installed for all projects? ${yield* logText}`,
    })
  })

  /** If the trial fails, the script is as it was, since that one may work. */
  const writeScript = Effect.fnUntraced(function* (pi: TimerOffer["pi"]) {
    const path = (yield* loginShell.variables)?.["PATH"] ?? ""
    const text = timerScript({ pi, path, log, variables: yield* system.variables })
    const before = yield* read(script)
    yield* fs.makeDirectory(dirname(script), { recursive: true, mode: 0o700 })
    yield* files.writeAtomically(script, Buffer.from(text))
    // A proxy's address may hold a password.
    yield* fs.chmod(script, 0o700)
    yield* Effect.onError(tryOut, () => bestEffort(fs.writeFileString(script, before)))
  })

  /** Points a stopped timer at this Pi, if the script names another. Pi's path changes with each Node of a version manager. */
  const followMove = Effect.gen(function* () {
    if (!(yield* isOn) || (yield* isRunning) || !(yield* isOwner)) return
    const { pi } = yield* system.offer
    const before = yield* read(script)
    if (pi.every((word) => before.includes(shellWord(word)))) return
    yield* writeScript(pi)
    yield* ui.notify(`The timer had stopped, and now starts Pi with ${shortenHome(pi[0] ?? "", home)}.`)
  }).pipe(Effect.catch(problems.show))

  const startWatching = FiberHandle.run(
    watching,
    peers.awaitChat.pipe(Effect.andThen(followMove), Effect.andThen(watch)),
  )
  yield* startWatching

  const removeFiles = Effect.forEach([script, stamp], (path) => fs.remove(path, { force: true }))

  const turnOn = Effect.fn("Timer.turnOn")(function* (isSure: boolean) {
    const offer = yield* system.offer
    if (offer.what === undefined)
      return `This system has neither crontab nor launchd, so nothing was installed. Have its scheduler run this every minute, as you:\n${offer.pi.map((word) => `"${word}"`).join(" ")} -p --no-session --wakeup-run-due`
    if (!isSure && !(yield* ask(offer))) return "Nothing was installed."
    const wasOn = yield* isOn
    yield* writeScript(offer.pi).pipe(
      Effect.andThen(system.install(script)),
      Effect.onError(() => (wasOn ? Effect.void : bestEffort(removeFiles))),
      Effect.mapError((error) => new Refused({ message: `The timer was not installed. ${explain(error)}` })),
    )
    yield* startWatching
    return `The timer is on, and a trial of it worked. Its log is ${shortenHome(log, home)}.`
  })

  const turnOff = Effect.gen(function* () {
    const wasOn = yield* isOn
    yield* system.remove(script)
    if (!wasOn) return yield* status
    yield* removeFiles
    return "The timer is removed. Routines now run only while a Pi is open."
  })

  const advice = Effect.gen(function* () {
    if (yield* isRunning) return undefined
    return (yield* isOn)
      ? "The timer has stopped, so this runs only while a Pi is open. See /wakeup timer."
      : "The timer is off. /wakeup timer on lets this run while Pi is closed."
  }).pipe(Effect.catch(problems.showAndUse(undefined)))

  return Timer.of({ status, turnOn, turnOff, advice })
})

export const TimerLive = Layer.effect(Timer, make)
