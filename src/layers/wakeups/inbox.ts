// Keeps track of which jobs the user has seen, and shows the rest when Pi starts.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as PubSub from "effect/PubSub"
import * as Stream from "effect/Stream"
import { isUnseen } from "../../domain/history/Inbox.ts"
import { jobsWith } from "../../domain/history/Jobs.ts"
import { awayCard } from "../../domain/jobs/AwayCard.ts"
import type { Job } from "../../domain/jobs/Job.ts"
import { workerOf } from "../../domain/runs/RunRecords.ts"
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

  /** Those of them that have asked something in the chat, and in which conversation. */
  const askedIn = new Map<string, string | undefined>()

  const noteShown = Effect.fnUntraced(function* ({ id, last, subject }: Job) {
    shown.add(id)
    if (last?.needsYou && workerOf(subject) === undefined) askedIn.set(id, (yield* host.session)?.id)
  })

  /** With no list, all of them. */
  const markSeen = (runs?: ReadonlyArray<string>): Effect.Effect<void> =>
    Effect.flatMap(Clock.currentTimeMillis, (atMs) => historyFile.append([{ v: 1, type: "read", atMs, runs }]))

  /** A user who types has seen the jobs on their screen. With `only`, what they typed was a command for markers. */
  const typed = Effect.fnUntraced(function* ({ id: session, delivers }: Session, only?: "markers") {
    if (delivers !== "all" || shown.size === 0) return
    const history = yield* historyFile.known
    const unseenIds = [...shown].filter((id) => isUnseen(history.inbox, id))
    const unseen = jobsWith(history.jobs, unseenIds)
    const isRead = (job: Job): boolean => !job.last?.needsYou && (!only || job.subject.kind === "marker")
    // A message that follows a question in the chat answers that, and says nothing of other jobs.
    const answered = only ? [] : unseen.filter(({ id }) => askedIn.get(id) === session)
    const ids = (answered.length > 0 ? answered : unseen.filter(isRead)).map(({ id }) => id)
    if (!only) {
      shown.clear()
      askedIn.clear()
    }
    if (ids.length > 0) yield* markSeen(ids)
  })

  const firstEvent = Effect.scoped(Effect.flatMap(host.subscribe, PubSub.take))
  const greet = Effect.gen(function* () {
    const event = yield* firstEvent
    if (event._tag !== "Opened" || event.session.delivers !== "all") return
    const history = yield* historyFile.known
    const away = awayCard(history, { history, home, zone, peers: [] })
    if (!away) return
    for (const id of away.jobs) shown.add(id)
    yield* ui.card(away.card)
  })
  yield* Effect.forkScoped(greet, { startImmediately: true })
  yield* Effect.forkScoped(Stream.runForEach(jobs.shown, noteShown), { startImmediately: true })

  /** Whoever opens the list, or one job, goes through them one by one, so their next message says nothing of the rest. */
  const opened = Effect.sync(() => shown.clear())

  return { markSeen, typed, opened }
})

export type Inbox = Effect.Success<typeof makeInbox>
