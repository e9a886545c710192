// Keeps news of providers in history, where every Pi finds it, also after a restart.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as Layer from "effect/Layer"
import { type Outage, outageOf } from "../domain/history/Outages.ts"
import { outageName, outageRecords, outageText } from "../domain/runs/Outage.ts"
import { HOUR_MS, MINUTE_MS } from "../domain/Time.ts"
import { Alarm } from "../services/Alarm.ts"
import { Alerts } from "../services/Alerts.ts"
import { Environment } from "../services/Environment.ts"
import { History } from "../services/History.ts"
import { Providers } from "../services/Providers.ts"
import { Ui } from "../services/Ui.ts"

/** A shorter wait is not worth calling the user for. */
const ALERT_AFTER_MS = 5 * MINUTE_MS

const make = Effect.gen(function* () {
  const { zone } = yield* Environment
  const alarm = yield* Alarm
  const alerts = yield* Alerts
  const historyFile = yield* History
  const ui = yield* Ui
  const outages = Effect.map(historyFile.known, (history) => history.outages)
  /** By outage name, when a run was last seen to wait for it. */
  const waitedMs = new Map<string, number>()
  const timers = yield* FiberMap.make<string>()

  const waitText = (outage: Outage, nowMs: number, advice: string | undefined): string =>
    [outageText(outage, nowMs, zone()), advice].filter(Boolean).join("\n")

  const alertIfOn = Effect.fnUntraced(function* ({ last, sinceMs }: Outage, advice: string | undefined) {
    const outage = outageOf(yield* outages, last.model)
    if (outage?.sinceMs !== sinceMs) return
    const text = waitText(outage, yield* Clock.currentTimeMillis, advice)
    yield* alerts.sendOnce(`waiting ${sinceMs}`, { type: "waiting", title: `Runs wait: ${outageName(outage)}`, text })
  })

  return Providers.of({
    outageOf: (model) => Effect.map(outages, (known) => outageOf(known, model)),
    note: Effect.fnUntraced(function* (model, response, run) {
      const known = yield* outages
      yield* historyFile.append(outageRecords(known, { model, run, atMs: yield* Clock.currentTimeMillis }, response))
    }),
    tellOfWait: Effect.fnUntraced(function* (outage, advice) {
      const nowMs = yield* Clock.currentTimeMillis
      const name = outageName(outage)
      const lastMs = waitedMs.get(name)
      waitedMs.set(name, Math.max(nowMs, outage.sinceMs))
      const alertMs = outage.sinceMs + ALERT_AFTER_MS
      const alert = alertIfOn(outage, advice)
      if (nowMs >= alertMs) yield* alert
      else yield* FiberMap.run(timers, name, Effect.andThen(alarm.until(alertMs), alert))
      // A provider that comes and goes has one outage, as the user sees it.
      const isNews = lastMs === undefined || outage.sinceMs > lastMs + HOUR_MS
      if (isNews) yield* ui.notify(`Runs wait: ${waitText(outage, nowMs, advice)}`, "warning")
    }),
  })
})

export const ProvidersLive = Layer.effect(Providers, make)
