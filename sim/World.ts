// The state that a run's actions and scripts share, and its trace.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Harness, HOME, makeHarness, type ModelFailure, type Pi } from "../src/testing/index.ts"
import { type Dice, makeDice } from "./Dice.ts"
import { makeMix, type Mix } from "./Mix.ts"
import type { Event, Fact } from "./Trace.ts"

export const PROJECTS = [`${HOME}/app`, `${HOME}/api`] as const

export interface Window {
  readonly pi: Pi
  readonly mode: "tui" | "child" | "print" | "run-due"
  project: string
  state: "awake" | "frozen" | "closed"
  /** As far as the user knows. */
  isStopped: boolean
  /** How many of its notices are on the trace. */
  noticed: number
}

/** A file in the user's editor, which never reloads it unasked. */
export interface Buffer {
  text: string
  /** The file as the editor last read or wrote it. */
  base: string
  readonly deleted: Array<string>
}

export interface World {
  readonly harness: Harness
  readonly dice: Dice
  readonly mix: Mix
  readonly trace: Array<Event>
  readonly note: (fact: Fact) => void
  /** A number that nothing else in the run has. */
  readonly nextId: () => number
  readonly windows: Array<Window>
  readonly sessions: Array<{ readonly session: string; readonly project: string }>
  /** The present text of the plan and of each source file. */
  readonly files: Map<string, string>
  readonly buffers: Map<string, Buffer>
  /** The job that each number was last written for. */
  readonly names: Map<number | undefined, string>
  /** The jobs whose action another line has too. Deleting or rewording one would make it that other's. */
  readonly twins: Set<string>
  /** Until when the provider fails, and how it does at a given time. */
  outage?: { readonly untilMs: number; readonly failure: (nowMs: number) => ModelFailure }
  isSaving: boolean
  isCalm: boolean
}

export type Action = (world: World) => Effect.Effect<unknown>

/** Those that take input. */
export const awake = ({ windows }: World): Array<Window> =>
  windows.filter(({ state, mode }) => state === "awake" && mode !== "run-due")

export const windowOf = ({ windows }: World, pid: number): Window | undefined =>
  windows.find(({ pi }) => pi.pid === pid)

/** An action in one of the Pis that can take input, if there is any. */
export const inSomePi =
  (act: (world: World, window: Window) => Effect.Effect<unknown>): Action =>
  (world) => {
    const window = world.dice.some(awake(world))
    return window ? act(world, window) : Effect.void
  }

export const makeWorld = Effect.fnUntraced(function* (seed: number): Effect.fn.Return<World, never, Scope.Scope> {
  const dice = makeDice(seed)
  const mix = makeMix(dice)
  const harness = yield* makeHarness({ seed, cutHistoryAfter: mix.cutHistoryAfter })
  const trace: Array<Event> = []
  let zeroMs = harness.now()
  let lastId = 0
  const windows: Array<Window> = []
  const record = (fact: Fact): void => {
    const wallMs = harness.now()
    trace.push({ ...fact, at: trace.length, wallMs, upMs: wallMs - zeroMs })
    if (fact.type === "jumped") zeroMs += fact.byMs
  }
  const note = (fact: Fact): void => {
    for (const window of windows) {
      const { pid, screen } = window.pi
      while (window.noticed < screen.notices.length)
        record({ type: "shown", pid, text: screen.notices[window.noticed++] ?? "" })
    }
    record(fact)
  }
  return {
    harness,
    dice,
    mix,
    trace,
    note,
    nextId: () => ++lastId,
    windows,
    sessions: [],
    files: new Map(),
    buffers: new Map(),
    names: new Map(),
    twins: new Set(),
    isSaving: false,
    isCalm: false,
  }
})
