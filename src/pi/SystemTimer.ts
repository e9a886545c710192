// launchd on macOS, and the user's crontab elsewhere.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as ChildProcess from "effect/process/ChildProcess"
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import * as Struct from "effect/Struct"
import { usersOwn } from "../domain/setup/Variables.ts"
import { brief, hashOf } from "../domain/Text.ts"
import { cronLine, hasLine, launchAgent, withLine, withoutLine } from "../domain/timer/Installed.ts"
import { TIMER_SCRIPT, TIMER_TRIAL } from "../domain/timer/Names.ts"
import { orMissing } from "../layers/Files.ts"
import { timeLimit } from "../layers/internal/timeLimit.ts"
import { Environment } from "../services/Environment.ts"
import { SystemTimer, TimerError } from "../services/SystemTimer.ts"
import { Launch } from "./Launch.ts"

/** These describe this one Pi, or, as `TMPDIR` may, go with this terminal. */
const NOT_FOR_THE_TIMER = ["PI_CODING_AGENT", "PI_ROUSE_PARENT", "TMPDIR"]

/** What `launchctl bootstrap` exits with while an agent of that name is still leaving. launchd gives one up to 20 s. */
const STILL_LEAVING = 5
const UNTIL_IT_HAS_LEFT = { times: 25, schedule: Schedule.spaced("1 second") }
/** What it exits with for a user who is logged in only by ssh. */
const NO_DESKTOP = 125
const NO_DESKTOP_TEXT =
  "an agent runs only while you are logged in at the Mac's screen. Log in there, or have cron run pi -p --wakeup-run-due every minute."

/** A crontab is handled byte for byte, so that the user's lines stay as they are in any encoding. */
const asBytes = (text: string): string => Buffer.from(text).toString("latin1")

const failedTo = (step: string) => Effect.mapError((cause: unknown) => new TimerError({ step, cause }))

export const makeSystemTimer = Effect.fnUntraced(function* (platform: NodeJS.Platform) {
  const fs = yield* FileSystem.FileSystem
  const { dirname, join } = yield* Path.Path
  const spawner = yield* ChildProcessSpawner
  const { agentDir, home } = yield* Environment
  const launch = yield* Launch

  /** Gives nothing if there is no such program. */
  const attempt = Effect.fnUntraced(
    function* (program: string, args: ReadonlyArray<string>, options: ChildProcess.CommandOptions = {}) {
      const usual = { cwd: home, env: { ...process.env, LC_ALL: "C" }, stdin: "ignore" } as const
      const child = yield* orMissing(spawner.spawn(ChildProcess.make(program, args, { ...usual, ...options })))
      if (!child) return undefined
      const out = Effect.map(Stream.runCollect(child.stdout), (pieces) => Buffer.concat(pieces).toString("latin1"))
      const said = Stream.mkString(Stream.decodeText(child.stderr))
      return yield* Effect.all({ out, said, code: child.exitCode }, { concurrency: "unbounded" })
    },
    Effect.scoped,
    timeLimit("1 minute", () => Effect.fail("no answer in a minute")),
  )
  const requireSuccess = (result: Effect.Success<ReturnType<typeof attempt>>): Effect.Effect<void, string> =>
    result?.code === 0 ? Effect.void : Effect.fail(result ? brief(result.said, 300) : "it is not installed")

  /** A crontab that cannot be read must not pass for an empty one, which we would then write over. */
  const readCrontab = Effect.gen(function* () {
    const result = yield* attempt("crontab", ["-l"])
    if (!result || result.code === 0) return result?.out
    return /no crontab|no such file/i.test(result.said) ? "" : yield* Effect.fail(brief(result.said, 300))
  })
  const writeCrontab = (text: string) =>
    Effect.flatMap(attempt("crontab", ["-"], { stdin: Stream.make(Buffer.from(text, "latin1")) }), requireSuccess)

  const cron = {
    what: (script: string) =>
      Effect.map(readCrontab, (crontab) =>
        crontab === undefined ? undefined : `this line in your crontab:\n${cronLine(script)}`,
      ),
    install: Effect.fnUntraced(function* (script: string) {
      if (/[\n\\]/.test(script)) return yield* Effect.fail("it cannot name a path with a line end or a backslash")
      yield* writeCrontab(withLine((yield* readCrontab) ?? "", asBytes(cronLine(script))))
    }),
    remove: Effect.fnUntraced(function* (script: string) {
      const [crontab = "", line] = [yield* readCrontab, asBytes(cronLine(script))]
      if (hasLine(crontab, line)) yield* writeCrontab(withoutLine(crontab, line))
    }),
  }

  /** Each agent folder has a timer of its own. */
  const label = `pi-rouse.timer.${hashOf(agentDir).toString(16)}`
  const plist = join(home, "Library", "LaunchAgents", `${label}.plist`)
  const domain = `gui/${process.getuid?.()}`
  /** This fails where no such agent is loaded, which is as good. */
  const unload = attempt("launchctl", ["bootout", `${domain}/${label}`])
  const load = Effect.gen(function* () {
    const result = yield* Effect.repeat(attempt("launchctl", ["bootstrap", domain, plist]), {
      ...UNTIL_IT_HAS_LEFT,
      while: (tried) => tried?.code === STILL_LEAVING,
    })
    if (result?.code === NO_DESKTOP) return yield* Effect.fail(NO_DESKTOP_TEXT)
    yield* requireSuccess(result)
  })
  const launchd = {
    what: (script: string) => Effect.succeed(`the launchd agent ${plist}, which starts ${script}.`),
    install: Effect.fnUntraced(function* (script: string) {
      yield* unload
      yield* fs.makeDirectory(dirname(plist), { recursive: true })
      // launchd refuses a file that others may write.
      yield* fs.writeFileString(plist, launchAgent(label, script), { mode: 0o644 })
      yield* Effect.tapError(load, () => fs.remove(plist))
    }),
    remove: () => Effect.andThen(unload, fs.remove(plist, { force: true })),
  }

  const [name, scheduler] = platform === "darwin" ? (["launchctl", launchd] as const) : (["crontab", cron] as const)
  const isAbsent = platform === "win32"

  const offer = Effect.gen(function* () {
    const pi = [process.execPath, ...(yield* launch.piProgram)]
    return { pi, what: isAbsent ? undefined : yield* scheduler.what(join(agentDir, "wakeup", TIMER_SCRIPT)) }
  })

  return SystemTimer.of({
    offer: failedTo(`${name} cannot be used`)(offer),
    install: (script) => failedTo(`${name} failed`)(scheduler.install(script)),
    remove: (script) => (isAbsent ? Effect.void : failedTo(`${name} failed`)(scheduler.remove(script))),
    tryOut: (script) =>
      Effect.asVoid(
        failedTo("Its trial failed")(attempt("/bin/sh", [script], { env: { HOME: home, [TIMER_TRIAL]: "1" } })),
      ),
    variables: Effect.sync(() => ({
      ...Struct.omit(usersOwn(process.env), NOT_FOR_THE_TIMER),
      PI_CODING_AGENT_DIR: agentDir,
    })),
  })
})

export const SystemTimerLive = Layer.effect(SystemTimer, makeSystemTimer(process.platform))
