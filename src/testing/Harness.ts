// A whole machine in memory, on which a test starts Pis, edits files and travels in time.
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Random from "effect/Random"
import * as Scope from "effect/Scope"
import { HISTORY_FILE } from "../domain/history/HistoryRecord.ts"
import { expandHome } from "../domain/Paths.ts"
import { PLAN_FILE } from "../domain/plan/Plan.ts"
import { orMissing } from "../layers/Files.ts"
import { CutAfterBytes } from "../layers/History.ts"
import { makeDisk, type Observer } from "./Disk.ts"
import type { Pi, PiOptions } from "./Pi.ts"
import { AGENT_DIR, HOME, type Machine, startPi } from "./Process.ts"
import type { Delivery, Scripts } from "./Script.ts"
import type { GitState } from "./ScriptedGit.ts"
import { makeSystemState, type SystemState } from "./ScriptedSystem.ts"
import { makeTime } from "./Time.ts"

export const PLAN = `${AGENT_DIR}/${PLAN_FILE}`
export const HISTORY = `${AGENT_DIR}/${HISTORY_FILE}`
export const SETTINGS = `${AGENT_DIR}/settings.json`

const FIRST_PID = 101

export interface HarnessOptions extends Partial<Scripts> {
  /** An ISO time, by default `2027-03-01T10:00:00Z`, which is a Monday. */
  readonly now?: string
  /** The machine's zone, by default `UTC`. */
  readonly zone?: string
  /** Pi's global `settings.json`. */
  readonly settings?: object
  readonly seed?: number
  /** The size in bytes at which history is cut, by default 2 MB. */
  readonly cutHistoryAfter?: number | undefined
}

/**
 * Paths may start with `~`. Every step returns when all Pis have done what they can without time passing. A script
 * may take steps too, and those land in the middle of whatever the Pis are doing.
 */
export interface Harness {
  /** By default the model answers at once, every command exits 0, and the disk works. */
  readonly scripts: Scripts
  /** Every wake-up and marker that reached the model, in order. */
  readonly deliveries: ReadonlyArray<Delivery>
  /** What git says about markers and repositories. By default nothing is committed. */
  readonly git: GitState
  /** The login shell, the power, the timer, and Pi's own files. By default all is in order. */
  readonly system: SystemState
  readonly now: () => number
  readonly start: (options?: PiOptions) => Effect.Effect<Pi>
  readonly advance: (duration: Duration.Input) => Effect.Effect<void>
  /** The machine sleeps: the wall clock goes on, and no timer does. */
  readonly suspend: (duration: Duration.Input) => Effect.Effect<void>
  /** The machine sleeps as a Mac does: timers count that time, and those that it covers fire as it wakes. */
  readonly suspendWithTimers: (duration: Duration.Input) => Effect.Effect<void>
  /** Sets the wall clock, forward or back, to an ISO time. */
  readonly setClock: (time: string) => Effect.Effect<void>
  /** A missing file reads as empty. */
  readonly read: (path: string) => Effect.Effect<string>
  /** Saves as an editor does, with no lock: in place, or by renaming a new file over it. */
  readonly write: (path: string, content: string | Uint8Array, how?: "in place" | "by rename") => Effect.Effect<void>
  /** Tells of every write to a file from now on, so that no version of it goes unseen, however briefly it lasts. */
  readonly observe: (path: string, observer: Observer) => void
  /** Starts steps without waiting for them, so that they race with the ones that follow. */
  readonly fork: <A, E>(steps: Effect.Effect<A, E>) => Effect.Effect<Fiber.Fiber<A, E>>
  /** Anything else on the disk. */
  readonly files: <A, E>(use: (fs: FileSystem.FileSystem) => Effect.Effect<A, E>) => Effect.Effect<A>
  /** As on a mount that sends no file events. */
  readonly muteEvents: (muted: boolean) => Effect.Effect<void>
  /** The disk, for a script that wants its errors, or to stop between two operations. */
  readonly fs: FileSystem.FileSystem
}

export const makeHarness = Effect.fnUntraced(function* (
  options: HarnessOptions = {},
): Effect.fn.Return<Harness, never, Scope.Scope> {
  const scope = yield* Effect.scope
  const time = yield* makeTime(Date.parse(options.now ?? "2027-03-01T10:00:00Z"))
  const disk = yield* Effect.provideContext(makeDisk, time.context)
  const [fs, path] = yield* Effect.provide(
    Effect.all([FileSystem.FileSystem, Path.Path]),
    Layer.fresh(disk.connect().layer),
  )

  const { step } = time
  const files: Harness["files"] = (use) => Effect.orDie(step(use(fs)))

  const write: Harness["write"] = (name, content, how = "in place") =>
    files(
      Effect.fnUntraced(function* () {
        const file = expandHome(name, HOME)
        const first = how === "in place" ? file : `${file}.swp`
        yield* fs.makeDirectory(path.dirname(file), { recursive: true })
        yield* fs.writeFile(first, typeof content === "string" ? Buffer.from(content) : content)
        if (first !== file) yield* fs.rename(first, file)
      }),
    )

  const converse: Machine["converse"] = Effect.fnUntraced(function* (file, prompt) {
    const header = (yield* fs.exists(file)) ? [] : [{ type: "session", id: path.basename(file) }]
    const lines = [...header, { type: "message", prompt }].map((line) => `${JSON.stringify(line)}\n`)
    yield* fs.makeDirectory(path.dirname(file), { recursive: true })
    yield* fs.writeFileString(file, lines.join(""), { flag: "a" })
  }, Effect.orDie)

  const put: Machine["put"] = (file, text) =>
    Effect.orDie(
      text === undefined
        ? fs.remove(file, { force: true })
        : Effect.andThen(fs.makeDirectory(path.dirname(file), { recursive: true }), fs.writeFileString(file, text)),
    )

  const scripts: Scripts = {
    model: options.model ?? (() => Effect.succeed("Done.")),
    shell: options.shell ?? (() => Effect.succeed({ exitCode: 0, output: "" })),
    disk: options.disk,
    cache: options.cache,
  }
  const git: GitState = { committed: new Map(), merging: false, repositories: new Map() }
  const machine: Machine = {
    time,
    disk,
    zone: options.zone ?? "UTC",
    scripts,
    git,
    system: makeSystemState(),
    deliveries: [],
    converse,
    put,
    failedSessions: new Set(),
  }
  let nextPid = FIRST_PID

  const start = Effect.fnUntraced(function* (piOptions: PiOptions = {}) {
    const cwd = expandHome(piOptions.cwd ?? "~/app", HOME)
    if (!(yield* files(() => fs.exists(cwd)))) yield* write(`${cwd}/AGENTS.md`, "")
    const pid = nextPid++
    return yield* step(
      startPi(machine, pid, { ...piOptions, cwd }).pipe(
        Random.withSeed(`${options.seed ?? 0} ${pid}`),
        Effect.provideService(Scope.Scope, scope),
        Effect.provideService(CutAfterBytes, options.cutHistoryAfter ?? CutAfterBytes.defaultValue()),
      ),
    )
  })

  yield* write(SETTINGS, JSON.stringify(options.settings ?? {}))
  return {
    scripts,
    deliveries: machine.deliveries,
    git,
    system: machine.system,
    now: time.now,
    start,
    advance: (duration) => time.advance(Duration.toMillis(duration)),
    suspend: (duration) => time.jump(Duration.toMillis(duration)),
    suspendWithTimers: (duration) => time.oversleep(Duration.toMillis(duration)),
    setClock: (to) => Effect.suspend(() => time.jump(Date.parse(to) - time.now())),
    read: (name) =>
      files(() =>
        Effect.map(orMissing(fs.readFile(expandHome(name, HOME))), (bytes) => Buffer.from(bytes ?? []).toString()),
      ),
    write,
    observe: (name, observer) => disk.observe(expandHome(name, HOME), observer),
    fork: (steps) => step(Effect.forkIn(steps, scope)),
    files,
    muteEvents: disk.muteEvents,
    fs,
  }
})
