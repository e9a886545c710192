// Faults of the machine that meet src/pi, which the harness replaces.
import { expect, it } from "@effect/vitest"
import { Cause, Effect, Logger } from "effect"
import { CurrentSession, CurrentSessionLive } from "../../src/pi/CurrentSession.ts"
import type { Opening } from "../../src/pi/protocol.ts"
import { printLine } from "../../src/pi/terminal.ts"

it.effect("what Pi throws at a card or a cost, as on a full disk, is shown and ends nothing", () =>
  Effect.gen(function* () {
    const { open, whenOpen } = yield* CurrentSession
    const opening = { ctx: { ui: { onTerminalInput: () => {} } } } as unknown as Opening
    const append = whenOpen(() => {
      throw new Error("no space left on device")
    })
    const shown: Array<string> = []
    const logger = Logger.make(({ message, cause }) => shown.push(`${String(message)} ${Cause.pretty(cause)}`))
    const session = { id: "a", cwd: "/", file: undefined, delivers: "all" } as const
    yield* Effect.provide(Effect.all([append, open(opening, session), append]), Logger.layer([logger]))
    expect(shown).toEqual([expect.stringContaining("no space left"), expect.stringContaining("no space left")])
  }).pipe(Effect.provide(CurrentSessionLive)),
)

it.live("printing many cards adds no listeners, of which Node would warn", () =>
  Effect.gen(function* () {
    yield* printLine("")
    const listeners = process.stdout.listenerCount("error")
    yield* printLine("")
    expect(process.stdout.listenerCount("error")).toBe(listeners)
  }),
)
