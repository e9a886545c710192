// The providers that runs wait for, and until when.
import * as Schema from "effect/Schema"
import { withoutThinking } from "../runs/Lane.ts"
import type { RunEnded, RunStarted } from "../runs/RunRecords.ts"
import { MINUTE_MS, SECOND_MS } from "../Time.ts"
import { Ms, optional, record, type Slice, withKey, withoutKey } from "./Slice.ts"

const FIRST_WAIT_MS = 30 * SECOND_MS
export const MAX_WAIT_MS = 10 * MINUTE_MS

/** A model's provider had an outage, or refused at a usage limit. */
export const ProviderFailed = record("unavailable", {
  model: Schema.String,
  run: optional(Schema.String),
  cause: Schema.String,
  isLimit: Schema.Boolean,
  resetMs: optional(Ms),
})
/** It has answered since, or the user wants it tried at once. */
export const ProviderBack = record("available", { model: Schema.String })
const Outage = Schema.Struct({
  /** The latest failure. */
  last: ProviderFailed,
  sinceMs: Ms,
  failures: Schema.Int,
  nextTryMs: Ms,
  /** The runs that have failed, by `runKey`, the latest last. */
  tried: Schema.Array(Schema.String),
  /** The run that is trying now, on behalf of all. */
  probe: optional(Schema.Struct({ run: optional(Schema.String), atMs: Ms })),
})
export type Outage = typeof Outage.Type
export type ProviderFailed = typeof ProviderFailed.Type
export type ProviderBack = typeof ProviderBack.Type

export interface Outages {
  /** By provider or, once another model of that provider has answered, by model. */
  readonly byScope: ReadonlyMap<string, Outage>
}

export const providerOf = (model: string): string => model.slice(0, model.indexOf("/"))
const scopeOf = ({ byScope }: Outages, model: string): string => (byScope.has(model) ? model : providerOf(model))

export const outageOf = (outages: Outages, model: string | undefined): Outage | undefined =>
  model === undefined ? undefined : outages.byScope.get(scopeOf(outages, withoutThinking(model)))

export const allOutages = ({ byScope }: Outages): Array<Outage> => [...byScope.values()]

/** A clock that is set far back must not stretch the wait. Records may be a little out of order without that. */
export const isBefore = (untilMs: number, { last, probe }: Outage, nowMs: number): boolean =>
  nowMs > Math.max(last.atMs, probe?.atMs ?? 0) - FIRST_WAIT_MS && nowMs < untilMs

const withOutage = ({ byScope }: Outages, scope: string, outage: Outage): Outages => ({
  byScope: withKey(byScope, scope, outage),
})

/** Some limits are for one model. One that has yet to reset is kept for its model, when another model has news. */
const isForAnotherModel = ({ last }: Outage, news: ProviderFailed | ProviderBack): boolean =>
  last.model !== news.model && news.atMs < (last.resetMs ?? 0)

/** `key` is the `runKey` of the run that failed. */
export const afterFailure = (outages: Outages, last: ProviderFailed, key: string | undefined): Outages => {
  const known = outageOf(outages, last.model)
  const isSetAside = known !== undefined && isForAnotherModel(known, last)
  const found = isSetAside ? undefined : known
  // After a sleep, or with nothing to run, nobody has tried for a long time, and the waits start short again.
  const before = found && last.atMs < found.nextTryMs + MAX_WAIT_MS ? found : undefined
  const failures =
    before && isBefore(before.nextTryMs, before, last.atMs) ? before.failures : (before?.failures ?? 0) + 1
  const ordinaryMs = last.atMs + Math.min(FIRST_WAIT_MS * 2 ** (failures - 1), MAX_WAIT_MS)
  // A provider that has been wrong about its reset is not asked sooner than any other.
  const nextTryMs = failures === 1 ? (last.resetMs ?? ordinaryMs) : Math.max(last.resetMs ?? 0, ordinaryMs)
  const tried = [...(found?.tried ?? []).filter((other) => other !== key), ...(key === undefined ? [] : [key])]
  const others = isSetAside ? withOutage(outages, known.last.model, known) : outages
  const sinceMs = found?.sinceMs ?? last.atMs
  return withOutage(others, scopeOf(outages, last.model), { last, sinceMs, failures, nextTryMs, tried })
}

const afterAnswer = (outages: Outages, answer: ProviderBack): Outages => {
  const outage = outageOf(outages, answer.model)
  const rest = { byScope: withoutKey(outages.byScope, scopeOf(outages, answer.model)) }
  return outage && isForAnotherModel(outage, answer) ? withOutage(rest, outage.last.model, outage) : rest
}

const afterStart = (outages: Outages, { model, run, atMs }: RunStarted): Outages => {
  const outage = outageOf(outages, model)
  if (model === undefined || !outage || outage.probe || isBefore(outage.nextTryMs, outage, atMs)) return outages
  return withOutage(outages, scopeOf(outages, model), { ...outage, probe: { run, atMs } })
}

const afterEnd = (outages: Outages, { run }: RunEnded): Outages =>
  [...outages.byScope]
    .filter(([, { probe }]) => probe && probe.run === run)
    .reduce((next, [scope, outage]) => withOutage(next, scope, { ...outage, probe: undefined }), outages)

export const foldOutages = (outages: Outages, news: ProviderBack | RunStarted | RunEnded): Outages => {
  if (news.type === "available") return afterAnswer(outages, news)
  return news.type === "started" ? afterStart(outages, news) : afterEnd(outages, news)
}

export const OutagesPiece = Schema.Array(Schema.Tuple([Schema.String, Outage]))

export const outagesSlice: Slice<Outages, typeof OutagesPiece.Type> = {
  empty: { byScope: new Map() },
  pieces: ({ byScope }) => [[...byScope]],
  restore: ({ byScope }, piece) => ({ byScope: new Map([...byScope, ...piece]) }),
}
