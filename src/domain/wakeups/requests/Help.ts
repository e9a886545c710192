// The verbs and flags of `/wakeup`, with what its help and its completions say of each.
import * as Record from "effect/Record"
import { OPTIONS } from "../../plan/Options.ts"

export const WAKEUP_VERBS = {
  check: "List what is open, or one entry in full",
  inbox: "The jobs that you have not seen; inbox clear marks them as seen",
  diff: "What a job has changed",
  keep: "Merge proposals into your files: keep 3 4, or keep 3 --branch [name]",
  discard: "Close proposals: discard 3 4",
  reply: "Go on with a job: reply 3 use the other parser",
  undo: "Take back what keep, or a job with --here, did to your files",
  schedule: "<when> | <action>, or #N <when> to move one",
  snooze: "Put an entry off: snooze 3 1h",
  skip: "Let an entry's next run pass",
  done: "Close an entry; a repeat moves to its next slot",
  cancel: "End entries for good: cancel 3 4, or cancel all",
  pause: "Hold entries: pause 3 4, or pause all until monday",
  resume: "Let entries run again; alone, lift a brake",
  run: "Deliver an entry here and now",
  continue: "Go on with this conversation when the usage limit resets",
  history: "Past jobs, with their cost",
  preview: "What will fire in the next 7d",
  edit: "Open the plan in your editor",
  timer: "Whether routines run while Pi is closed; timer on, timer off",
} as const

export const isReviewVerb = (verb: string): boolean => ["diff", "keep", "discard", "reply", "undo"].includes(verb)

export const FLAGS = {
  ...Record.map(OPTIONS, ({ help }) => help),
  here: "Run it in the background in your checkout, and not in a copy",
  index: "Change this entry",
}

export const WAKEUP_HELP = [
  "/wakeup: the agenda",
  "/wakeup [options] <when> | <action>: schedule, as in /wakeup in 10m | check the build",
  ...Object.entries(WAKEUP_VERBS).map(([verb, text]) => `/wakeup ${verb}: ${text}`),
  ...Object.entries(FLAGS).map(([name, text]) => `--${name}: ${text}`),
  "--json: after check, history or inbox, for programs",
].join("\n")
