// The one place that holds a session's context. Pi ends the process if a context is touched after its session.
import type * as Agent from "@earendil-works/pi-coding-agent"
import type * as Tui from "@earendil-works/pi-tui"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberHandle from "effect/FiberHandle"
import * as Layer from "effect/Layer"
import * as PubSub from "effect/PubSub"
import * as Result from "effect/Result"
import type { KnownErrors } from "../domain/runs/ProviderError.ts"
import type { HostEvent, Session } from "../services/PiHost.ts"
import type { Opening } from "./protocol.ts"

interface KnownKeys {
  /** The names of the variables that hold a key for this provider. */
  findEnvKeys(provider: string, variables: Record<string, string>): ReadonlyArray<string> | undefined
}

/** Pi's own modules. The entry hands them in, because a bundle that imports them stalls Pi for a second. */
export class PiModules extends Context.Service<
  PiModules,
  { readonly agent: typeof Agent; readonly ai: KnownErrors & KnownKeys; readonly tui: typeof Tui }
>()("pi-rouse/pi/CurrentSession/PiModules") {}

/** How long we wait for a next session: long enough for a reload, or for the user to answer Pi about trust. */
const ABANDONED_AFTER = "30 seconds"
const MAX_WAITING = 100
/** What follows the escape when a terminal reports its focus, its size or its colours, or a move of the mouse. */
const NOT_A_KEY = /^(\[[IO]$|\[[?<]|\[[\d;]+[tR]$|[\]P_].)/

export interface OpenSession extends Opening {
  readonly session: Session
  readonly closed: Deferred.Deferred<void>
}

export class CurrentSession extends Context.Service<
  CurrentSession,
  {
    readonly events: PubSub.PubSub<HostEvent>
    /** Use the result in the same tick, since the session may have closed by the next. */
    readonly current: () => OpenSession | undefined
    /** Runs now or, between two sessions, when the next opens. What Pi throws, as on a full disk, is only shown. */
    readonly whenOpen: (use: (open: OpenSession) => void) => Effect.Effect<void>
    /** Runs as each session opens, before the `Opened` event. */
    readonly onOpen: (use: (open: OpenSession) => void) => void
    /** How long ago the user last pressed a key in this Pi. */
    readonly sinceKeyMs: () => number
    readonly open: (opening: Opening, session: Session) => Effect.Effect<void>
    readonly close: Effect.Effect<void>
  }
>()("pi-rouse/pi/CurrentSession") {}

export const CurrentSessionLive = Layer.effect(
  CurrentSession,
  Effect.gen(function* () {
    const events = yield* PubSub.unbounded<HostEvent>()
    const abandonment = yield* FiberHandle.make()
    const hooks: Array<(open: OpenSession) => void> = []
    let waiting: Array<(open: OpenSession) => void> = []
    let now: OpenSession | undefined

    let keyMs = -Infinity
    hooks.push(({ ctx }) => {
      ctx.ui.onTerminalInput((data) => {
        if (!NOT_A_KEY.test(data.slice(1))) keyMs = performance.now()
        return undefined
      })
    })

    const detach = (): void => {
      const closed = now?.closed
      now = undefined
      if (closed) Deferred.doneUnsafe(closed, Effect.void)
    }

    const current = (): OpenSession | undefined => {
      // `session_shutdown` is not guaranteed, and a context that throws is the only other sign.
      if (Result.isFailure(Result.try(() => now?.ctx.cwd))) {
        detach()
        PubSub.publishUnsafe(events, { _tag: "Abandoned" })
      }
      return now
    }

    const whenOpen = (use: (open: OpenSession) => void): Effect.Effect<void> =>
      Effect.sync(() => {
        const open = current()
        if (open) use(open)
        else waiting = [...waiting.slice(1 - MAX_WAITING), use]
      }).pipe(Effect.catchDefect(Effect.logError))

    const open = Effect.fnUntraced(function* (opening: Opening, session: Session) {
      yield* FiberHandle.clear(abandonment)
      now = { ...opening, session, closed: Deferred.makeUnsafe() }
      yield* Effect.forEach([...hooks, ...waiting.splice(0)], whenOpen)
      yield* PubSub.publish(events, { _tag: "Opened", session })
    })

    const close = Effect.andThen(
      Effect.sync(detach),
      FiberHandle.run(abandonment, Effect.delay(PubSub.publish(events, { _tag: "Abandoned" }), ABANDONED_AFTER)),
    )

    return CurrentSession.of({
      events,
      current,
      whenOpen,
      sinceKeyMs: () => performance.now() - keyMs,
      onOpen: (use) => void hooks.push(use),
      open,
      close: Effect.asVoid(close),
    })
  }),
)
