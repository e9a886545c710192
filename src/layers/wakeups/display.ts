// Shows how things stand after each pass of the scheduler: in the footer, in notices, and in events.
import * as Effect from "effect/Effect"
import { senderOf } from "../../domain/history/Told.ts"
import { type Alert, brakeAlert, entryAlert } from "../../domain/runs/Alert.ts"
import {
  brakeAhead,
  countsFooter,
  greeting,
  lastingNotices,
  stuckText,
  wakeupFooter,
} from "../../domain/wakeups/shown/Notices.ts"
import type { Snapshot } from "../../domain/wakeups/Snapshot.ts"
import { type EntryStatus, outagesIn } from "../../domain/wakeups/Status.ts"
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
    const lines = [shown || snapshot.self?.runsDue ? undefined : greeting(snapshot, all), ...news].filter(Boolean)
    shown = notices
    if (lines.length > 0) yield* ui.notify(lines.join("\n"), news.length > 0 ? "warning" : "info")
  })

  const alert = Effect.fnUntraced(function* (snapshot: Snapshot, all: ReadonlyArray<EntryStatus>) {
    const { history, me, self, home } = snapshot
    const once = (key: string, event: Alert) =>
      senderOf(history.told, key) !== undefined ? Effect.void : alerts.sendOnce(key, event)
    const mine = all.filter(({ deliverer }) => deliverer?.id === me)
    const brake = brakeAhead(mine, snapshot)
    if (brake) yield* once(brake.key, brakeAlert(brake))
    for (const { entry } of mine.filter(({ _tag }) => _tag === "FolderAway"))
      yield* once(
        `away ${entry.index} ${entry.slotMs}`,
        entryAlert("waiting", entry, home, "waits for its folder", `${entry.project} is missing.`),
      )
    for (const status of mine) {
      const { entry } = status
      const text = stuckText(status)
      if (text !== undefined)
        yield* once(`${entry.slotMs} ${text}`, entryAlert("waiting", entry, home, `waits for #${entry.follows}`, text))
    }
    yield* Effect.forEach(outagesIn(mine), providers.tellOfWait)
    const forChat = self?.runsDue ? all.filter(({ _tag, entry }) => _tag === "Stranded" && !entry.background) : []
    for (const { entry } of forChat)
      yield* once(
        `due ${entry.index} ${entry.slotMs}`,
        entryAlert("due", entry, home, "is due, and waits for Pi", entry.action),
      )
  })

  return Effect.fnUntraced(function* (snapshot: Snapshot, all: ReadonlyArray<EntryStatus>) {
    yield* ui.footer("wakeup", wakeupFooter(snapshot, all))
    // Pi sorts the footer by key, and a narrow terminal cuts its end.
    yield* ui.footer("inbox", countsFooter(snapshot, all))
    yield* notify(snapshot, all)
    yield* alert(snapshot, all)
  })
})
