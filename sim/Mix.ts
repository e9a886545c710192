// What kind of run a seed is. Each leaves some things out, so that the others come often enough to meet.
import type { Dice } from "./Dice.ts"
import type { Limits } from "./Trace.ts"

export interface Mix {
  readonly steps: number
  readonly hasMarkers: boolean
  readonly hasOutages: boolean
  /** The projects are repositories, so background jobs leave proposals. */
  readonly hasCopies: boolean
  /** The provider has a prompt cache, which Pi offers to refresh. */
  readonly hasCache: boolean
  /** No file event ever comes. */
  readonly isMuted: boolean
  /** History is cut each time that it has grown by this many bytes. */
  readonly cutHistoryAfter: number | undefined
  readonly limits: Limits
  /** The chance that a request is for the background. */
  readonly background: number
  /** The chance that a request has a wait. */
  readonly waits: number
  /** The chance that a request has a `budget`. */
  readonly budgets: number
  /** What a response may cost. A model with no price has only 0. */
  readonly prices: readonly [number, ...Array<number>]
  /** The chance of each, at every file operation of a Pi that is at work on a change. */
  readonly disk: Readonly<Record<"delay" | "error" | "kill" | "freeze" | "save", number>>
  /** The chance of each, in every turn. */
  readonly model: Readonly<Record<"slow" | "fail" | "spend" | "chain", number>>
}

export const makeMix = (dice: Dice): Mix => {
  const sometimes = (chance: number, ...rates: [number, ...Array<number>]): number =>
    dice.chance(chance) ? dice.pick(rates) : 0
  const hasCopies = dice.chance(0.25)
  const hasBudgets = dice.chance(0.3)
  return {
    hasCopies,
    steps: dice.between(15, 45),
    hasMarkers: dice.chance(0.25),
    hasOutages: dice.chance(0.4),
    hasCache: dice.chance(0.4),
    isMuted: dice.chance(0.2),
    cutHistoryAfter: dice.pick([3000, 20_000, undefined]),
    limits: {
      maxUnattendedRuns: dice.pick([2, 4, 100, 100]),
      maxDailyUsd: dice.pick([1, 2, 100, 100]),
      maxRunMinutes: dice.pick([2, 60, 60]),
      maxRunRequests: dice.pick([3, 250, 250]),
      maxWorkers: dice.pick([1, 2]),
    },
    background: hasCopies ? 0.8 : dice.pick([0.15, 0.15, 0.7]),
    waits: dice.pick([0.1, 0.2, 0.7]),
    budgets: hasBudgets ? 0.7 : 0,
    prices: dice.chance(hasBudgets ? 0.25 : 0.05) ? [0] : [0, 0.125, 0.25, 0.5],
    disk: {
      delay: sometimes(0.7, 0.05, 0.2),
      error: sometimes(0.4, 0.005, 0.02),
      kill: sometimes(0.5, 0.003, 0.01),
      freeze: sometimes(0.25, 0.003),
      save: sometimes(0.5, 0.005, 0.02),
    },
    model: {
      slow: sometimes(0.8, 0.3, 0.8),
      // A budget is put to the test by tries that cost something and then fail.
      fail: sometimes(hasBudgets ? 0.8 : 0.4, 0.2, 0.8),
      spend: sometimes(hasBudgets ? 1 : 0.5, 0.8),
      chain: sometimes(0.3, 0.5),
    },
  }
}
