// A Pi with no terminal and no provider: one chat, and lists of what was shown.
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as PubSub from "effect/PubSub"
import type { Outcome } from "../domain/Outcome.ts"
import { flatten, printable, sheetText } from "../domain/View.ts"
import { type HostEvent, PiHost, type Prompt, type Session } from "../services/PiHost.ts"
import type { Screen } from "./Pi.ts"

export const MODELS: ReadonlyArray<string> = ["scripted/main", "scripted/cheap"]

export interface HostOptions {
  readonly isTrusted: boolean
  /** Waits while the process is suspended, and for ever once it is dead. */
  readonly awake: Effect.Effect<void>
  readonly play: (
    kind: "chat" | "user",
    prompt: Omit<Prompt, "card">,
    session: Session,
    aborted: Effect.Effect<void>,
  ) => Effect.Effect<Outcome>
}

export interface ScriptedHost {
  readonly service: PiHost["Service"]
  readonly screen: Screen
  /** Aborts the turn, and closes the session. */
  readonly close: Effect.Effect<void>
  readonly open: (session: Session) => Effect.Effect<void>
  /** Returns when the model has answered it. */
  readonly type: (text: string, session: Session) => Effect.Effect<void>
  readonly abort: Effect.Effect<void>
}

export const makeScriptedHost = Effect.fnUntraced(function* (options: HostOptions): Effect.fn.Return<ScriptedHost> {
  const events = yield* PubSub.unbounded<HostEvent>()
  const idle = yield* Latch.make()
  const screen: Screen = {
    notices: [],
    errors: [],
    cards: [],
    dialogs: [],
    answers: [],
    statuses: new Map(),
    panels: new Map(),
    workerUsd: 0,
  }
  let session: Session | undefined
  let turn: Latch.Latch | undefined

  const update = (change: () => unknown): Effect.Effect<void> =>
    Effect.sync(() => {
      change()
      if (session && !turn) idle.openUnsafe()
      else idle.closeUnsafe()
    })

  const takeTurn = (kind: "chat" | "user", prompt: Omit<Prompt, "card">, within: Session): Effect.Effect<Outcome> => {
    const aborted = Latch.makeUnsafe()
    return Effect.acquireUseRelease(
      update(() => (turn = aborted)),
      () => options.play(kind, prompt, within, aborted.await),
      () => update(() => (turn = undefined)),
    )
  }

  const dialog = (text: string): Effect.Effect<string | boolean | undefined> =>
    Effect.sync(() => {
      screen.dialogs.push(printable(text))
      return session?.delivers === "all" ? (screen.answers.shift() ?? false) : undefined
    })
  const textDialog = (text: string): Effect.Effect<string | undefined> =>
    Effect.map(dialog(text), (answer) => (typeof answer === "string" ? answer : undefined))
  const abort = Effect.sync(() => void turn?.openUnsafe())

  const service = PiHost.of({
    subscribe: PubSub.subscribe(events),
    session: Effect.sync(() => session),
    isIdle: Effect.sync(() => idle.isOpen()),
    awaitIdle: idle.await,
    deliver: (id, prompt) =>
      Effect.andThen(options.awake, () =>
        idle.isOpen() && session?.id === id ? takeTurn("chat", prompt, session) : Effect.undefined,
      ),
    model: Effect.succeed(MODELS[0]),
    models: Effect.succeed(MODELS),
    trusts: () => Effect.succeed(options.isTrusted),
    workerFlags: Effect.succeed([]),
    addUsage: (_, usage) => update(() => (screen.workerUsd += usage.cost.total)),
    notify: (text, level) =>
      update(() => {
        screen.notices.push(printable(text))
        if (level === "error") screen.errors.push(printable(text))
      }),
    status: (key, status) => update(() => screen.statuses.set(key, status)),
    panel: (key, lines) => update(() => screen.panels.set(key, lines?.map(flatten).join("\n"))),
    card: (card) => update(() => screen.cards.push(card)),
    sheet: (sheet) => textDialog(sheetText(sheet)),
    confirm: (title, message) =>
      Effect.map(dialog(`${title}\n${message}`), (answer) => (answer === undefined ? answer : answer === true)),
    ask: textDialog,
  })

  return {
    service,
    screen,
    abort,
    close: Effect.andThen(
      update(() => (session = undefined)),
      abort,
    ),
    open: (next) =>
      Effect.andThen(
        update(() => (session = next)),
        Effect.asVoid(PubSub.publish(events, { _tag: "Opened", session: next })),
      ),
    type: Effect.fnUntraced(function* (text, within) {
      yield* PubSub.publish(events, { _tag: "Typed" })
      while (!idle.isOpen()) yield* idle.await
      yield* takeTurn("user", { text, onCost: () => Effect.void }, within)
    }),
  }
})
