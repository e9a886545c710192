// The long sweep of the simulation's seeds. `npm run sim -- --seed S` replays one that fails.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { EXCUSES } from "../../sim/check/excuses.ts"
import { check, isViolation } from "../../sim/check/index.ts"
import { type Counts, cover } from "../../sim/coverage.ts"
import { play } from "../../sim/play.ts"

const SEEDS = 400
/** Each excuse is a hole in a promise. Mend the product rather than raise either of these. */
const MAX_EXCUSES = 3
const MAX_EXCUSED_SEEDS = 12

const MUST_HAPPEN = [
  "brakes on runs",
  "brakes on spending",
  "commands cut off",
  "commands that ended",
  "events (due)",
  "events (held)",
  "events (paused)",
  "goals met",
  "watches with news",
  "deliveries (background)",
  "deliveries to another conversation",
  "disk errors",
  "entries put back",
  "kills between file operations",
  "marker jobs",
  "markers held",
  "queues of markers braked",
  "recorded as delayed",
  "recorded as died",
  "recorded as held",
  "recorded as stopped",
  "recorded as skipped",
  "proposals kept",
  "proposals that overlap",
  "keeps undone",
  "refreshes for a wake-up",
  "retries",
  "retries of markers",
  "runs with no file events",
  "saves displaced and put back",
  "spending by a refresh",
  "spending by a tool",
  "stale saves merged",
  "cuts of history",
  "jobs that went on",
  "jobs stopped at their budget",
  "lines copied",
  "lines typed again",
  "takeovers",
  "undos verified",
  "waits for a usage limit",
  "waits for an outage",
]

it.effect(
  `${SEEDS} seeds keep every promise, and reach what they are meant to`,
  () =>
    Effect.gen(function* () {
      const counts: Counts = new Map()
      let excusedSeeds = 0
      for (let seed = 1; seed <= SEEDS; seed++) {
        const trace = yield* play(seed)
        const findings = check(trace)
        expect(findings.filter(isViolation), `seed ${seed}`).toEqual([])
        if (findings.length > 0) excusedSeeds++
        cover(counts, trace)
      }
      expect(MUST_HAPPEN.filter((label) => !counts.has(label))).toEqual([])
      expect(Object.keys(EXCUSES).length).toBeLessThanOrEqual(MAX_EXCUSES)
      expect(excusedSeeds).toBeLessThanOrEqual(MAX_EXCUSED_SEEDS)
    }),
  600_000,
)
