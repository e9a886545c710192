// Follows the open session to its project, starts and stops the watch there, and routes `/llmiterate` to it.
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as Exit from "effect/Exit"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as PubSub from "effect/PubSub"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { markerFooter, markerPanel, offBoard } from "../domain/markers/Board.ts"
import { MARKER_VERBS, type MarkerCommand, parseMarkerCommand, quoteGlob } from "../domain/markers/Command.ts"
import { dismissible, fileAndLine, runnable, withStatus } from "../domain/markers/Ledger.ts"
import type { MarkerConfig } from "../domain/markers/Settings.ts"
import { pathsIn } from "../domain/markers/ShellCall.ts"
import { expandHome, shortenHome } from "../domain/Peer.ts"
import { brief, plural, printable } from "../domain/Text.ts"
import { matching } from "../domain/View.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { Markers } from "../services/Markers.ts"
import { PiHost, type Session } from "../services/PiHost.ts"
import { type ProjectSettings, Settings } from "../services/Settings.ts"
import { showAnswer, Ui } from "../services/Ui.ts"
import { orRefuse } from "../services/Wakeups.ts"
import { makeSupervisor } from "./internal/supervisor.ts"
import { makeMarkerCommands } from "./markers/commands.ts"
import { makeProject, type Project } from "./markers/project.ts"
import { makeSharedState } from "./markers/shared.ts"
import { type Watch, watchProject } from "./markers/watch.ts"

const KEY = "llmiterate"
const NO_SESSION = "No session is open."
const NOT_HERE = "Markers are watched only by a TUI or RPC session that no other Pi started."
const FORCE = /^--force(\s+|$)|\s+--force$/
const REREAD_MS = 5000

interface OpenProject {
  readonly project: Project
  readonly scope: Scope.Closeable
  readonly watching: Deferred.Deferred<Watch>
}

interface Current extends ProjectSettings {
  readonly folder: string
  readonly root: string
  /** Absent while markers are off. */
  readonly open: OpenProject | undefined
}

const make = Effect.gen(function* () {
  const parent = yield* Effect.scope
  /** A project's parts are built whenever a session opens in it, from the services that this layer was built with. */
  const services = yield* Effect.context<Effect.Services<ReturnType<typeof makeProject | typeof watchProject>>>()
  const { home } = yield* Environment
  const { resolve } = yield* Path.Path
  const files = yield* Files
  const host = yield* PiHost
  const currentSettings = yield* Settings
  const ui = yield* Ui
  const shared = yield* makeSharedState
  const commands = yield* makeMarkerCommands
  const exclusive = Semaphore.withPermit(yield* Semaphore.make(1))
  const nudge = yield* Latch.make()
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

  const openProject = Effect.fnUntraced(function* (root: string, config: MarkerConfig): Effect.fn.Return<OpenProject> {
    const scope = yield* Scope.fork(parent)
    const inProject = Effect.provideContext(Context.add(services, Scope.Scope, scope))
    const project = yield* inProject(makeProject(root, config, Effect.asVoid(nudge.open)))
    const watching = yield* Deferred.make<Watch>()
    const boards = SubscriptionRef.changes(project.board)
    const supervisor = makeSupervisor((problem) => {
      const reason = `Markers are not watched: ${problem}`
      return Effect.andThen(project.show({ role: { _tag: "Off", reason } }), ui.notify(reason, "error"))
    })
    yield* Effect.forkIn(
      Stream.runForEach(boards, (board) => draw({ root, board })),
      scope,
    )
    yield* Effect.forkIn(inProject(supervisor.retry(watchProject(project, watching))), scope)
    // A command that follows at once should find this Pi watching, or on standby.
    yield* boards.pipe(
      Stream.takeUntil(({ role }) => role._tag !== "Starting"),
      Stream.runDrain,
      Effect.timeoutOption("2 seconds"),
    )
    return { project, scope, watching }
  })

  const close = Effect.gen(function* () {
    const open = current?.open
    current = undefined
    if (!open) return
    const [job] = withStatus(yield* open.project.ledger, "running")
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
      open: off ? undefined : (kept ?? (yield* openProject(root, loaded))),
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

  const asWatcher = Effect.fnUntraced(function* (
    { project, scope, watching }: OpenProject,
    { verb, argument }: MarkerCommand,
  ) {
    const { role, scanned } = yield* SubscriptionRef.get(project.board)
    if (role._tag === "Off") return role.reason
    if (role._tag === "Starting") return "The watcher is still starting."
    if (role._tag === "Standby")
      return `This Pi is on standby: use /llmiterate ${verb} in the one with pid ${role.pid}.`
    const watch = yield* Deferred.await(watching)
    if (verb === "run") return yield* commands.run(project, watch, argument)
    if (verb === "dismiss") return yield* commands.dismiss(project, argument)
    if (verb === "reply") return yield* commands.reply(project, argument)
    if (verb === "reset") return yield* commands.reset(project)
    if (verb === "cancel") return (yield* watch.queue.cancel) ? undefined : "No job is running."
    if (verb === "undo" || verb === "redo") {
      const place = argument.replace(FORCE, "")
      return yield* watch.undo[verb](place, place !== argument)
    }
    if (scanned !== undefined) return "A scan is under way."
    // It is forked because Pi takes no other input until a command returns.
    yield* Effect.forkIn(showAnswer(ui, commands.scan(project, watch)), scope, { startImmediately: true })
    return undefined
  })

  const withMatches = Effect.fnUntraced(function* (glob: string, open: OpenProject | undefined) {
    return open ? `${glob}, which matches ${plural(yield* commands.count(open.project, glob), "file")},` : glob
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
        return open ? yield* commands.why(open.project, folder, argument) : off
      default:
        return open ? yield* asWatcher(open, parsed) : off
    }
  })

  /** What a verb can take. */
  const argumentsOf = Effect.fnUntraced(
    function* (verb: string, { project, watching }: OpenProject) {
      const ledger = yield* project.ledger
      if (verb === "unwatch")
        return (yield* project.settings).include.map((glob) => ({ word: quoteGlob(glob), about: "" }))
      if ((verb === "undo" || verb === "redo") && (yield* Deferred.isDone(watching))) {
        const { journal } = (yield* Deferred.await(watching)).undo
        const jobs = yield* verb === "undo" ? journal.undoable : journal.takenBack
        const textOf = (id: number | undefined): string => ledger.entries.find((entry) => entry.id === id)?.text ?? ""
        return jobs.toReversed().map((job) => ({ word: fileAndLine(job), about: textOf(job.id) }))
      }
      const records = verb === "run" ? runnable(ledger) : verb === "dismiss" ? dismissible(ledger) : []
      return records.map((record) => ({ word: fileAndLine(record), about: record.text }))
    },
    // A key press is no place for an error. Nothing is offered, and the command can still be typed in full.
    Effect.orElseSucceed(() => []),
  )

  const complete = Effect.fnUntraced(function* (args: string) {
    const [, verb] = /^(\w+) /.exec(args) ?? []
    const places = (verb && current?.open ? yield* argumentsOf(verb, current.open) : []).map(({ word, about }) => ({
      value: `${verb} ${word}`,
      label: printable(word),
      description: printable(brief(about)),
    }))
    const verbs = Object.entries(MARKER_VERBS).map(([value, description]) => ({ value, label: value, description }))
    return matching(args, [...verbs, ...places])
  })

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

  const placeOf = Effect.fnUntraced(function* (marker: string, title: string) {
    const records = current?.open ? runnable(yield* current.open.project.ledger) : []
    const record = records.find(({ file, text }) => marker.startsWith(`${file}:`) && brief(text) === title)
    return record && fileAndLine(record)
  })

  return Markers.of({
    command,
    placeOf,
    complete,
    // A failure is only shown, because the model's edit must not fail on account of markers.
    toolWrites: (path, rewrite) =>
      Effect.flatMap(files.realPathToBe(path), (real) => shared.noteWritten(real, rewrite)).pipe(
        // A file still stands in the place of one of its folders, so no watcher knows it.
        Effect.catchReason("PlatformError", "BadResource", () => Effect.void),
        Effect.catch(Effect.logWarning),
      ),
    toolRuns,
  })
})

export const MarkersLive = Layer.effect(Markers, make)
