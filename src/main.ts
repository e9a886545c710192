// Composes the real layers, and gives them two lifetimes: one runtime for each Pi, bound to one session at a time.
import * as NodePath from "@effect/platform-node/NodePath"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import type { Wait } from "./domain/plan/Wait.ts"
import { explain } from "./domain/Text.ts"
import { AlarmLive } from "./layers/Alarm.ts"
import { AppLive } from "./layers/App.ts"
import { FilesLive, FileSystemLive } from "./layers/FileSystem.ts"
import { GitLive } from "./layers/Git.ts"
import { afterYield } from "./layers/internal/inPieces.ts"
import { LockLive } from "./layers/Lock.ts"
import { RepositoriesLive } from "./layers/Repositories.ts"
import { WatcherLive } from "./layers/Watcher.ts"
import { allowCommand } from "./pi/commandGuard.ts"
import { CurrentSession, CurrentSessionLive, PiModules } from "./pi/CurrentSession.ts"
import { makeEditGuard } from "./pi/editGuard.ts"
import { environmentLayer } from "./pi/Environment.ts"
import { LaunchLive } from "./pi/Launch.ts"
import { LoggerLive } from "./pi/logger.ts"
import { PiHostLive } from "./pi/PiHost.ts"
import { type Binding, type Opening, RUN_DUE_FLAG } from "./pi/protocol.ts"
import { ShellLive } from "./pi/Shell.ts"
import { UiLive } from "./pi/Ui.ts"
import { WorkerLive } from "./pi/Worker.ts"
import { Commands } from "./services/Commands.ts"
import type { Session } from "./services/PiHost.ts"
import { Requests } from "./services/Requests.ts"
import { Ui } from "./services/Ui.ts"
import { Refused } from "./services/Wakeups.ts"

const makeRuntime = (modules: PiModules["Service"], packageDir: string) =>
  AppLive.pipe(
    Layer.provide(Layer.mergeAll(WorkerLive, GitLive, RepositoriesLive, ShellLive, LockLive, WatcherLive, AlarmLive)),
    Layer.provide(afterYield(PiHostLive)),
    Layer.provide(LaunchLive),
    Layer.provideMerge(Layer.mergeAll(UiLive, FilesLive, environmentLayer(packageDir))),
    Layer.provideMerge(LoggerLive),
    Layer.provideMerge(
      Layer.mergeAll(CurrentSessionLive, FileSystemLive, NodePath.layer, Layer.succeed(PiModules, modules)),
    ),
    ManagedRuntime.make,
  )

// Pi loads the extension anew for each session. The runtime, with its presence and its workers, waits here for the next.
const BETWEEN_SESSIONS = Symbol.for("pi-rouse/runtimes")
const shared: typeof globalThis & { [BETWEEN_SESSIONS]?: Array<ReturnType<typeof makeRuntime>> } = globalThis
shared[BETWEEN_SESSIONS] ??= []
const betweenSessions = shared[BETWEEN_SESSIONS]

const deliveryOf = ({ ctx, reason }: Opening): Session["delivers"] => {
  if (reason === undefined) return "none"
  if (ctx.mode === "tui") return "all"
  if (ctx.mode !== "rpc") return "none"
  const isChild = process.env.PI_ROUSE_PARENT !== String(process.pid)
  return isChild ? "own" : "all"
}

const sessionOf = (opening: Opening): Session => {
  const { pi, ctx, reason } = opening
  const runsDue = (reason === "startup" && !ctx.hasUI && pi.getFlag(RUN_DUE_FLAG) === true) || undefined
  const delivers = runsDue ? "own" : deliveryOf(opening)
  const { cwd, sessionManager } = ctx
  return { id: sessionManager.getSessionId(), cwd, file: sessionManager.getSessionFile(), delivers, runsDue }
}

export const open = async (opening: Opening, modules: PiModules["Service"], packageDir: string): Promise<Binding> => {
  const { pi, reason } = opening
  const session = sessionOf(opening)
  // A subagent in this process starts up as a Pi of its own, and must not take the runtime of the main one.
  const isSuccessor = reason !== "startup" && session.delivers !== "none"
  const runtime = (isSuccessor ? betweenSessions.shift() : undefined) ?? makeRuntime(modules, packageDir)
  const { runPromise } = runtime
  const [sessions, commands, requests, ui, guardEdit] = await runPromise(
    Effect.all([CurrentSession, Commands, Requests, Ui, makeEditGuard]),
  )
  await runPromise(sessions.open(opening, session))

  return {
    close: async (reason) => {
      await runPromise(sessions.close)
      if (reason === "quit" || session.delivers === "none") await runtime.dispose()
      else betweenSessions.push(runtime)
    },
    typed: () => runPromise(commands.typed(session)),
    guard: (event, ctx) => runPromise(guardEdit(event, pi, ctx)),
    tool: (id, request, signal, ctx) => {
      const allow = (wait: Wait, folder: string) => allowCommand({ id, pi, ctx }, ui, wait, folder)
      return runPromise(requests.answer(request, { session, by: "model", allowCommand: allow }), { signal })
    },
    command: (name, args, ctx) => {
      const openConversation = (file: string, forkInto?: string) =>
        Effect.asVoid(
          Effect.tryPromise({
            try: async () => {
              const fork = forkInto === undefined ? undefined : modules.agent.SessionManager.forkFrom(file, forkInto)
              return ctx.switchSession(fork?.getSessionFile() ?? file)
            },
            catch: (cause) => new Refused({ message: explain(cause) }),
          }),
        )
      return runPromise(commands.run(name, args, { session, openConversation }))
    },
    runDue: () => runPromise(commands.runDue),
    complete: async (name, args) => [...(await runPromise(commands.complete(name, args)))],
  }
}
