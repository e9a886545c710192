// The machine around the simulated Pis: its login shell, its power, its scheduler, and which processes are suspended.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import type { Variables } from "../domain/setup/Variables.ts"
import { TIMER_STAMP } from "../domain/timer/Names.ts"
import { Children } from "../services/Children.ts"
import { LoginShell, LoginShellError } from "../services/LoginShell.ts"
import { Power, PowerError } from "../services/Power.ts"
import { Processes } from "../services/Processes.ts"
import { SystemTimer } from "../services/SystemTimer.ts"

/** A test may change any of this at any time. */
export interface SystemState {
  /** What the login shell sets. It may take time, or fail with its fault. */
  login: Effect.Effect<Variables, string>
  isOnMains: boolean
  /** Why the machine cannot be kept awake, if it cannot. */
  inhibitorFault: string | undefined
  /** The pids of the Pis that keep it awake. */
  readonly keptAwakeBy: Set<number>
  /** Whether the system's scheduler has the timer. Nothing starts it but the test. */
  hasTimer: boolean
  /** Whether the files of Node and Pi are still there. */
  isPiInstalled: boolean
  /** The text of each of Pi's prompt templates and skills, by the name that follows the slash. */
  readonly resources: Map<string, string>
  readonly isRunning: Map<number, () => boolean>
}

export const makeSystemState = (): SystemState => ({
  login: Effect.succeed({ PATH: "/usr/bin" }),
  isOnMains: true,
  inhibitorFault: undefined,
  keptAwakeBy: new Set(),
  hasTimer: false,
  isPiInstalled: true,
  resources: new Map(),
  isRunning: new Map(),
})

const makeTimer = Effect.fnUntraced(function* (state: SystemState) {
  const fs = yield* FileSystem.FileSystem
  const { dirname, join } = yield* Path.Path
  const stamp = (script: string) =>
    Effect.flatMap(Clock.currentTimeMillis, (nowMs) =>
      fs.writeFileString(join(dirname(script), TIMER_STAMP), `${nowMs}`),
    )
  return SystemTimer.of({
    offer: Effect.succeed({ pi: ["pi"], what: "a line in your crontab." }),
    install: () => Effect.sync(() => void (state.hasTimer = true)),
    remove: () => Effect.sync(() => void (state.hasTimer = false)),
    tryOut: (script) => Effect.orDie(stamp(script)),
    variables: Effect.succeed({}),
  })
})

export const scriptedSystem = (
  state: SystemState,
  pid: number,
  isRunning: () => boolean,
): Layer.Layer<Children | LoginShell | Power | Processes | SystemTimer, never, FileSystem.FileSystem | Path.Path> => {
  state.isRunning.set(pid, isRunning)
  const inhibitSleep = Effect.gen(function* () {
    if (state.inhibitorFault) return yield* new PowerError({ program: "the inhibitor", cause: state.inhibitorFault })
    state.keptAwakeBy.add(pid)
    return yield* Effect.ensuring(
      Effect.never,
      Effect.sync(() => state.keptAwakeBy.delete(pid)),
    )
  })
  const login = Effect.suspend(() => state.login)
  return Layer.mergeAll(
    Layer.succeed(Children, { listen: Effect.succeed({ address: "none", next: Effect.never, refuse: Effect.void }) }),
    Layer.succeed(LoginShell, {
      variables: Effect.mapError(login, (fault) => new LoginShellError({ shell: "/bin/sh", fault })),
    }),
    Layer.succeed(Power, { isOnMains: Effect.sync(() => state.isOnMains), inhibitSleep }),
    Layer.succeed(Processes, { isSuspended: (other) => Effect.sync(() => state.isRunning.get(other)?.() === false) }),
    Layer.effect(SystemTimer, makeTimer(state)),
  )
}
