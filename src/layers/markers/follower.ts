// Follows the open session to its project and its settings, starting and stopping the watch to match.
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as Exit from "effect/Exit"
import * as Schedule from "effect/Schedule"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { offBoard } from "../../domain/markers/Board.ts"
import { placeOf, withStatus } from "../../domain/markers/Ledger.ts"
import { PiHost, type Session } from "../../services/PiHost.ts"
import { explain } from "../files.ts"
import { RETRY_MS } from "../loop.ts"
import { locate } from "../project.ts"
import { Project } from "./Project.ts"
import type { Screen } from "./screen.ts"
import { type Loaded, loadSettings } from "./settings.ts"
import { type Watch, watchProject } from "./watch.ts"

export interface Opened {
  readonly project: Project["Service"]
  readonly scope: Scope.Closeable
  readonly watching: Deferred.Deferred<Watch>
}

export interface Current extends Loaded {
  readonly session: Session
  readonly folder: string
  readonly root: string
  /** Absent while markers are off. */
  readonly opened: Opened | undefined
}

const NOT_HERE = "Markers are watched only by a TUI or RPC session that no other Pi started."

export const makeFollower = Effect.fnUntraced(function* (screen: Screen) {
  const host = yield* PiHost
  const parent = yield* Effect.scope
  const turn = yield* Semaphore.make(1)
  /** By project, the globs that the user added with `watch`. */
  const granted = new Map<string, ReadonlyArray<string>>()
  let current: Current | undefined

  const open = Effect.fnUntraced(function* (root: string, loaded: Loaded) {
    const scope = yield* Scope.fork(parent)
    const project = yield* Project.make(root, loaded)
    const watching = yield* Deferred.make<Watch>()
    let told: string | undefined
    const giveUp = Effect.fnUntraced(function* (cause: string) {
      const reason = `Markers are not watched: ${cause}`
      yield* project.show({ role: { _tag: "Off", reason } })
      if (reason !== told) yield* host.notify(reason, "error")
      told = reason
    })
    yield* SubscriptionRef.changes(project.board).pipe(
      Stream.runForEach((board) => screen.draw(root, board)),
      Effect.forkIn(scope),
    )
    yield* watchProject(watching).pipe(
      Effect.tapError((error) => giveUp(explain(error))),
      Effect.retry(Schedule.spaced(RETRY_MS)),
      Effect.catchDefect((defect) => giveUp(String(defect))),
      Effect.provideService(Project, project),
      Effect.forkIn(scope),
    )
    yield* project.until(({ role }) => role._tag !== "Starting").pipe(Effect.timeoutOption("2 seconds"))
    return { project, scope, watching } satisfies Opened
  })

  const close = Effect.gen(function* () {
    const last = current
    current = undefined
    if (last?.opened === undefined) return
    const [job] = withStatus(yield* last.opened.project.ledger, "running")
    yield* Scope.close(last.opened.scope, Exit.void)
    yield* screen.draw(last.root, offBoard("No session is open."))
    if (job) yield* host.notify(`The job for ${placeOf(job)} was cut off: its project is no longer watched.`, "warning")
  })

  /** With the same project and settings, and no `restart`, whatever runs is left alone. */
  const follow = Effect.fnUntraced(function* (session: Session, restart: boolean) {
    const { folder, project: root = folder } = yield* locate(session.cwd)
    const loaded = yield* loadSettings(root, granted.get(root) ?? [])
    const off = session.delivers === "all" ? loaded.off : NOT_HERE
    const isSame = current?.root === root && Equal.equals(current.settings, loaded.settings)
    const isNews = restart || !Equal.equals(current?.problems, loaded.problems)
    if (isNews && off !== NOT_HERE && loaded.problems.length > 0) {
      yield* host.notify(loaded.problems.join("\n"), "warning")
    }
    const role = current?.opened && (yield* SubscriptionRef.get(current.opened.project.board)).role
    if (off || current?.root !== root || role?._tag === "Off") yield* close
    const kept = current?.opened
    if (kept && (restart || !isSame)) yield* SubscriptionRef.set(kept.project.configured, loaded)
    if (off) yield* screen.draw(root, offBoard(off, loaded.problems))
    current = { ...loaded, off, session, folder, root, opened: off ? undefined : (kept ?? (yield* open(root, loaded))) }
    return current
  })

  const exclusive = Semaphore.withPermit(turn)
  return {
    close: exclusive(close),
    follow: (session: Session, restart: boolean) => exclusive(follow(session, restart)),
    /** A command can come before the event that tells of its session. */
    reach: (session: Session) =>
      exclusive(
        Effect.suspend(() => (current?.session.id === session.id ? Effect.succeed(current) : follow(session, false))),
      ),
    peek: (): Current | undefined => current,
    grant: (root: string, glob: string): void => void granted.set(root, [...(granted.get(root) ?? []), glob]),
  }
})
