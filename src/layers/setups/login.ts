// Remembers the login shell's environment for a while, and a fault in it until the shell works again.
import * as Cache from "effect/Cache"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberHandle from "effect/FiberHandle"
import type { Obstacle } from "../../domain/setup/Setup.ts"
import { LoginShell } from "../../services/LoginShell.ts"

export const makeLogin = Effect.gen(function* () {
  const shell = yield* LoginShell
  const retrying = yield* FiberHandle.make()
  let fault: Obstacle | undefined

  const read = shell.variables.pipe(
    Effect.mapError(({ message }): Obstacle => ({ _tag: "NoEnvironment", cause: message })),
    Effect.tap(Effect.sync(() => (fault = undefined))),
    Effect.tapError((obstacle) => Effect.sync(() => (fault = obstacle))),
  )
  const cache = yield* Cache.makeWith(() => read, {
    capacity: 1,
    timeToLive: (exit) => (Exit.isSuccess(exit) ? "5 minutes" : "1 minute"),
  })
  const variables = Cache.get(cache, undefined)

  /** Fails with the shell's last fault, and tries the shell again in the background. It never waits for the shell. */
  const requireNoFault = Effect.gen(function* (): Effect.gen.Return<void, Obstacle> {
    const known = fault
    if (!known) return
    yield* FiberHandle.run(retrying, Effect.exit(variables), { onlyIfMissing: true })
    return yield* Effect.fail(known)
  })

  return { variables, requireNoFault }
})
