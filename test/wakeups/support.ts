// Shorthands for tests of wake-ups.
import { Effect } from "effect"
import type { Entry } from "../../src/domain/plan/Entry.ts"
import type { Plan } from "../../src/domain/plan/Plan.ts"
import { itemFor, withItems } from "../../src/domain/plan/PlanEdit.ts"
import { CutAfterBytes } from "../../src/layers/History.ts"
import { type Harness, HISTORY, type Pi, PLAN, type Request } from "../../src/testing/index.ts"

/** A plan as pi-wakeup writes it. */
export const planOf = (next: number, ...lines: Array<string>) =>
  [
    "# Wakeup Plan",
    "",
    "> Flat list of scheduled agent awakenings",
    "> Format: `N. [status] YYYY-MM-DDTHH:MM:SSZ | action`",
    `> N: task index, starts from ${next}`,
    "> Status: ` ` pending, `x` done, `~` in progress",
    "> Timestamps are stored as UTC ISO 8601",
    "",
    "---",
    "",
    ...(lines.length > 0 ? [...lines, ""] : []),
    "---",
    "",
  ].join("\n")

/** Writes each entry over the line with its index, or adds it. */
export const putEntries = (plan: Plan, entries: ReadonlyArray<Entry>) =>
  entries.reduce((next, entry) => {
    const old = next.numbered.get(entry.index)
    const item = itemFor(entry, old, next)
    return old?.entry._tag === "Success" ? withItems(next, new Map([[old, item]])) : withItems(next, new Map(), [item])
  }, plan)

/** The plan without the ids, for tests that are about something else. */
export const readPlan = (machine: Harness) =>
  Effect.map(machine.read(PLAN), (text) => text.replace(/\r?\n +- id: .*/g, ""))

export const schedule = (pi: Pi, input: string, options: Partial<Request> = {}) =>
  pi.tool({ action: "schedule", input, ...options })

export const refusal = (pi: Pi, request: Request) => Effect.map(Effect.flip(pi.tool(request)), ({ message }) => message)

/** Who got which entry. */
export const got = ({ deliveries }: Harness) => deliveries.map(({ pid, index }) => [pid, index])

export const times = ({ deliveries }: Harness) =>
  deliveries.map(({ atMs }) => new Date(atMs).toISOString().replace(".000", ""))

export const notices = (pi: Pi) => pi.screen.notices.join("\n")

export const answerAfter = (seconds: number) => () => Effect.as(Effect.sleep(seconds * 1000), "Done.")

/** Grows history until the next record cuts it. */
export const fillHistory = Effect.fnUntraced(function* (machine: Harness) {
  const filler = `${JSON.stringify({ v: 1, type: "later", atMs: 0, pad: "x".repeat(10_000) })}\n`
  yield* machine.write(HISTORY, (yield* machine.read(HISTORY)) + filler.repeat(CutAfterBytes.defaultValue() / 10_000))
})
