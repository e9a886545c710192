// What happens to Pis and to the machine: starts, ends, sessions, ownership, sleep and the clock.
import * as Effect from "effect/Effect"
import type { Pi } from "../../src/testing/index.ts"
import { DAY, HOUR, iso, MINUTE, SECOND } from "../Trace.ts"
import { type Action, awake, inSomePi, PROJECTS, type Window, type World } from "../World.ts"
import { ask, command } from "./requests.ts"

const MAX_PIS = 4

const noteOpened = (world: World, { pi, project, mode }: Window, session: string): void => {
  world.sessions.push({ session, project })
  world.note({ type: "opened", pid: pi.pid, project, session, mode })
}

export const startIn = (
  world: World,
  project: string,
  mode: Window["mode"],
  session?: string,
): Effect.Effect<unknown> =>
  // Forked, so that the Pi is on record before it does anything.
  world.harness.fork(
    Effect.map(world.harness.start({ cwd: project, mode, session }), (started) => {
      const command: Pi["command"] = (line) =>
        Effect.suspend(() => {
          if (mode === "tui") world.note({ type: "typed", pid: pi.pid, project: window.project })
          return started.command(line)
        })
      const pi = { ...started, command }
      const window: Window = { pi, mode, project, state: "awake", isStopped: false, noticed: 0 }
      pi.screen.answers.push(...Array.from({ length: 100 }, () => true))
      world.windows.push(window)
      noteOpened(world, window, pi.session())
    }),
  )

/** An old conversation, or a new one. */
const destination = ({ dice, sessions }: World): { readonly project: string; readonly session?: string } =>
  (dice.chance(0.4) ? dice.some(sessions) : undefined) ?? { project: dice.pick(PROJECTS) }

export const start: Action = (world) => {
  if (world.windows.filter(({ state, pi }) => state !== "closed" && pi.isAlive()).length >= MAX_PIS) return Effect.void
  const { project, session } = destination(world)
  return startIn(world, project, world.dice.pick(["tui", "tui", "tui", "tui", "tui", "child", "print"]), session)
}

/** `/new`, `/resume` or `/reload`. */
export const switchSession = inSomePi((world, window) => {
  const { project, session = `session-${world.nextId()}` } = destination(world)
  window.project = project
  noteOpened(world, window, session)
  return world.harness.fork(window.pi.openSession({ cwd: project, session }))
})

const quitOne = (world: World, window: Window): Effect.Effect<unknown> => {
  window.state = "closed"
  world.note({ type: "quit", pid: window.pi.pid })
  return world.harness.fork(window.pi.quit)
}

export const quit = inSomePi(quitOne)

/** The user may close every Pi. Then cron runs what is due, more often than that takes. */
export const runDue: Action = Effect.fnUntraced(function* (world) {
  if (world.dice.chance(0.7)) for (const window of awake(world)) yield* quitOne(world, window)
  for (let times = 0; times < 3; times++) {
    yield* world.harness.advance(world.dice.pick([0, 10 * SECOND, MINUTE]))
    yield* startIn(world, PROJECTS[0], "run-due", `session-${world.nextId()}`)
  }
})

export const kill: Action = (world) => {
  const window = world.dice.some(world.windows.filter(({ state, pi }) => state !== "closed" && pi.isAlive()))
  if (!window) return Effect.void
  window.state = "closed"
  world.note({ type: "killed", pid: window.pi.pid })
  return world.harness.fork(window.pi.kill)
}

/** `SIGSTOP` now, and `SIGCONT` a while later. */
export const freezeOne = Effect.fnUntraced(function* (world: World, window: Window) {
  const { pi } = window
  window.state = "frozen"
  world.note({ type: "frozen", pid: pi.pid })
  yield* pi.freeze
  const thaw = Effect.suspend(() => {
    if (window.state !== "frozen") return Effect.void
    window.state = "awake"
    world.note({ type: "thawed", pid: pi.pid })
    return pi.thaw
  })
  yield* world.harness.fork(Effect.delay(thaw, world.dice.pick([SECOND, 8 * SECOND, MINUTE])))
})

export const freeze = inSomePi(freezeOne)

export const stopOrTakeOver = inSomePi((world, window) => {
  const verb = window.isStopped || world.dice.chance(0.5) ? "start" : "stop"
  window.isStopped ||= verb === "stop"
  return world.harness.fork(ask(world, window.pi, { verb }, command(window.pi, `/wakeup-${verb}`, /^This Pi/m)))
})

export const chat = inSomePi((world, { pi, project, mode }) => {
  if (mode === "tui") world.note({ type: "typed", pid: pi.pid, project, session: pi.session() })
  return pi.type("hello")
})

export const escape = inSomePi((world, { pi }) => {
  world.note({ type: "escaped", pid: pi.pid })
  return pi.abort
})

const jump =
  (cause: "suspend" | "clock", ...spans: [number, ...Array<number>]): Action =>
  ({ dice, harness, note, isSaving }) => {
    // An editor that takes hours between emptying a file and filling it has, to any reader, emptied it.
    if (isSaving) return Effect.void
    const byMs = dice.pick(spans)
    note({ type: "jumped", byMs, cause })
    return cause === "suspend" ? harness.suspend(byMs) : harness.setClock(iso(harness.now() + byMs))
  }

export const suspend = jump("suspend", 30 * SECOND, 10 * MINUTE, 3 * HOUR, 2 * DAY)
export const setClock = jump("clock", -HOUR, -2 * MINUTE, -3 * SECOND, 3 * SECOND, 2 * MINUTE, HOUR)
