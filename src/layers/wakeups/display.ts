// Keeps the footer up to date, and gives each standing notice once.
import * as Effect from "effect/Effect"
import { footer, greeting, standingNotices } from "../../domain/wakeups/Footer.ts"
import type { Situation } from "../../domain/wakeups/Situation.ts"
import type { Standing } from "../../domain/wakeups/Standing.ts"
import { PiHost } from "../../services/PiHost.ts"

type Display = (situation: Situation, all: ReadonlyArray<Standing>) => Effect.Effect<void>

export const makeDisplay: Effect.Effect<Display, never, PiHost> = Effect.map(PiHost, (host) => {
  let told: ReadonlyMap<string, string> | undefined
  return Effect.fnUntraced(function* (situation, all) {
    const notices = standingNotices(situation, all)
    const news = [...notices].filter(([key]) => !told?.has(key)).map(([, text]) => text)
    const lines = [told ? undefined : greeting(situation, all), ...news].filter(Boolean)
    told = notices
    yield* host.status("wakeup", footer(situation, all))
    if (lines.length > 0) yield* host.notify(lines.join("\n"), news.length > 0 ? "warning" : "info")
  })
})
