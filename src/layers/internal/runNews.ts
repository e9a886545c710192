// Tells of each run's end: with a card, if it ran in a worker, and with an event, if it is news or has put a brake on.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { endedAlert, heldAlert } from "../../domain/runs/Alert.ts"
import { countsFor } from "../../domain/runs/Budget.ts"
import { emptyHistory } from "../../domain/runs/HistoryIndex.ts"
import { didNothing } from "../../domain/runs/HistoryRecord.ts"
import { runCard } from "../../domain/runs/RunCard.ts"
import { Alerts } from "../../services/Alerts.ts"
import { History } from "../../services/History.ts"
import { type RunEvent, Runner } from "../../services/Runner.ts"
import { Ui } from "../../services/Ui.ts"

export const RunNewsLive = Layer.effectDiscard(
  Effect.gen(function* () {
    const alerts = yield* Alerts
    const historyFile = yield* History
    const runner = yield* Runner
    const ui = yield* Ui

    const alert = Effect.fnUntraced(
      function* (event: RunEvent) {
        // The scheduler reports a history that cannot be read. The event goes out all the same.
        const { history } = yield* Effect.orElseSucceed(historyFile.read, () => ({ history: emptyHistory() }))
        const ended = endedAlert(event, history)
        if (ended) yield* alerts.send(ended)
        const brake = yield* runner.brake(...countsFor(event.start))
        if (brake) yield* alerts.sendOnce(brake.key, heldAlert(brake))
      },
      Effect.catchTag("HistoryError", Effect.logDebug),
    )

    const tell = Effect.fnUntraced(function* (event: RunEvent) {
      // An outage is told once, and not for each try.
      const isNews = event.isByHand || !(didNothing(event.end) || event.end.quiet)
      if (event.lane._tag === "Worker" && isNews) yield* ui.card(runCard(event))
      if (event.warning) yield* ui.notify(event.warning, "warning")
      yield* alerts.fork(alert(event))
    })
    yield* Effect.forkScoped(Stream.runForEach(runner.events, tell), { startImmediately: true })
  }),
)
