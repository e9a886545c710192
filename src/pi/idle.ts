// Says when the chat is free for a wake-up.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import type { PiHost } from "../services/PiHost.ts"
import { Attachment } from "./Attachment.ts"

/** Pi is idle for a moment between aborting a turn and closing its session, as on `/new` and on quit. */
const CALM_NANOS = 500_000_000n
/** Pi can become idle with no event, after compaction for one. */
const POLL = "250 millis"

export const makeIdle = Effect.gen(function* () {
  const { current, onOpen } = yield* Attachment
  const clock = yield* Clock.Clock
  const settled = yield* Latch.make()
  let calmAt = 0n

  onOpen(({ pi }) => {
    const stir = (): void => void (calmAt = clock.monotonicTimeNanosUnsafe() + CALM_NANOS)
    calmAt = 0n
    pi.on("session_before_switch", stir)
    pi.on("session_before_fork", stir)
    pi.on("agent_settled", ({ aborted }) => {
      if (aborted) stir()
      settled.openUnsafe()
    })
  })

  const isIdle = Effect.sync(() => current()?.ctx.isIdle() === true && clock.monotonicTimeNanosUnsafe() >= calmAt)
  const awaitIdle = Effect.gen(function* () {
    while (!(yield* isIdle)) yield* Effect.andThen(settled.close, Effect.timeoutOption(settled.await, POLL))
  })
  return { isIdle, awaitIdle } satisfies Partial<PiHost["Service"]>
})
