// One simulated Pi process: the real layers, above a scripted host and its own connection to the disk.
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FileSystem from "effect/FileSystem"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { expandHome } from "../domain/Place.ts"
import { statusText } from "../domain/View.ts"
import type { Request } from "../domain/wakeups/Request.ts"
import { AppLive } from "../layers/App.ts"
import { startCommand, stopCommand, wakeupCommand } from "../layers/wakeups/commands.ts"
import { callTool } from "../layers/wakeups/requests.ts"
import { Environment } from "../services/Environment.ts"
import { Markers } from "../services/Markers.ts"
import { PiHost, type Session } from "../services/PiHost.ts"
import { cannotRun, Shell } from "../services/Shell.ts"
import { Refused } from "../services/Wakeups.ts"
import { diskError } from "./Disk.ts"
import { AGENT_DIR, HOME, type Machine } from "./Machine.ts"
import type { Pi, PiOptions } from "./Pi.ts"
import { type Delivery, play, type Turn } from "./Script.ts"
import { scriptedGit } from "./ScriptedGit.ts"
import { makeScriptedHost, MODELS } from "./ScriptedHost.ts"
import { scriptedWorker } from "./ScriptedWorker.ts"

const DELIVERS = { tui: "all", child: "own", print: "none" } as const

export const startPi = Effect.fnUntraced(function* (
  machine: Machine,
  pid: number,
  options: PiOptions & { readonly cwd: string },
) {
  const { time, scripts } = machine
  const { step } = time
  const scope = yield* Scope.fork(yield* Effect.scope)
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

  const turnOf = (
    kind: Delivery["kind"],
    text: string,
    where: Pick<Delivery, "cwd" | "session" | "model">,
  ): Omit<Turn, "spend"> => {
    const index = /^⏰ Wakeup! #(\d+)/.exec(text)?.[1]
    const delivery = { ...where, kind, text, index: index === undefined ? index : Number(index), atMs: time.now(), pid }
    if (kind !== "user") machine.deliveries.push(delivery)
    const noTool = (): Effect.Effect<never, Refused> => Effect.fail(new Refused({ message: "Tool wakeup not found" }))
    return { ...delivery, tool: where.session === undefined ? noTool : tool, guard: undefined }
  }

  const host = yield* makeScriptedHost({
    isTrusted: options.isTrusted ?? true,
    awake: whileAlive,
    play: (kind, { text, onCost }, { id, cwd }, aborted) =>
      Effect.suspend(() =>
        play(scripts.model, turnOf(kind, text, { cwd, session: id, model: MODELS[0] ?? "" }), onCost, aborted),
      ),
  })
  const worker = scriptedWorker(({ prompt, project, model, guard, onCost }) =>
    Effect.andThen(whileAlive, () => {
      const turn = turnOf(guard ? "marker" : "background", prompt, { cwd: project, session: undefined, model })
      return play(scripts.model, { ...turn, guard }, onCost)
    }),
  )
  const runShell = (command: string, cwd: string) => Effect.andThen(whileAlive, () => scripts.shell(command, cwd))
  const environment = {
    pid,
    home: HOME,
    agentDir: AGENT_DIR,
    stateDir: `${HOME}/.local/state`,
    packageDir: "/pi-rouse",
    zone: () => machine.zone,
  }
  const edge = Layer.mergeAll(
    connection.layer,
    time.alarm,
    Layer.succeed(Environment, environment),
    Layer.succeed(PiHost, host.service),
    Layer.succeed(Shell, { run: runShell }),
  )
  const services = yield* Layer.buildWithScope(
    Layer.fresh(
      AppLive.pipe(Layer.provideMerge(Layer.merge(worker, scriptedGit(machine.git))), Layer.provideMerge(edge)),
    ),
    scope,
  )
  // When the test ends, nothing should wait for a lock or for time that no longer passes.
  yield* Effect.addFinalizer(() => kill)
  yield* host.open(session)

  const vet = (command: string, folder: string): Effect.Effect<void, Refused> =>
    Effect.flatMap(Effect.timeoutOption(runShell(command, folder), "10 seconds"), (result) =>
      result._tag === "Some" && cannotRun(result.value.exitCode)
        ? new Refused({ message: "The condition cannot run." })
        : Effect.void,
    )
  const tool = (request: Request): Effect.Effect<string, Refused> =>
    Effect.suspend(() => callTool(request, { session, vet })).pipe(
      Effect.map(({ text }) => text),
      Effect.provideContext(services),
    )

  const command = Effect.fnUntraced(function* (line: string) {
    const { notices, dialogs } = host.screen
    const [noticesBefore, dialogsBefore] = [notices.length, dialogs.length]
    const [, name, args = ""] = /^(\S+)\s*(.*)$/s.exec(line) ?? []
    if (name === "/wakeup") yield* wakeupCommand(args, session)
    else if (name === "/wakeup-start") yield* startCommand(session)
    else if (name === "/wakeup-stop") yield* stopCommand
    else if (name === "/llmiterate") yield* (yield* Markers).command(args)
    else return yield* Effect.die(new Error(`pi-rouse has no command ${name}`))
    return [...dialogs.slice(dialogsBefore), ...notices.slice(noticesBefore)].join("\n")
  }, Effect.provideContext(services))

  const write = Effect.fnUntraced(function* (path: string, text: string) {
    const note = (yield* Markers).toolWrites(path, Effect.succeed({ before: "", after: text }))
    yield* note
    yield* (yield* FileSystem.FileSystem).writeFileString(path, text)
    yield* note
  }, Effect.provideContext(services))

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
      return status && statusText(status, time.now())
    },
    isAlive: () => isAlive,
    watched: connection.watched,
    tool: (request) => call(tool(request)),
    command: (line) => call(command(line)),
    type: (text) => step(Effect.suspend(() => Effect.asVoid(Effect.forkIn(host.type(text, session), scope)))),
    write: (path, text) => step(write(expandHome(path, HOME), text)),
    abort: step(host.abort),
    openSession,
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
  return pi
})
