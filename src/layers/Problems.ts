// Shows each fault once for as long as it lasts.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { explain } from "../domain/Text.ts"
import { MINUTE_MS } from "../domain/Time.ts"
import { Problems } from "../services/Problems.ts"
import { Ui } from "../services/Ui.ts"

/** A fault that has not come up for this long is over, and is news if it comes back. */
const OVER_AFTER_MS = 5 * MINUTE_MS

const make = Effect.gen(function* () {
  const ui = yield* Ui
  const lastMs = new Map<string, number>()

  const show = Effect.fnUntraced(function* (problem: string | Error) {
    const text = explain(problem)
    const nowMs = yield* Clock.currentTimeMillis
    for (const [other, atMs] of lastMs) if (Math.abs(nowMs - atMs) >= OVER_AFTER_MS) lastMs.delete(other)
    const isNews = !lastMs.has(text)
    lastMs.set(text, nowMs)
    if (isNews) yield* ui.notify(text, "error")
  })

  return Problems.of({ show, showAndUse: (fallback) => (problem) => Effect.as(show(problem), fallback) })
})

export const ProblemsLive = Layer.effect(Problems, make)
