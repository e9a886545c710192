// Waits for a condition, so that no test needs to sleep.
import { setTimeout as sleep } from "node:timers/promises"

export type Condition<A> = () => A | Promise<A>
export type Truthy<A> = Exclude<A, false | 0 | "" | null | undefined>

export interface WaitOptions {
  readonly timeoutMs?: number
  /** What to show when the wait fails. */
  readonly context?: () => string | Promise<string>
  /** Whether the condition can no longer come true. */
  readonly hopeless?: () => boolean
}

export const TIMEOUT_MS = 30_000

/** Gives the first truthy value of `condition`. A failure quotes the condition's source. */
export async function waitFor<A>(condition: Condition<A>, options: WaitOptions = {}): Promise<Truthy<A>> {
  // Made here, so that its stack leads to the caller.
  const failure = new Error()
  const deadlineMs = performance.now() + (options.timeoutMs ?? TIMEOUT_MS)
  for (;;) {
    const isLastTry = performance.now() > deadlineMs || options.hopeless?.()
    const value = await condition()
    if (value) return value as Truthy<A>
    if (isLastTry) break
    await sleep(10)
  }
  failure.message = `Gave up waiting for ${String(condition)}\n${(await options.context?.()) ?? ""}`
  throw failure
}
