// Composes the real layers, and gives them two lifetimes: one runtime for each Pi, attached to one session at a time.
import * as NodePath from "@effect/platform-node/NodePath"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { AlarmLive } from "./layers/Alarm.ts"
import { AppLive } from "./layers/App.ts"
import { ExchangeLive } from "./layers/Exchange.ts"
import { FileSystemLive } from "./layers/FileSystem.ts"
import { GitLive } from "./layers/Git.ts"
import { LockLive } from "./layers/Lock.ts"
import { SieveLive } from "./layers/Sieve.ts"
import { WatcherLive } from "./layers/Watcher.ts"
import { WorkerLive } from "./layers/Worker.ts"
import { Attachment, AttachmentLive } from "./pi/Attachment.ts"
import type { Binding, Opening } from "./pi/Binding.ts"
import { environmentLayer } from "./pi/Environment.ts"
import { callWakeup, complete, guard, runCommand, sessionOf, typed } from "./pi/handlers.ts"
import { LoggerLive } from "./pi/logger.ts"
import { PiHostLive } from "./pi/PiHost.ts"
import { PiKit } from "./pi/PiKit.ts"
import { ShellLive } from "./pi/Shell.ts"

const makeRuntime = (kit: PiKit["Service"], packageDir: string) =>
  AppLive.pipe(
    Layer.provideMerge(Layer.mergeAll(WorkerLive, GitLive, SieveLive)),
    Layer.provideMerge(Layer.mergeAll(PiHostLive, ShellLive, LockLive, WatcherLive, ExchangeLive, AlarmLive)),
    Layer.provideMerge(Layer.merge(environmentLayer(packageDir), LoggerLive)),
    Layer.provideMerge(Layer.mergeAll(AttachmentLive, FileSystemLive, NodePath.layer, Layer.succeed(PiKit, kit))),
    ManagedRuntime.make,
  )

// Pi loads the extension anew for each session. Presence, ownership and workers wait here for the next.
const BETWEEN_SESSIONS = Symbol.for("pi-rouse/between-sessions")
const shared: typeof globalThis & { [BETWEEN_SESSIONS]?: Array<ReturnType<typeof makeRuntime>> } = globalThis
const betweenSessions = (shared[BETWEEN_SESSIONS] ??= [])

export const open = async (opening: Opening, kit: PiKit["Service"], packageDir: string): Promise<Binding> => {
  const { pi, ctx, reason } = opening
  const session = sessionOf(opening)
  // A subagent in this process starts up as a Pi of its own.
  const isSuccessor = reason !== "startup" && session.delivers !== "none"
  const runtime = (isSuccessor ? betweenSessions.shift() : undefined) ?? makeRuntime(kit, packageDir)
  await runtime.runPromise(Effect.flatMap(Attachment, (attachment) => attachment.open(pi, ctx, session)))
  const underWay = new Set<string>()

  return {
    close: async (reason) => {
      await runtime.runPromise(Effect.flatMap(Attachment, (attachment) => attachment.close))
      if (reason === "quit" || session.delivers === "none") await runtime.dispose()
      else betweenSessions.push(runtime)
    },
    typed: () => runtime.runPromise(typed),
    guard: (event, ctx) => runtime.runPromise(guard(event, { pi, ctx }, underWay)),
    tool: (id, request, signal, ctx) => runtime.runPromise(callWakeup(request, { id, pi, ctx }, session), { signal }),
    command: (name, args) => runtime.runPromise(runCommand(name, args, session)),
    complete: (name, args) => runtime.runPromise(complete(name, args)),
  }
}
