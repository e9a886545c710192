// One simulated Pi process: the real layers, above a scripted host and its own connection to the disk.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FileSystem from "effect/FileSystem"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import type { PlatformError } from "effect/PlatformError"
import * as Scope from "effect/Scope"
import { expandHome } from "../domain/Paths.ts"
import type { Setup } from "../domain/setup/Setup.ts"
import { footerText } from "../domain/View.ts"
import type { ToolRequest } from "../domain/wakeups/requests/Request.ts"
import { AppLive } from "../layers/App.ts"
import { COMMAND_NAMES, Commands } from "../services/Commands.ts"
import { Environment } from "../services/Environment.ts"
import { Markers } from "../services/Markers.ts"
import type { FindResource, Session } from "../services/PiHost.ts"
import { type RequestError, Requests } from "../services/Requests.ts"
import { RunDue } from "../services/RunDue.ts"
import { Runner } from "../services/Runner.ts"
import { Shell, type ShellOptions } from "../services/Shell.ts"
import { Refused } from "../services/Wakeups.ts"
import { type Guards, type StartedWorker, Worker } from "../services/Worker.ts"
import type { Disk } from "./Disk.ts"
import { diskError } from "./DiskGate.ts"
import type { Pi, PiOptions } from "./Pi.ts"
import { type Delivery, type ModelScript, playTurn, type Scripts } from "./Script.ts"
import { makeScriptedCache } from "./ScriptedCache.ts"
import { type GitState, scriptedGit } from "./ScriptedGit.ts"
import { makeScriptedHost, MODELS } from "./ScriptedHost.ts"
import { scriptedRepositories } from "./ScriptedRepositories.ts"
import { scriptedSystem, type SystemState } from "./ScriptedSystem.ts"
import type { Time } from "./Time.ts"

export const HOME = "/home/user"
export const AGENT_DIR = `${HOME}/.pi/agent`

/** What the simulated Pis share. */
export interface Machine {
  readonly time: Time
  readonly disk: Disk
  readonly zone: string
  readonly scripts: Scripts
  readonly git: GitState
  readonly system: SystemState
  readonly deliveries: Array<Delivery>
  /** Adds a prompt to a worker's conversation, which no fault of its host's disk touches. */
  readonly converse: (file: string, prompt: string) => Effect.Effect<void>
  /** Writes or removes a file, as a worker's tool does. */
  readonly put: (file: string, text: string | undefined) => Effect.Effect<void>
  /** The conversations whose last turn failed. */
  readonly failedSessions: Set<string | undefined>
}

const DELIVERS = { tui: "all", child: "own", print: "none", "run-due": "background" } as const

export const startPi = Effect.fnUntraced(function* (
  machine: Machine,
  pid: number,
  options: PiOptions & { readonly cwd: string },
) {
  const { time, scripts } = machine
  const { step } = time
  const { isInRun } = options
  const outer = yield* Effect.scope
  const scope = yield* Scope.fork(outer)
  /** Calls that are under way. A Pi that quits ends them, and waits for any write that they have begun. */
  const calls = yield* Scope.make()
  const call = <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
    step(
      Effect.acquireUseRelease(Effect.forkIn(effect, calls, { startImmediately: true }), Fiber.join, Fiber.interrupt),
    )
  const awake = yield* Latch.make(true)
  const dead = yield* Latch.make()
  let isAlive = true
  let sessionCount = 1
  let session: Session = {
    id: options.session ?? `session-${pid}-1`,
    cwd: options.cwd,
    delivers: DELIVERS[options.mode ?? "tui"],
  }

  const connection = machine.disk.connect(
    Effect.fnUntraced(function* (operation) {
      const script = (isAlive && scripts.disk?.(operation, pid)) || Effect.undefined
      // A race costs two fibers, and most scripts have their answer ready.
      const fault = yield* Exit.isExit(script) ? script : Effect.raceFirst(script, dead.await)
      yield* awake.await
      if (fault === "kill") yield* Effect.andThen(die, Effect.forkDetach(Scope.close(scope, Exit.void)))
      else if (fault) return yield* diskError(fault, operation)
    }),
    pid,
  )
  const die: Effect.Effect<void> = Effect.sync(() => (isAlive = false)).pipe(
    Effect.andThen(connection.sever),
    Effect.tap(Effect.andThen(awake.open, dead.open)),
  )
  const kill = step(Effect.andThen(die, Scope.close(scope, Exit.void)))
  const whileAlive = Effect.andThen(awake.await, () => (isAlive ? Effect.void : Effect.never))

  const play = (
    kind: Delivery["kind"],
    text: string,
    where: Pick<Delivery, "cwd" | "session" | "model" | "lane">,
    { files: guard, calls: callGuard }: Guards,
  ) =>
    Effect.suspend(() => {
      const index = /^⏰ Wakeup! #(\d+)/.exec(text)?.[1]
      const delivery = {
        ...where,
        kind,
        text,
        index: index === undefined ? index : Number(index),
        atMs: time.now(),
        pid,
      }
      if (kind !== "user") machine.deliveries.push(delivery)
      const noTool = (): Effect.Effect<never, Refused> => Effect.fail(new Refused({ message: "Tool wakeup not found" }))
      const script: ModelScript = (turn) =>
        scripts.model(turn).pipe(
          Effect.tap(Effect.sync(() => machine.failedSessions.delete(where.session))),
          Effect.tapError(() => Effect.sync(() => machine.failedSessions.add(where.session))),
        )
      return playTurn(
        script,
        { ...delivery, tool: where.session === undefined ? noTool : tool, guard },
        { calls: callGuard, put: (file, content) => Effect.andThen(whileAlive, machine.put(file, content)) },
      )
    })

  const findResource: FindResource = (name) =>
    Effect.sync(() => {
      const body = machine.system.resources.get(name)
      return body === undefined ? undefined : { path: `/${name}.md`, folder: "/", body, isHidden: false }
    })

  const host = yield* makeScriptedHost({
    isTrusted: options.isTrusted ?? true,
    model: options.model ?? MODELS[0],
    findResource,
    awake: whileAlive,
    cache: yield* Scope.provide(makeScriptedCache(scripts, pid, whileAlive), scope),
    failedSessions: machine.failedSessions,
    play: (kind, text, { id, cwd }) =>
      play(
        kind,
        text,
        { cwd, session: id, model: options.model ?? MODELS[0] },
        { calls: kind === "chat" ? runner.chatCalls : undefined },
      ),
  })
  const worker = Worker.of({
    start: (lane) => {
      const { model = MODELS[0] } = lane
      const send: StartedWorker["send"] = Effect.fnUntraced(function* (text, guards) {
        yield* Effect.interruptible(whileAlive)
        yield* machine.converse(lane.conversation, text)
        return yield* play(
          guards.files ? "marker" : "background",
          text,
          { cwd: lane.inCopy?.cwd ?? lane.setup?.folder ?? lane.project, session: undefined, model, lane },
          guards,
        )
      })
      return Effect.succeed({ model, findResource, send })
    },
    startModel: () => Effect.succeed(MODELS[0]),
    canStart: Effect.sync(() => machine.system.isPiInstalled),
  })
  const runShell = Effect.fnUntraced(function* (command: string, setup: Setup, { input, onOutput }: ShellOptions = {}) {
    const print = (text: string): Effect.Effect<void> => onOutput?.(Buffer.from(text)) ?? Effect.void
    const script = Effect.andThen(whileAlive, () => scripts.shell(command, setup.folder, { pid, input, print, setup }))
    const {
      exitCode,
      output: stdout,
      stderr = "",
    } = yield* Effect.raceFirst(script, Effect.andThen(dead.await, Effect.interrupt))
    yield* print(stdout + stderr)
    return { exitCode, output: stdout + stderr, stdout, hasStderr: stderr !== "" }
  })
  const environment = {
    pid,
    home: HOME,
    agentDir: AGENT_DIR,
    stateDir: `${HOME}/.local/state`,
    packageDir: "/pi-rouse",
    zone: () => machine.zone,
  }
  const edge = Layer.mergeAll(
    time.alarm,
    host.layer,
    scriptedSystem(machine.system, pid, () => awake.isOpen() || !isAlive),
    scriptedGit(machine.git),
    scriptedRepositories(machine.git.repositories),
    Layer.succeed(Environment, environment),
    Layer.succeed(Shell, { run: runShell }),
    Layer.succeed(Worker, worker),
  ).pipe(Layer.provideMerge(connection.layer))
  const services = yield* Layer.buildWithScope(Layer.fresh(Layer.provideMerge(AppLive, edge)), scope)
  const runner: Runner["Service"] = Context.get(services, Runner)
  const [commands, requests, markers, fs] = yield* Effect.provideContext(
    Effect.all([Commands, Requests, Markers, FileSystem.FileSystem]),
    services,
  )
  // When the test ends, nothing should wait for a lock or for time that no longer passes.
  yield* Effect.addFinalizer(() => kill)
  yield* host.open(session)

  const tool = (request: ToolRequest): Effect.Effect<string, RequestError> =>
    Effect.suspend(() =>
      requests.answer(request, { session, isInRun, by: "model", allowCommand: () => Effect.void }),
    ).pipe(Effect.map(({ text }) => text))

  const command = Effect.fnUntraced(function* (line: string) {
    const { notices, dialogs } = host.screen
    const [noticesBefore, dialogsBefore] = [notices.length, dialogs.length]
    const [, typed, args = ""] = /^\/(\S+)\s*(.*)$/s.exec(line) ?? []
    const name = COMMAND_NAMES.find((known) => known === typed)
    if (!name) return yield* Effect.die(new Error(`pi-rouse has no command for ${line}`))
    yield* commands.run(name, args, { session, isInRun, openConversation: (file) => openSession({ session: file }) })
    return [...dialogs.slice(dialogsBefore), ...notices.slice(noticesBefore)].join("\n")
  })

  const write = (path: string, text: string): Effect.Effect<void, PlatformError> => {
    const note = markers.toolWrites([{ path, rewrite: Effect.succeed({ before: "", after: text }) }])
    return note.pipe(Effect.andThen(fs.writeFileString(path, text)), Effect.andThen(note))
  }

  const openSession: Pi["openSession"] = Effect.fnUntraced(function* ({ cwd, session: id } = {}) {
    yield* step(host.close)
    session = { ...session, id: id ?? `session-${pid}-${++sessionCount}`, cwd: expandHome(cwd ?? session.cwd, HOME) }
    yield* step(host.open(session))
  })

  const pi: Pi = {
    pid,
    screen: host.screen,
    session: () => session.id,
    footer: (key = "wakeup") => {
      const status = host.screen.statuses.get(key)
      return status && footerText(status, time.now())
    },
    isAlive: () => isAlive,
    watched: connection.watched,
    tool: (request) => call(tool(request)),
    command: (line) => call(command(line)),
    type: (text) =>
      step(
        Effect.suspend(() =>
          Effect.asVoid(Effect.forkIn(Effect.andThen(commands.typed(session), host.type(text, session)), scope)),
        ),
      ),
    write: (path, text) => step(write(expandHome(path, HOME), text)),
    abort: step(host.abort),
    openSession,
    closeSession: step(host.close),
    freeze: step(Effect.asVoid(awake.close)),
    thaw: step(Effect.asVoid(awake.open)),
    quit: step(
      awake.open.pipe(
        Effect.andThen(host.close),
        Effect.andThen(Scope.close(calls, Exit.void)),
        Effect.andThen(Scope.close(scope, Exit.void)),
        Effect.andThen(die),
      ),
    ),
    kill,
  }
  if (options.mode === "run-due")
    yield* Effect.forkIn(Effect.andThen(Context.get(services, RunDue).run, Effect.forkIn(pi.quit, outer)), scope)
  return pi
})
