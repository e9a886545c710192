// Keeps track of which runs the user has seen, and shows the rest when Pi starts.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as PubSub from "effect/PubSub"
import * as Stream from "effect/Stream"
import { awayCard } from "../../domain/runs/Inbox.ts"
import { Environment } from "../../services/Environment.ts"
import { History } from "../../services/History.ts"
import { PiHost, type Session } from "../../services/PiHost.ts"
import { Runner } from "../../services/Runner.ts"
import { Ui } from "../../services/Ui.ts"

export const makeInbox = Effect.gen(function* () {
  const { home, zone } = yield* Environment
  const historyFile = yield* History
  const host = yield* PiHost
  const runner = yield* Runner
  const ui = yield* Ui
  /** The runs that this Pi has put on its screen since the user last sent a message. */
  const shown = new Set<string>()

  /** With no list, all of them. */
  const markSeen = (runs?: ReadonlyArray<string>): Effect.Effect<void> =>
    Effect.flatMap(Clock.currentTimeMillis, (atMs) => historyFile.append([{ v: 1, type: "read", atMs, runs }]))

  // The scheduler reports a history that cannot be read, here and below.
  const typed = Effect.fnUntraced(
    function* ({ delivers }: Session, only?: "markers") {
      if (delivers !== "all" || shown.size === 0) return
      const { history } = yield* historyFile.read
      const runs = [...shown].filter((run) => {
        const { end } = history.unseen.get(run) ?? {}
        return end && !end.needsYou && (!only || "marker" in end)
      })
      if (!only) shown.clear()
      if (runs.length > 0) yield* markSeen(runs)
    },
    Effect.catchTag("HistoryError", Effect.logDebug),
  )

  const events = yield* host.subscribe
  const greet = Effect.gen(function* () {
    const event = yield* PubSub.take(events)
    if (event._tag !== "Opened" || event.session.delivers !== "all") return
    const away = awayCard((yield* historyFile.read).history, { home, zone, peers: [] })
    away?.runs.forEach((run) => shown.add(run))
    if (away) yield* ui.card(away.card)
  })
  yield* Effect.forkScoped(Effect.catchTag(greet, "HistoryError", Effect.logDebug))
  yield* Effect.forkScoped(
    Stream.runForEach(runner.events, ({ end }) => Effect.sync(() => end.unseen && end.run && shown.add(end.run))),
    { startImmediately: true },
  )

  return { markSeen, typed }
})

export type Inbox = Effect.Success<typeof makeInbox>
