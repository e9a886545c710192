// Follows the open session to its project, starts and stops the watch there, and routes `/llmiterate` to it.
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as LayerMap from "effect/LayerMap"
import * as Path from "effect/Path"
import * as PubSub from "effect/PubSub"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { markerFooter, markerPanel, offBoard } from "../domain/markers/Board.ts"
import { MARKER_VERBS, parseMarkerCommand } from "../domain/markers/Command.ts"
import { fileAndLine, withStatus } from "../domain/markers/Ledger.ts"
import { pathsIn } from "../domain/markers/ShellCall.ts"
import { expandHome, shortenHome } from "../domain/Paths.ts"
import { brief, plural, printable } from "../domain/Text.ts"
import { matching } from "../domain/View.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { type FileWrite, Markers } from "../services/Markers.ts"
import { PiHost, type Session } from "../services/PiHost.ts"
import { type ProjectSettings, Settings } from "../services/Settings.ts"
import { Ui } from "../services/Ui.ts"
import { orRefuse } from "../services/Wakeups.ts"
import { SIDE_BY_SIDE } from "./changes/versions.ts"
import { makeSupervisor } from "./internal/supervisor.ts"
import { EarlierLive } from "./markers/earlier.ts"
import { LedgerFileLive } from "./markers/ledgerFile.ts"
import { Panel, PanelLive } from "./markers/panel.ts"
import { Project, projectAt, Reread, RereadLive } from "./markers/project.ts"
import { ProjectFilesLive } from "./markers/projectFiles.ts"
import { Routing, RoutingLive } from "./markers/routing.ts"
import { SharedState, SharedStateLive } from "./markers/shared.ts"
import { WalkerLive } from "./markers/walker.ts"
import { WatchingLive } from "./markers/watch.ts"

const KEY = "llmiterate"
const NO_SESSION = "No session is open."
const NOT_HERE = "Markers are watched only by a TUI or RPC session that no other Pi started."
const REREAD_MS = 5000

/** It watches, or waits to, for as long as it is built. */
const watchedProject = (root: string) =>
  RoutingLive.pipe(
    Layer.provide(WatchingLive),
    Layer.provide(ProjectFilesLive),
    Layer.provide(Layer.mergeAll(LedgerFileLive, EarlierLive, WalkerLive)),
    Layer.provideMerge(PanelLive),
    Layer.provideMerge(projectAt(root)),
    Layer.fresh,
  )

interface OpenProject {
  readonly project: Project["Service"]
  readonly routing: Routing["Service"]
  readonly scope: Scope.Closeable
}

interface Current extends ProjectSettings {
  readonly folder: string
  readonly root: string
  /** Absent while markers are off. */
  readonly open: OpenProject | undefined
}

const make = Effect.gen(function* () {
  const parent = yield* Effect.scope
  const projects = yield* LayerMap.make(watchedProject)
  const { home } = yield* Environment
  const { resolve } = yield* Path.Path
  const files = yield* Files
  const host = yield* PiHost
  const currentSettings = yield* Settings
  const ui = yield* Ui
  const shared = yield* SharedState
  const exclusive = Semaphore.withPermit(yield* Semaphore.make(1))
  const nudge = yield* Reread
  let current: Current | undefined
  let shown = { root: "", board: offBoard(NO_SESSION), hasPanel: false }

  const draw = (patch: Partial<typeof shown>): Effect.Effect<void> =>
    Effect.suspend(() => {
      shown = { ...shown, ...patch }
      const { root, board, hasPanel } = shown
      return Effect.andThen(
        ui.footer(KEY, markerFooter(board)),
        ui.panel(KEY, hasPanel ? markerPanel(shortenHome(root, home), board) : undefined),
      )
    })

  const openProject = Effect.fnUntraced(function* (root: string): Effect.fn.Return<OpenProject> {
    const scope = yield* Scope.fork(parent)
    const parts = yield* Scope.provide(projects.contextEffect(root), scope)
    const boards = SubscriptionRef.changes(Context.get(parts, Panel).board)
    yield* Effect.forkIn(
      Stream.runForEach(boards, (board) => draw({ root, board })),
      scope,
    )
    // A command that follows at once should find this Pi watching, or on standby.
    yield* boards.pipe(
      Stream.takeUntil(({ role }) => role._tag !== "Starting"),
      Stream.runDrain,
      Effect.timeoutOption("2 seconds"),
    )
    return { project: Context.get(parts, Project), routing: Context.get(parts, Routing), scope }
  })

  const close = Effect.gen(function* () {
    const open = current?.open
    current = undefined
    if (!open) return
    const [job] = withStatus(shown.board.ledger, "running")
    yield* Scope.close(open.scope, Exit.void)
    yield* draw({ board: offBoard(NO_SESSION) })
    if (job)
      yield* ui.notify(`The job for ${fileAndLine(job)} was cut off: its project is no longer watched.`, "warning")
  })

  /** With the same project and settings, and no `restart`, whatever runs is left alone. */
  const follow = Effect.fnUntraced(function* (session: Session, restart: boolean) {
    const { folder = session.cwd, project: root = folder } = (yield* files.locate(session.cwd, home)) ?? {}
    const loaded = yield* currentSettings.markers(root)
    const off = session.delivers === "all" ? loaded.off : NOT_HERE
    const isSame = current?.root === root && Equal.equals(current.settings, loaded.settings)
    const isNews = restart || !Equal.equals(current?.problems, loaded.problems)
    if (isNews && off !== NOT_HERE && loaded.problems.length > 0)
      yield* ui.notify(loaded.problems.join("\n"), "warning")
    if (off || current?.root !== root || shown.board.role._tag === "Off") yield* close
    const kept = current?.open
    if (kept && (isNews || !isSame)) yield* SubscriptionRef.set(kept.project.config, loaded)
    if (off) yield* draw({ root, board: offBoard(off, loaded.problems) })
    current = {
      ...loaded,
      off,
      folder,
      root,
      open: off ? undefined : (kept ?? (yield* openProject(root))),
    }
    return current
  }, exclusive)

  const keepUp = Effect.gen(function* () {
    const session = yield* host.session
    const isUnread = session && (yield* follow(session, false)).isUnread
    yield* isUnread ? Effect.timeoutOption(nudge.await, REREAD_MS) : nudge.await
  })
  const events = yield* host.subscribe
  const onEvent = Effect.flatMap(PubSub.take(events), ({ _tag }) =>
    _tag === "Abandoned" ? exclusive(close) : nudge.open,
  )
  yield* Effect.forkScoped(Effect.forever(onEvent))
  const supervisor = makeSupervisor((problem) => ui.notify(problem, "error"))
  yield* Effect.forkScoped(Effect.andThen(nudge.await, supervisor.loop(keepUp, nudge)))

  const withMatches = Effect.fnUntraced(function* (glob: string, open: OpenProject | undefined) {
    return open ? `${glob}, which matches ${plural(yield* open.routing.count(glob), "file")},` : glob
  })

  const command = Effect.fnUntraced(function* (args: string) {
    const parsed = yield* orRefuse(parseMarkerCommand(args))
    const session = yield* host.session
    if (!session) return NO_SESSION
    const { verb, argument, globs } = parsed
    // A command can come before the event that tells of its session, or after a change of the settings.
    const { root, folder, off, open, settings } = yield* follow(session, false)
    switch (verb) {
      case "toggle":
      case "show":
      case "status":
      case "hide":
        return yield* draw({ hasPanel: verb === "toggle" ? !shown.hasPanel : verb !== "hide" })
      case "watch": {
        yield* currentSettings.setGlobs(root, globs, true)
        const now = yield* follow(session, false)
        const added = yield* Effect.forEach(globs, (glob) => withMatches(glob, now.open))
        const trust = "Unless it already does, Pi will ask you to trust this folder at its next start."
        return `Added ${added.join(" and ")} to .pi/settings.json. ${now.off ?? trust}`
      }
      case "unwatch": {
        const { include } = settings
        const unknown = globs.find((glob) => !include.includes(glob))
        if (unknown !== undefined)
          return `${brief(unknown)} is not in include (${include.join(", ") || "it is empty"}).`
        yield* currentSettings.setGlobs(root, globs, false)
        const now = yield* follow(session, false)
        return `Removed ${globs.join(" and ")} in .pi/settings.json. ${now.off ?? `Included: ${now.settings.include.join(", ")}`}`
      }
      case "reload": {
        const now = yield* follow(session, true)
        // The nudge makes the loop read them again until it can.
        if (now.isUnread)
          return yield* Effect.as(nudge.open, `Cannot read the settings, so they stay as they were. ${now.off ?? ""}`)
        return `Settings reread. ${now.off ?? `Included: ${now.settings.include.join(", ")}`}`
      }
      case "why":
        return open ? yield* open.routing.why(folder, argument) : off
      default:
        return open ? yield* open.routing.command(parsed) : off
    }
  })

  const complete = Effect.fnUntraced(function* (args: string) {
    const [, verb] = /^(\w+) /.exec(args) ?? []
    const places = (verb && current?.open ? yield* current.open.routing.argumentsOf(verb) : []).map(
      ({ word, about }) => ({
        value: `${verb} ${word}`,
        label: printable(word),
        description: printable(brief(about)),
      }),
    )
    const verbs = Object.entries(MARKER_VERBS).map(([value, description]) => ({ value, label: value, description }))
    return matching(args, [...verbs, ...places])
  })

  /** A failure is only logged, because the model's edit must not fail on account of markers. */
  const toolWrites = Effect.fnUntraced(function* (writes: ReadonlyArray<FileWrite>) {
    const byRealPath = (write: FileWrite): Effect.Effect<Array<FileWrite>> =>
      files.realPathToBe(write.path).pipe(
        Effect.map((path) => [{ ...write, path }]),
        // A file still stands in the place of one of its folders, so no watcher knows it.
        Effect.catchReason("PlatformError", "BadResource", () => Effect.succeed([])),
        Effect.catch((error) => Effect.as(Effect.logWarning(error), [])),
      )
    const real = yield* Effect.forEach(writes, byRealPath, SIDE_BY_SIDE)
    yield* shared.noteWritten(real.flat())
  }, Effect.catch(Effect.logWarning))

  const toolRuns = Effect.fnUntraced(
    function* (line: string, cwd: string) {
      const named = [cwd, ...pathsIn(line).map((path) => resolve(cwd, expandHome(path, home)))]
      // Most words with a slash are no path, and some cannot even be looked up.
      const places = yield* Effect.forEach(named, (path) => Effect.option(files.realPathToBe(path)))
      const { end } = yield* shared.noteShellCall(Arr.getSomes(places), {
        command: line,
        fromMs: yield* Clock.currentTimeMillis,
      })
      return { end: Effect.catch(end, Effect.logWarning) }
    },
    Effect.catch((error) => Effect.as(Effect.logWarning(error), { end: Effect.void })),
  )

  return Markers.of({
    command,
    placeOf: (marker, title) => Effect.suspend(() => current?.open?.routing.placeOf(marker, title) ?? Effect.undefined),
    complete,
    toolWrites,
    toolRuns,
  })
})

export const MarkersLive = Layer.effect(Markers, make).pipe(Layer.provide(Layer.merge(RereadLive, SharedStateLive)))
