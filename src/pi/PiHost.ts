// The real Pi behind `PiHost`.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as PubSub from "effect/PubSub"
import { CARD_ENTRY, cardText, printable, sheetText } from "../domain/View.ts"
import { type Level, PiHost } from "../services/PiHost.ts"
import { Attachment } from "./Attachment.ts"
import { makeIdle } from "./idle.ts"
import { makeInheritance } from "./inheritance.ts"
import { PiKit } from "./PiKit.ts"
import { makeScreen } from "./screen.ts"
import { showSheet } from "./sheet.ts"
import { makeTrust } from "./trust.ts"
import { deliver } from "./turn.ts"

/** A question in an unattended turn would otherwise hold up every later wake-up. */
const CONFIRM_MS = 5 * 60_000

const nameOf = (model: { readonly provider: string; readonly id: string }): string => `${model.provider}/${model.id}`

/** A print run has no notices, and its standard output is its answer. */
export const tell = (ctx: ExtensionContext, text: string, level: Level): void =>
  ctx.hasUI ? ctx.ui.notify(printable(text), level) : void process.stderr.write(`${printable(text)}\n`)

const make = Effect.gen(function* () {
  const attachment = yield* Attachment
  const { current, whenOpen } = attachment
  const kit = yield* PiKit
  const idle = yield* makeIdle
  let model: string | undefined
  attachment.onOpen(({ pi, ctx }) => {
    model = ctx.model && nameOf(ctx.model)
    pi.on("model_select", (event) => void (model = nameOf(event.model)))
  })

  const notify = (text: string, level: Level = "info"): Effect.Effect<void> =>
    whenOpen(({ ctx }) => tell(ctx, text, level))

  /** Another Pi's child has a program at the other end, which cannot give the user's consent. */
  const dialog = <A>(show: (ctx: ExtensionContext, signal: AbortSignal) => Promise<A>): Effect.Effect<A | undefined> =>
    Effect.suspend(() => {
      const attached = current()
      if (attached?.session.delivers !== "all") return Effect.undefined
      const answer = Effect.promise((signal) => show(attached.ctx, signal))
      return Effect.raceFirst(answer, Effect.as(Deferred.await(attached.closed), undefined))
    })

  return PiHost.of({
    isIdle: Effect.sync(idle.isIdle),
    awaitIdle: idle.awaitIdle,
    ...(yield* makeInheritance),
    ...(yield* makeScreen),
    ...(yield* makeTrust),
    subscribe: PubSub.subscribe(attachment.events),
    session: Effect.sync(() => current()?.session),
    deliver: (sessionId, prompt) =>
      Effect.provideService(deliver(sessionId, prompt, idle.isIdle), Attachment, attachment),
    model: Effect.sync(() => model),
    models: Effect.sync(() => current()?.ctx.modelRegistry.getAvailable().map(nameOf) ?? []),
    addUsage: (name, usage, note) => {
      const [provider = "", ...id] = name.split("/")
      return whenOpen(({ pi }) => pi.appendUsage({ kind: "worker", provider, model: id.join("/"), usage, note }))
    },
    notify,
    card: (card) =>
      whenOpen(({ pi, ctx }) => {
        pi.appendEntry(CARD_ENTRY, card)
        if (ctx.mode !== "tui")
          tell(ctx, cardText(card), card.tone === "error" || card.tone === "warning" ? card.tone : "info")
      }),
    sheet: (sheet) =>
      Effect.suspend(() =>
        current()?.ctx.mode === "tui"
          ? dialog((ctx) => showSheet(ctx.ui, kit, sheet))
          : Effect.as(notify(sheetText(sheet)), undefined),
      ),
    confirm: (title, message) =>
      dialog((ctx, signal) => ctx.ui.confirm(printable(title), printable(message), { signal, timeout: CONFIRM_MS })),
    ask: (title, placeholder) => dialog((ctx, signal) => ctx.ui.input(printable(title), placeholder, { signal })),
  })
})

export const PiHostLive = Layer.effect(PiHost, make)
