// Says when the chat is free for a wake-up.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { Attachment } from "./Attachment.ts"

/** Pi is idle for a moment between aborting a turn and closing its session, as on `/new` and on quit. */
const CALM_NANOS = 500_000_000n
/** It is idle too while extensions handle what the user typed, and drops that message if a turn starts meanwhile. */
const INPUT_NANOS = 10_000_000_000n
/** Pi can become idle with no event, after compaction for one. */
const POLL = "250 millis"

export const makeIdle = Effect.gen(function* () {
  const { current, onOpen } = yield* Attachment
  const clock = yield* Clock.Clock
  const settled = yield* Latch.make()
  let calmAt = 0n
  const busyFor = (nanos: bigint): void => void (calmAt = clock.monotonicTimeNanosUnsafe() + nanos)

  onOpen(({ pi }) => {
    busyFor(0n)
    pi.on("input", () => busyFor(INPUT_NANOS))
    pi.on("session_before_switch", () => busyFor(CALM_NANOS))
    pi.on("session_before_fork", () => busyFor(CALM_NANOS))
    pi.on("agent_settled", ({ aborted }) => {
      busyFor(aborted ? CALM_NANOS : 0n)
      settled.openUnsafe()
    })
  })

  const isIdle = (): boolean => current()?.ctx.isIdle() === true && clock.monotonicTimeNanosUnsafe() >= calmAt
  const awaitIdle = Effect.gen(function* () {
    while (!isIdle()) yield* Effect.andThen(settled.close, Effect.timeoutOption(settled.await, POLL))
  })
  return { isIdle, awaitIdle }
})
