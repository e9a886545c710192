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
import { LoginShellLive } from "./layers/LoginShell.ts"
import { PowerLive } from "./layers/Power.ts"
import { ProcessesLive } from "./layers/Processes.ts"
import { RepositoriesLive } from "./layers/Repositories.ts"
import { WatcherLive } from "./layers/Watcher.ts"
import { ChildrenLive } from "./pi/Children.ts"
import { allowCommand } from "./pi/commandGuard.ts"
import { CurrentSession, CurrentSessionLive, PiModules } from "./pi/CurrentSession.ts"
import { makeEditGuard } from "./pi/editGuard.ts"
import { environmentLayer } from "./pi/Environment.ts"
import { LaunchLive } from "./pi/Launch.ts"
import { LoggerLive } from "./pi/logger.ts"
import { PiHostLive } from "./pi/PiHost.ts"
import { type Binding, type Opening, runsDue } from "./pi/protocol.ts"
import { ShellLive } from "./pi/Shell.ts"
import { SystemTimerLive } from "./pi/SystemTimer.ts"
import { SpawnerLive } from "./pi/taskkill.ts"
import { UiLive } from "./pi/Ui.ts"
import { WorkerLive } from "./pi/Worker.ts"
import { Commands } from "./services/Commands.ts"
import type { Session } from "./services/PiHost.ts"
import { Requests } from "./services/Requests.ts"
import { RunDue } from "./services/RunDue.ts"
import { Ui } from "./services/Ui.ts"
import { Refused } from "./services/Wakeups.ts"

const makeRuntime = (modules: PiModules["Service"], packageDir: string) =>
  AppLive.pipe(
    Layer.provide(Layer.mergeAll(WorkerLive, GitLive, RepositoriesLive, ShellLive, LockLive, WatcherLive, AlarmLive)),
    Layer.provide(Layer.mergeAll(ChildrenLive, LoginShellLive, PowerLive, ProcessesLive, SystemTimerLive)),
    Layer.provide(afterYield(PiHostLive)),
    Layer.provide(Layer.merge(LaunchLive, SpawnerLive)),
    Layer.provideMerge(Layer.mergeAll(UiLive, Layer.provide(FilesLive, SpawnerLive), environmentLayer(packageDir))),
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

const deliveryOf = (opening: Opening): Session["delivers"] => {
  const { ctx, reason } = opening
  if (reason === undefined) return "none"
  if (runsDue(opening)) return "background"
  if (ctx.mode === "tui") return "all"
  if (ctx.mode !== "rpc") return "none"
  const isChild = process.env.PI_ROUSE_PARENT !== String(process.pid)
  return isChild ? "own" : "all"
}

const sessionOf = (opening: Opening): Session => {
  const { cwd, sessionManager } = opening.ctx
  return {
    id: sessionManager.getSessionId(),
    cwd,
    file: sessionManager.getSessionFile(),
    delivers: deliveryOf(opening),
  }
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
    typed: async (ctx) => {
      if (!(await opening.isInRun(ctx))) await runPromise(commands.typed(session))
    },
    guard: (event, ctx) => runPromise(guardEdit(event, pi, ctx)),
    tool: async (id, request, signal, ctx) => {
      const isInRun = await opening.isInRun(ctx)
      const allow = (wait: Wait, folder: string) => allowCommand({ id, pi, ctx }, ui, wait, folder)
      const answer = requests.answer(request, { session, isInRun, by: "model", allowCommand: allow })
      const refusal = ({ message, reply = message }: Refused) => Effect.succeed({ reply, text: message, isError: true })
      return runPromise(Effect.catchTag(answer, "Refused", refusal), { signal })
    },
    command: async (name, args, ctx) => {
      const isInRun = await opening.isInRun(ctx)
      const openConversation = (file: string, forkInto?: string) =>
        Effect.tryPromise({
          try: async () => {
            const fork = forkInto === undefined ? undefined : modules.agent.SessionManager.forkFrom(file, forkInto)
            await ctx.switchSession(fork?.getSessionFile() ?? file)
          },
          catch: (cause) => new Refused({ message: explain(cause) }),
        })
      return runPromise(commands.run(name, args, { session, isInRun, openConversation }))
    },
    runDue: () => runPromise(RunDue.use(({ run }) => run)),
    complete: async (name, args) => [...(await runPromise(commands.complete(name, args)))],
  }
}
