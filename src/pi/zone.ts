// Finds the machine's time zone, however `TZ` spells it. Node reads that only once, and not at all if it is a path.
import { realpathSync } from "node:fs"
import * as DateTime from "effect/DateTime"
import * as Result from "effect/Result"
import { MINUTE_MS, parseZone } from "../domain/Time.ts"

/** How long we go on believing the last look. */
const FRESH_MS = 1000

/** The IANA name that a `TZ` or a file stands for. A link to a zone's file has the name in its target. */
const nameIn = (tz: string): string | undefined => {
  if (!tz.startsWith("/")) return tz
  const target = Result.try(() => realpathSync(tz)).pipe(Result.getOrElse(() => tz))
  return /\/zoneinfo[^/]*\/(.+)/.exec(target)?.[1]
}

/** With no name, this gives Node's own guess. */
const canonical = (name: string | undefined): string | undefined =>
  Result.try(() => new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone).pipe(
    Result.flatMap((found) => parseZone(found ?? "")),
    Result.getOrUndefined,
  )

const presentOffset = (): string =>
  DateTime.zoneToString(DateTime.zoneMakeOffset(-new Date().getTimezoneOffset() * MINUTE_MS))

export const makeMachineZone = (): (() => string) => {
  let last: { readonly name: string | undefined; readonly zone: string; readonly atMs: number } | undefined
  return () => {
    const atMs = performance.now()
    if (last && atMs < last.atMs + FRESH_MS) return last.zone
    const tz = process.env.TZ?.replace(/^:/, "") ?? "/etc/localtime"
    const name = nameIn(/^(UTC0|GMT0|)$/.test(tz) ? "UTC" : tz)?.replace(/^(posix|right)\//, "")
    const zone = last && last.name === name ? last.zone : (canonical(name) ?? presentOffset())
    last = { name, zone, atMs }
    return zone
  }
}
