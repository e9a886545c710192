// Says what will come of an entry: to the user who is asked to allow it, and in the reply once it is stored.
import { type Entry, firings } from "../../plan/Entry.ts"
import { printFields } from "../../plan/Fields.ts"
import { optionsOf, optionText } from "../../plan/Options.ts"
import { pauseEndMs } from "../../plan/Pause.ts"
import { brakeOn } from "../../runs/Budget.ts"
import { outageText } from "../../runs/Outage.ts"
import { brief, plural } from "../../Text.ts"
import { ceilToSecond, formatBoth, formatLocal, fromNow, SECOND_MS } from "../../Time.ts"
import { waitState } from "../../waits/WaitState.ts"
import { delivererOf, type Origin } from "../Routing.ts"
import type { Snapshot } from "../Snapshot.ts"
import { countsOf, outageFor } from "../Status.ts"
import { type Granted, limitsOf } from "./Privileges.ts"

const CONSENT_LENGTH = 400
/** A reply that comes this soon counts from the request, so that "in 1h" does not come back as "in 59m 59s". */
const PROMPT_REPLY_MS = 15 * SECOND_MS

interface StoredEntry {
  readonly entry: Entry
  /** What had its index before. */
  readonly old: Entry | undefined
  /** The same thing, already pending. */
  readonly twin: Entry | undefined
  /** The zone that the request named. */
  readonly zone: string | undefined
  readonly askedMs: number
}

const folderText = (entry: Entry): string | undefined => {
  const { project, folder } = printFields(entry)
  return project && folder ? `${project}/${folder}` : project
}

const insteadOf = (limit: Granted, entry: Entry, old: Entry): string =>
  limit.value(entry) === undefined
    ? `no ${limit.name} any more (it was ${optionText(limit, old)})`
    : `in place of ${limit.name} ${optionText(limit, old)}`

/** The terms come first and the action is cut, so that the dialog fits a small screen. */
export const consentText = (entry: Entry, old: Entry | undefined, { zone }: Snapshot): string => {
  const options = optionsOf(entry).filter(({ type }) => type !== "boolean")
  const terms = [
    entry.rule ? `every ${entry.rule.text}` : `at ${formatLocal(entry.slotMs, zone())}`,
    ...options.map((option) => `${option.name} ${brief(optionText(option, entry) ?? "", 100)}`),
    ...limitsOf(old).map((limit) => old && limit.value(entry) !== limit.value(old) && insteadOf(limit, entry, old)),
    `in ${folderText(entry) ?? "the owner's folder"}`,
    entry.background === "here" && "in your own files",
    entry.model === undefined && (entry.background ? "on Pi's default model" : "on the chat's model"),
  ]
  const cut = entry.action.length > CONSENT_LENGTH ? ` (${entry.action.length} characters in all)` : ""
  return `${terms.filter(Boolean).join(", ")}\n\n${brief(entry.action, CONSENT_LENGTH)}${cut}`
}

const repeatText = (entry: Entry, zone: string, nowMs: number): string | false => {
  if (!entry.rule) return false
  const slots = Array.from(firings(entry, nowMs).take(3), (ms) => formatLocal(ms, zone))
  const count = entry.times ? `, ${entry.wait ? "until it has fired " : ""}${plural(entry.times, "time")}` : ""
  return `It repeats every ${entry.rule.text}${count}. Next: ${slots.join(", ")}.`
}

const terms = (entry: Entry, zone: string, { nowMs, settings }: Snapshot): ReadonlyArray<string | false> => [
  repeatText(entry, zone, nowMs),
  ...optionsOf(entry).map(({ promise }) => promise?.(entry, { zone, maxDailyUsd: settings.maxDailyUsd }) ?? false),
]

const workerText = (entry: Entry): string => {
  const where = entry.project ? ` in ${folderText(entry)}` : ""
  const model = entry.model ? `, on ${entry.model}` : ""
  return `It runs in the background${where}${model}.`
}

const chatText = (entry: Entry, origin: Origin, { self }: Snapshot): string => {
  const fallback = entry.project === undefined ? "the Pi that owns delivery" : `a Pi in ${entry.project}`
  if (!entry.session || !self || self.stopped) return `It is delivered by ${fallback}.`
  const conversation = entry.session === origin.session ? "this conversation" : "the conversation that set it"
  return `It is delivered in ${conversation} or, if that is closed, by ${fallback}.`
}

const strandedText = (entry: Entry, { self }: Snapshot): string => {
  if (self?.stopped) return "This Pi is stopped, so it waits until the user runs /wakeup-start."
  const nobody = self ? "No Pi that could deliver it is open" : "This run cannot deliver it"
  const inProject = entry.project ? ` in ${entry.project}` : ""
  return `${nobody}, so it waits until Pi is opened${entry.background ? ", or the timer runs" : inProject}.`
}

const destination = (entry: Entry, origin: Origin, before: Snapshot): ReadonlyArray<string | false> => {
  // The snapshot has places only for the projects that the plan already names.
  const places = new Map([[entry.project ?? "", origin], ...before.places])
  const snapshot = { ...before, places }
  const deliverer = delivererOf(entry, snapshot)
  const brake = brakeOn(snapshot, countsOf(entry, deliverer, snapshot))
  const outage = outageFor(entry, deliverer, snapshot)
  return [
    entry.background ? workerText(entry) : chatText(entry, origin, snapshot),
    !entry.background && entry.folder !== undefined && `Its command runs in ${folderText(entry)}.`,
    deliverer === undefined && strandedText(entry, snapshot),
    deliverer !== undefined &&
      snapshot.self?.stopped === true &&
      "This Pi is stopped. /wakeup-start would let it deliver.",
    brake !== undefined && `It will be held: ${brake.reason}.`,
    outage !== undefined &&
      outage.nextTryMs > Math.max(entry.slotMs, snapshot.nowMs) &&
      `It will wait: ${outageText(outage, snapshot.nowMs, snapshot.zone())}`,
    entry.paused !== undefined && `It is paused ${pauseEndMs(entry) ? entry.paused : "until it is resumed"}.`,
  ]
}

/** What is known of the repository that a background entry will work in. */
export interface Prospect {
  readonly checkedOut: string | undefined
  /** What its copy would lack. */
  readonly caveats: ReadonlyArray<string>
}

/** With no `prospect`, its folder is in no repository. */
export const workplaceText = ({ background, branch, rule, index }: Entry, prospect: Prospect | undefined): string => {
  if (!prospect)
    return "That is no git repository, so it works in place, and only what it changes with edit and write is recorded."
  if (background === "here") return `It works in the checkout itself. /wakeup undo ${index} takes its changes back.`
  const from = branch === undefined ? "whatever is checked out" : `the branch ${branch}`
  const what = rule ? "its commits only" : "with the uncommitted work on it"
  return [
    `It works in a copy of ${from}, ${what}, and leaves a proposal to keep or discard.`,
    ...prospect.caveats,
  ].join("\n")
}

const endsItsCommand = (old: Entry, entry: Entry, { history }: Snapshot): boolean => {
  const { launched, waited } = waitState(old, history)
  return old.status !== "done" && launched !== undefined && !waited && !waitState(entry, history).launched
}

const headline = ({ entry, old, twin, askedMs }: StoredEntry, zone: string, snapshot: Snapshot): string => {
  const { index, slotMs, follows } = twin ?? entry
  const nowMs = snapshot.nowMs - askedMs < PROMPT_REPLY_MS ? askedMs : snapshot.nowMs
  const stored = old ? `Changed #${index}. It is` : `Scheduled #${index}`
  const opening = twin ? `Already scheduled as #${index}` : stored
  // A follower's time is only when it begins to wait.
  if (follows !== undefined && slotMs <= ceilToSecond(nowMs)) return `${opening} to follow #${follows}.`
  const local = snapshot.zone()
  const here = zone === local ? "" : `, which is ${formatLocal(slotMs, local)} ${local}`
  return `${opening} ${old ? "due at" : "for"} ${formatBoth(slotMs, zone)}${here}, ${fromNow(slotMs, nowMs)}.`
}

export const scheduleReply = (stored: StoredEntry, origin: Origin, snapshot: Snapshot): string => {
  const { entry, old, twin, zone } = stored
  const local = snapshot.zone()
  const named = zone ?? entry.zone ?? local
  const lines = [
    headline(stored, named, snapshot),
    // Quote the old entry, so that a model which gave an index by mistake can put it back.
    old && old.action !== entry.action && `It was: ${formatLocal(old.slotMs, local)} | ${brief(old.action, 300)}`,
    old && endsItsCommand(old, entry, snapshot) && "Its command was running, and is ended.",
    ...terms(twin ?? entry, named, snapshot),
    ...destination(twin ?? entry, origin, snapshot),
  ]
  return lines.filter(Boolean).join("\n")
}
