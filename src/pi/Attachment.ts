// The one place that holds a session's context. Pi ends the process if a context is touched after its session.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberHandle from "effect/FiberHandle"
import * as Layer from "effect/Layer"
import * as PubSub from "effect/PubSub"
import * as Result from "effect/Result"
import type { HostEvent, Session } from "../services/PiHost.ts"

/** Long enough for a reload, or for the user to answer Pi's question about trust. */
const ABANDONED_AFTER = "30 seconds"
const MAX_WAITING = 100

export interface Attached {
  readonly pi: ExtensionAPI
  readonly ctx: ExtensionContext
  readonly session: Session
  readonly closed: Deferred.Deferred<void>
}

export class Attachment extends Context.Service<
  Attachment,
  {
    readonly events: PubSub.PubSub<HostEvent>
    /** Use it in the same tick: it may be gone by the next. */
    readonly current: () => Attached | undefined
    /** Runs now or, between two sessions, when the next opens. */
    readonly whenOpen: (use: (attached: Attached) => void) => Effect.Effect<void>
    /** Runs as each session opens, before anybody hears of it. */
    readonly onOpen: (use: (attached: Attached) => void) => void
    readonly open: (pi: ExtensionAPI, ctx: ExtensionContext, session: Session) => Effect.Effect<void>
    readonly close: Effect.Effect<void>
  }
>()("pi-rouse/pi/Attachment") {}

export const AttachmentLive = Layer.effect(
  Attachment,
  Effect.gen(function* () {
    const events = yield* PubSub.unbounded<HostEvent>()
    const abandonment = yield* FiberHandle.make()
    const hooks: Array<(attached: Attached) => void> = []
    let waiting: Array<(attached: Attached) => void> = []
    let attached: Attached | undefined

    const detach = (): void => {
      const closed = attached?.closed
      attached = undefined
      if (closed) Deferred.doneUnsafe(closed, Effect.void)
    }

    const current = (): Attached | undefined => {
      // `session_shutdown` is not guaranteed, and a context that throws is the only other sign.
      if (Result.isFailure(Result.try(() => attached?.ctx.cwd))) {
        detach()
        PubSub.publishUnsafe(events, { _tag: "Abandoned" })
      }
      return attached
    }

    const whenOpen = (use: (attached: Attached) => void): Effect.Effect<void> =>
      Effect.sync(() => {
        const now = current()
        if (now) use(now)
        else waiting = [...waiting.slice(1 - MAX_WAITING), use]
      })

    const open = Effect.fnUntraced(function* (pi: ExtensionAPI, ctx: ExtensionContext, session: Session) {
      yield* FiberHandle.clear(abandonment)
      attached = { pi, ctx, session, closed: Deferred.makeUnsafe() }
      yield* Effect.forEach([...hooks, ...waiting.splice(0)], whenOpen)
      yield* PubSub.publish(events, { _tag: "Opened", session })
    })

    const close = Effect.andThen(
      Effect.sync(detach),
      FiberHandle.run(abandonment, Effect.delay(PubSub.publish(events, { _tag: "Abandoned" }), ABANDONED_AFTER)),
    )

    return Attachment.of({
      events,
      current,
      whenOpen,
      onOpen: (use) => void hooks.push(use),
      open,
      close: Effect.asVoid(close),
    })
  }),
)
