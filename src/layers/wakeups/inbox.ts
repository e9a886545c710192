// Keeps track of which jobs the user has seen, and shows the rest when Pi starts.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as PubSub from "effect/PubSub"
import * as Stream from "effect/Stream"
import { isUnseen } from "../../domain/history/Inbox.ts"
import { jobById } from "../../domain/history/Jobs.ts"
import { awayCard } from "../../domain/jobs/InboxView.ts"
import { Environment } from "../../services/Environment.ts"
import { History } from "../../services/History.ts"
import { Jobs } from "../../services/Jobs.ts"
import { PiHost, type Session } from "../../services/PiHost.ts"
import { Ui } from "../../services/Ui.ts"

export const makeInbox = Effect.gen(function* () {
  const { home, zone } = yield* Environment
  const historyFile = yield* History
  const host = yield* PiHost
  const jobs = yield* Jobs
  const ui = yield* Ui
  /** The jobs that this Pi has put on its screen since the user last sent a message. */
  const shown = new Set<string>()

  /** With no list, all of them. */
  const markSeen = (runs?: ReadonlyArray<string>): Effect.Effect<void> =>
    Effect.flatMap(Clock.currentTimeMillis, (atMs) => historyFile.append([{ v: 1, type: "read", atMs, runs }]))

  const typed = Effect.fnUntraced(function* ({ delivers }: Session, only?: "markers") {
    if (delivers !== "all" || shown.size === 0) return
    const history = yield* historyFile.known
    const ids = [...shown].filter((id) => {
      const job = isUnseen(history.inbox, id) ? jobById(history.jobs, id) : undefined
      return job && !job.last?.needsYou && (!only || job.subject.kind === "marker")
    })
    if (!only) shown.clear()
    if (ids.length > 0) yield* markSeen(ids)
  })

  const events = yield* host.subscribe
  const greet = Effect.gen(function* () {
    const event = yield* PubSub.take(events)
    if (event._tag !== "Opened" || event.session.delivers !== "all") return
    const away = awayCard(yield* historyFile.known, { home, zone, peers: [] })
    away?.jobs.forEach((id) => shown.add(id))
    if (away) yield* ui.card(away.card)
  })
  yield* Effect.forkScoped(greet)
  yield* Effect.forkScoped(
    Stream.runForEach(jobs.finished, ({ id }) => Effect.sync(() => shown.add(id))),
    { startImmediately: true },
  )

  /** Whoever opens the list goes through its jobs one by one, so their next message says nothing of the rest. */
  const opened = Effect.sync(() => shown.clear())

  return { markSeen, typed, opened }
})

export type Inbox = Effect.Success<typeof makeInbox>
