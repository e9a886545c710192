// What a kind of wait must say about itself. Each kind is one file in `kinds`, and `plan/Wait.ts` lists them.
import type { Known } from "./Baseline.ts"

interface Wording {
  /** For its option. */
  readonly help: string
  /** Whether its name also begins ordinary notes in the plan, as in "After: lunch". */
  readonly opensProse: boolean
  /** For the reply to `schedule`. */
  readonly promise: (isRepeat: boolean, until: string | undefined) => string
  /** Why its entry has not fired yet. */
  readonly waitsFor: string
  /** For the prompt of an entry whose wait was given up. */
  readonly timeoutNote: (tookMs: number) => string
}

/** Its command runs once, to its end. */
export interface CommandKind extends Wording {
  readonly work: "command"
}

export interface CheckOutput {
  /** None if it ran out of time. */
  readonly exitCode?: number | undefined
  /** Standard output and standard error together. */
  readonly output: string
  readonly stdout: string
  readonly hasStderr: boolean
}

/** What lets an entry fire, and the text for its prompt. */
export interface Finding {
  readonly result: "held" | "added" | "changed" | "rewritten" | "found"
  readonly text: string
  /** Whether lines have gone, as they also do when a server sends one bad page. */
  readonly isDoubtful?: boolean
  /** How many characters have gone that may yet come back. */
  readonly lostSize?: number
}

/** Work that yields between its steps, so that its caller can let Pi have the thread. */
export type Steps<A> = Generator<void, A, void>

export function* step<A>(work: () => A): Steps<A> {
  yield
  return work()
}

/** Its command is a quick check, which is made again and again. */
export interface CheckKind extends Wording {
  readonly work: "check"
  /** Whether it compares with an earlier output, and so makes its first check as soon as it is set. */
  readonly hasBaseline: boolean
  /** Whether a check that ended in time has gone wrong. */
  readonly isFaulty: (check: CheckOutput) => boolean
  /** What a check that went well has found, if anything. */
  readonly find: (check: Omit<CheckOutput, "hasStderr">, known: Known) => Steps<Finding | undefined>
}

export type WaitKind = CommandKind | CheckKind

/** `event` completes "It fires once …". */
export const checkPromise =
  (event: string): WaitKind["promise"] =>
  (isRepeat, until) =>
    isRepeat
      ? `It fires only at slots where ${event}.`
      : `It fires once ${event}, or else ${until ? `at ${until}` : "after 24 h"}, saying that this never happened.`
