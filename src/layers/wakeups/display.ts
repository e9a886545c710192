// Shows how things stand after each pass of the scheduler: in the footer, in notices, and in events.
import * as Effect from "effect/Effect"
import { senderOf } from "../../domain/history/Told.ts"
import { waitingEvents } from "../../domain/wakeups/shown/Events.ts"
import {
  countsFooter,
  greeting,
  lastingNotices,
  modelAdvice,
  wakeupFooter,
} from "../../domain/wakeups/shown/Notices.ts"
import type { Snapshot } from "../../domain/wakeups/Snapshot.ts"
import { deliveredHere, type EntryStatus, outagesIn } from "../../domain/wakeups/Status.ts"
import { Alerts } from "../../services/Alerts.ts"
import { Providers } from "../../services/Providers.ts"
import { Ui } from "../../services/Ui.ts"

export const makeDisplay = Effect.gen(function* () {
  const alerts = yield* Alerts
  const providers = yield* Providers
  const ui = yield* Ui
  let shown: ReadonlyMap<string, string> | undefined

  /** Gives each lasting notice once. */
  const notify = Effect.fnUntraced(function* (snapshot: Snapshot, all: ReadonlyArray<EntryStatus>) {
    const notices = lastingNotices(snapshot, all)
    const news = [...notices].filter(([key]) => !shown?.has(key)).map(([, text]) => text)
    const lines = [shown ? undefined : greeting(snapshot, all), ...news].filter(Boolean)
    shown = notices
    if (lines.length > 0) yield* ui.notify(lines.join("\n"), news.length > 0 ? "warning" : "info")
  })

  const alert = Effect.fnUntraced(function* (snapshot: Snapshot, all: ReadonlyArray<EntryStatus>) {
    const mine = deliveredHere(all, snapshot)
    for (const [key, event] of waitingEvents(mine, snapshot))
      if (senderOf(snapshot.history.told, key) === undefined) yield* alerts.sendOnce(key, event)
    for (const outage of outagesIn(mine)) yield* providers.tellOfWait(outage, modelAdvice(mine, outage))
  })

  return Effect.fnUntraced(function* (snapshot: Snapshot, all: ReadonlyArray<EntryStatus>) {
    yield* ui.footer("wakeup", wakeupFooter(snapshot, all))
    // Pi sorts the footer by key, and a narrow terminal cuts its end.
    yield* ui.footer("inbox", countsFooter(snapshot, all))
    yield* notify(snapshot, all)
    yield* alert(snapshot, all)
  })
})
