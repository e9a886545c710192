// Says what will come of an entry: to the user who must allow it, and to whoever scheduled it.
import * as Iterable from "effect/Iterable"
import { brief, plural } from "../View.ts"
import { type Entry, firings, printFields } from "./Entry.ts"
import { delivererOf, type Origin, selfIn } from "./Routing.ts"
import type { Situation } from "./Situation.ts"
import { brakeOn } from "./Standing.ts"
import { formatBoth, formatDuration, formatLocal, fromNow, iso } from "./Time.ts"

const CONSENT_LENGTH = 400

interface Stored {
  readonly entry: Entry
  /** What had its index before. */
  readonly old: Entry | undefined
  /** The same thing, already pending. */
  readonly twin: Entry | undefined
  /** The zone that the request named. */
  readonly zone: string | undefined
}

/** The terms come first and the action is cut, so that the dialog fits a small screen. */
export const consentText = (entry: Entry, { zone }: Situation): string => {
  const { every, times, until, if: condition, model, project } = printFields(entry)
  const terms = [
    every ? `every ${every}` : `at ${formatLocal(entry.slotMs, zone())}`,
    times && `${times} times`,
    until && `until ${until}`,
    condition && `if ${brief(condition, 100)}`,
    `in ${project ?? "the owner's folder"}`,
    `on ${model ?? "the chat's model"}`,
  ]
  const cut = entry.action.length > CONSENT_LENGTH ? ` (${entry.action.length} characters in all)` : ""
  return `${terms.filter(Boolean).join(", ")}\n\n${brief(entry.action, CONSENT_LENGTH)}${cut}`
}

const terms = (entry: Entry, zone: string, nowMs: number): ReadonlyArray<string | false> => {
  const slots = [...Iterable.take({ [Symbol.iterator]: () => firings(entry, nowMs) }, 3)]
  const until = entry.untilMs === undefined ? undefined : formatBoth(entry.untilMs, zone)
  return [
    entry.rule !== undefined &&
      `It repeats every ${entry.rule.text}${entry.times ? `, ${plural(entry.times, "time")}` : ""}. Next: ${slots.map((ms) => formatLocal(ms, zone)).join(", ")}.`,
    entry.condition !== undefined &&
      (entry.rule
        ? "It fires only at slots where its condition exits 0."
        : `It fires once its condition exits 0, or else ${until ? `at ${until}` : "after 24 h"}.`),
    until !== undefined && !(entry.condition && !entry.rule) && `It does not run after ${until}.`,
    entry.lateMs !== undefined &&
      `But it is skipped if it cannot fire within ${formatDuration(entry.lateMs)} of being due.`,
  ]
}

const destination = (entry: Entry, origin: Origin, before: Situation): ReadonlyArray<string | false> => {
  // The plan may not name this project yet.
  const places = new Map([[entry.project ?? "", origin], ...before.places])
  const situation = { ...before, places }
  const deliverer = delivererOf(entry, situation)
  const brake = brakeOn(entry, deliverer, situation)
  const fallback = entry.project === undefined ? "the Pi that owns delivery" : `a Pi in ${entry.project}`
  const conversation = entry.session === origin.session ? "this conversation" : "the conversation that set it"
  const me = selfIn(situation)
  const need = me?.stopped
    ? "This Pi is stopped, so it waits until the user runs /wakeup-start."
    : `${me ? "No Pi that could deliver it is open" : "This run cannot deliver it"}, so it waits until Pi is opened${entry.project ? ` in ${entry.project}` : ""}.`
  return [
    entry.background
      ? `It runs in the background${entry.project ? ` in ${entry.project}` : ""}${entry.model ? `, on ${entry.model}` : ""}.`
      : `It is delivered ${entry.session && me && !me.stopped ? `in ${conversation} or, if that is closed, ` : ""}by ${fallback}.`,
    deliverer === undefined && need,
    deliverer !== undefined && me?.stopped === true && "This Pi is stopped. /wakeup-start would let it deliver.",
    brake !== undefined && `It will be held: ${brake.reason}.`,
    entry.paused !== undefined && "It is paused until it is resumed.",
  ]
}

export const receipt = ({ entry, old, twin, zone }: Stored, origin: Origin, situation: Situation): string => {
  const { nowMs } = situation
  const { index, slotMs } = twin ?? entry
  const [local, named] = [situation.zone(), zone ?? entry.zone ?? situation.zone()]
  const here = named === local ? "" : `, which is ${formatLocal(slotMs, local)} ${local}`
  const opening = twin
    ? `Already scheduled as #${index} for`
    : old
      ? `Changed #${index}. It is due at`
      : `Scheduled #${index} for`
  const lines = [
    `${opening} ${formatBoth(slotMs, named)}${here}, ${fromNow(slotMs, nowMs)}.`,
    // A model that fills in an index by mistake has to be able to put the old entry back.
    old && old.action !== entry.action && `It was: ${iso(old.slotMs)} | ${brief(old.action, 300)}`,
    ...terms(twin ?? entry, named, nowMs),
    ...destination(entry, origin, situation),
  ]
  return lines.filter(Boolean).join("\n")
}
