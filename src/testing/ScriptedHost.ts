// A Pi with no terminal and no provider: one chat, and lists of what was shown.
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as PubSub from "effect/PubSub"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { printable } from "../domain/Text.ts"
import { flatten, sheetText } from "../domain/View.ts"
import {
  type FindResource,
  type HostEvent,
  type OwnResponse,
  PiHost,
  type Session,
  type Turn,
} from "../services/PiHost.ts"
import { Ui } from "../services/Ui.ts"
import type { Screen } from "./Pi.ts"
import type { ScriptedCache } from "./ScriptedCache.ts"

export const MODELS = ["scripted/main", "scripted/cheap", "other/main"] as const

export interface HostOptions {
  readonly isTrusted: boolean
  readonly model: string
  readonly findResource: FindResource
  /** Waits while the process is suspended, and for ever once it is dead. */
  readonly awake: Effect.Effect<void>
  readonly cache: ScriptedCache
  readonly failedSessions: ReadonlySet<string | undefined>
  readonly play: (kind: "chat" | "user", text: string, session: Session) => Effect.Effect<Turn, never, Scope.Scope>
}

export const makeScriptedHost = Effect.fnUntraced(function* (options: HostOptions) {
  const events = yield* PubSub.unbounded<HostEvent>()
  const ownResponses = yield* PubSub.unbounded<OwnResponse>()
  const idle = yield* Latch.make()
  const screen: Screen = {
    notices: [],
    errors: [],
    cards: [],
    events: [],
    alerts: [],
    context: [],
    dialogs: [],
    answers: [],
    statuses: new Map(),
    panels: new Map(),
    workerUsd: 0,
  }
  let session: Session | undefined
  let turn: Pick<Turn, "abort"> | undefined

  const update = (change: () => unknown): Effect.Effect<void> =>
    Effect.sync(() => {
      change()
      if (session && !turn) idle.openUnsafe()
      else idle.closeUnsafe()
    })

  /** Keeps the chat busy until the scope closes. */
  const takeTurn = Effect.fnUntraced(function* (kind: "chat" | "user", text: string, within: Session) {
    yield* Effect.acquireRelease(
      update(() => (turn = { abort: Effect.void })),
      () => update(() => (turn = undefined)),
    )
    yield* Effect.acquireRelease(options.cache.stop, () =>
      session === within ? options.cache.start(kind === "chat") : Effect.void,
    )
    const playing = yield* options.play(kind, text, within)
    turn = playing
    return playing
  })

  const dialog = (text: string): Effect.Effect<string | boolean | undefined> =>
    Effect.sync(() => {
      screen.dialogs.push(printable(text))
      return session?.delivers === "all" ? (screen.answers.shift() ?? false) : undefined
    })
  const textDialog = (text: string): Effect.Effect<string | undefined> =>
    Effect.map(dialog(text), (answer) => (typeof answer === "string" ? answer : undefined))
  const abort = Effect.suspend(() => turn?.abort ?? Effect.void)

  const host = PiHost.of({
    subscribe: PubSub.subscribe(events),
    session: Effect.sync(() => session),
    isIdle: Effect.sync(() => idle.isOpen()),
    awaitIdle: idle.await,
    send: (id, { text }) =>
      Effect.andThen(Effect.interruptible(options.awake), () =>
        idle.isOpen() && session?.id === id ? takeTurn("chat", text, session) : Effect.undefined,
      ),
    endsInError: Effect.sync(() => session !== undefined && options.failedSessions.has(session.id)),
    ownResponses: Stream.fromPubSub(ownResponses),
    nextCacheEvent: options.cache.next,
    model: Effect.succeed(options.model),
    modelInUse: Effect.succeed(options.model),
    models: Effect.succeed(MODELS),
    findResource: options.findResource,
    skills: Effect.succeed([]),
    contextFiles: () => Effect.succeed([]),
    trusts: () => Effect.succeed(options.isTrusted),
    addContext: (text) => update(() => screen.context.push(text)),
    emit: (alert) => update(() => screen.events.push(alert)),
    addUsage: (_, usage) => update(() => (screen.workerUsd += usage.cost?.total ?? 0)),
  })
  const notify: Ui["Service"]["notify"] = (text, level) =>
    update(() => {
      screen.notices.push(printable(text))
      if (level === "error") screen.errors.push(printable(text))
    })

  const ui = Ui.of({
    notify,
    answer: notify,
    print: (bytes) => notify(Buffer.from(bytes).toString()),
    farewell: notify,
    alert: (title) => update(() => screen.alerts.push(title)),
    edit: () => Effect.succeed(false),
    footer: (key, item) => update(() => screen.statuses.set(key, item)),
    panel: (key, lines) => update(() => screen.panels.set(key, lines?.map(flatten).join("\n"))),
    card: (card) => update(() => screen.cards.push(card)),
    sheet: (sheet) => textDialog(sheetText(sheet)),
    confirm: (title, message) =>
      Effect.map(dialog(`${title}\n${message}`), (answer) => (answer === undefined ? answer : answer === true)),
    ask: textDialog,
  })

  return {
    layer: Layer.merge(Layer.succeed(PiHost, host), Layer.succeed(Ui, ui)),
    screen,
    abort,
    /** Aborts the turn, and closes the session. */
    close: Effect.andThen(
      update(() => (session = undefined)),
      Effect.andThen(options.cache.stop, abort),
    ),
    open: (next: Session) =>
      Effect.andThen(
        update(() => (session = next)),
        PubSub.publish(events, { _tag: "Opened", session: next }),
      ),
    /** Returns when the model has answered it. No limit applies to the user's own turn. */
    type: Effect.fnUntraced(function* (text: string, within: Session) {
      while (!idle.isOpen()) yield* idle.await
      const { next, allow } = yield* takeTurn("user", text, within)
      for (let event = yield* next; event._tag !== "Settled" && event._tag !== "CutOff"; event = yield* next) {
        if (event._tag === "Request" || event._tag === "Refresh") yield* allow(true)
        if (event._tag === "Response")
          yield* PubSub.publish(ownResponses, {
            session: within,
            model: options.model,
            response: event,
            isAborted: false,
          })
      }
    }, Effect.scoped),
  }
})
