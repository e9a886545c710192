// Stops the model from using `edit` or `write` to get what the tool would vet, or to lift a brake.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Path from "effect/Path"
import { SETTINGS_FILE } from "../domain/Settings.ts"
import { brief } from "../domain/View.ts"
import { PLAN_FILE } from "../domain/wakeups/Plan.ts"
import { gainsPower } from "../domain/wakeups/Powers.ts"
import { HISTORY_FILE } from "../domain/wakeups/Happening.ts"
import { parseJsonObject, realPathToBe, writeTarget } from "../layers/files.ts"
import { Environment } from "../services/Environment.ts"
import { PiHost } from "../services/PiHost.ts"
import type { Rehearsal } from "./rehearsal.ts"

/** The same for every spelling of a path, whether or not the file exists. */
const canonical = Effect.fnUntraced(
  function* (path: string) {
    return (yield* realPathToBe(yield* writeTarget(path))).toLowerCase()
  },
  // A path that cannot be resolved cannot be written either.
  (effect, path) => Effect.orElseSucceed(effect, () => path),
)

const wakeupSection = (text: string): Effect.Effect<string | undefined> =>
  Effect.match(parseJsonObject(SETTINGS_FILE, text), {
    onSuccess: ({ wakeup }) => JSON.stringify(wakeup),
    onFailure: () => "broken",
  })

const planObjection = Effect.fnUntraced(function* (before: string, after: string) {
  const moment = { nowMs: yield* Clock.currentTimeMillis, zone: (yield* Environment).zone }
  return gainsPower(before, after, moment)
    ? `Adding or changing "if" or "background" in the plan is not allowed. Use the wakeup tool, which has both options.`
    : undefined
})

const settingsObjection = Effect.fnUntraced(function* (before: string, after: string) {
  const [was, wanted] = [yield* wakeupSection(before), yield* wakeupSection(after)]
  if (was === wanted) return undefined
  const change = `From: ${brief(was ?? "the defaults", 300)}\nTo: ${brief(wanted ?? "the defaults", 300)}`
  const isAllowed = yield* (yield* PiHost).confirm("Let the agent change the wake-up settings?", change)
  return isAllowed
    ? undefined
    : `The "wakeup" settings hold the user's limits, and the user has not allowed this change.`
})

/**
 * Why the call must be blocked, if it must. One on our files that is let through joins `underWay` until it ends: two
 * that are each harmless may not be together.
 */
export const guardPlan = Effect.fn("guardPlan")(function* (
  callId: string,
  { path, result }: Rehearsal,
  underWay: Set<string>,
) {
  const { join } = yield* Path.Path
  const { agentDir } = yield* Environment
  const target = yield* canonical(path)
  const [name] = yield* Effect.filter([PLAN_FILE, SETTINGS_FILE, HISTORY_FILE], (file) =>
    Effect.map(canonical(join(agentDir, file)), (ours) => ours === target),
  )
  if (name === undefined) return undefined
  if (name === HISTORY_FILE) return "Only pi-rouse writes the history of wake-ups."
  if (underWay.size > 0) return `Change ${name} with one call at a time.`

  const { before, after, failure } = yield* result
  // The file may have changed by the time that the call really runs, so one that fails here is not let through.
  if (after === undefined) return failure
  const objection = yield* name === PLAN_FILE ? planObjection(before, after) : settingsObjection(before, after)
  if (objection === undefined) underWay.add(callId)
  return objection
})
