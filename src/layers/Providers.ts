// Keeps news of providers in history, where every Pi finds it, also after a restart.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { outageName, outageOf, outageRecords, outageText } from "../domain/runs/Outage.ts"
import { HOUR_MS } from "../domain/Time.ts"
import { Environment } from "../services/Environment.ts"
import { History } from "../services/History.ts"
import { Providers } from "../services/Providers.ts"
import { Ui } from "../services/Ui.ts"

const make = Effect.gen(function* () {
  const { zone } = yield* Environment
  const historyFile = yield* History
  const ui = yield* Ui
  const outages = Effect.map(historyFile.read, ({ history }) => history.outages)
  const toldMs = new Map<string, number>()

  return Providers.of({
    outageOf: (model) => Effect.map(outages, (known) => outageOf(known, model)),
    note: Effect.fnUntraced(
      function* (model, response, run) {
        const known = yield* outages
        yield* historyFile.append(outageRecords(known, { model, run, atMs: yield* Clock.currentTimeMillis }, response))
      },
      // Nothing starts while history cannot be read, and the scheduler says why.
      Effect.catchTag("HistoryError", Effect.logDebug),
    ),
    tellOfWait: Effect.fnUntraced(function* (outage) {
      const nowMs = yield* Clock.currentTimeMillis
      const lastMs = toldMs.get(outageName(outage))
      toldMs.set(outageName(outage), Math.max(nowMs, outage.sinceMs))
      // A provider that comes and goes has one outage, as the user sees it.
      if (lastMs === undefined || outage.sinceMs > lastMs + HOUR_MS)
        yield* ui.notify(`Runs wait: ${outageText(outage, nowMs, zone())}`, "warning")
    }),
  })
})

export const ProvidersLive = Layer.effect(Providers, make)
