// Counts what runs exercised, so that a simulation which has stopped reaching something shows.
import { PLAN } from "../src/testing/index.ts"
import type { Event, Trace } from "./Trace.ts"

const PROMPT_NOTES = {
  retries: "is a retry",
  "deliveries to another conversation": "another conversation",
  "jobs that went on": "Go on from where",
  "runs that stand for missed ones": "missed;",
  "conditions that held": "condition holds",
  "commands that ended": "exited with code",
  "commands cut off": "when its Pi closes",
  "watches with news": "has new output",
}

const NOTICES = {
  "brakes on runs": /held.*maxUnattendedRuns is/s,
  "brakes on spending": /held.*in 24 h, and maxDailyUsd/s,
  "brakes lifted": /^Lifted/,
  "waits for a usage limit": /wait.*usage limit/,
  "waits for an outage": /wait.*outage/,
  "goals met": /goal is met/,
  takeovers: /now owns/,
  "entries put back": /Put back/,
  "stale saves merged": /older version of #/,
  "jobs stopped at their budget": /and its budget is/,
  "proposals kept": /^Kept #/,
  "proposals that overlap": /it overlaps your work/,
  "keeps undone": /^Undid #/,
  "markers held": /held, not run/,
  "queues of markers braked": /Markers wait in the queue/,
}

const labelsOf = (event: Event): ReadonlyArray<string | false> => {
  switch (event.type) {
    case "sent":
      return [
        event.kind === "marker" ? "marker jobs" : `deliveries (${event.kind})`,
        ...Object.entries(PROMPT_NOTES).map(
          ([label, words]) => event.text.includes(words) && (event.kind === "marker" ? `${label} of markers` : label),
        ),
      ]
    case "pushed":
      return [`events (${event.kind})`]
    case "spent":
      return [`spending by a ${event.by}`]
    case "refreshed":
      return [event.isOurs ? "refreshes for a wake-up" : "refreshes of Pi's own"]
    case "ended":
      return [`turns ${event.outcome}`]
    case "asked":
      return [`requests (${event.wish.verb})`]
    case "replied":
      return [!event.isOk && "requests refused"]
    case "shown":
      return Object.entries(NOTICES).map(([label, words]) => words.test(event.text) && label)
    case "killed":
      return [event.before ? "kills between file operations" : "kills at rest"]
    case "saved":
      return [`${event.isStale ? "stale" : "fresh"} saves (${event.path === PLAN ? "plan" : "source"})`]
    case "version":
      return [event.isAgain && "saves displaced and put back"]
    case "logged":
      return event.records.map(({ ending }) => ending !== undefined && `recorded as ${ending}`)
    case "jumped":
      return [event.cause === "suspend" ? "suspends" : "clock steps"]
    case "doubled":
      return [`lines ${event.how}`]
    case "marked":
      return [`markers from the ${event.by}`]
    default: {
      const names = {
        opened: "sessions",
        cut: "cuts of history",
        fault: "disk errors",
        frozen: "freezes",
        muted: "runs with no file events",
        quit: "quits",
        penned: "entries typed by hand",
        probed: "undos verified",
      }
      return Object.entries(names).map(([type, label]) => type === event.type && label)
    }
  }
}

export type Counts = Map<string, number>

export const count = (counts: Counts, label: string): void => void counts.set(label, (counts.get(label) ?? 0) + 1)

export const cover = (counts: Counts, trace: Trace): void => {
  for (const event of trace) for (const label of labelsOf(event)) if (label) count(counts, label)
}
