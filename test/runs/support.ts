// Shorthands for tests that treat the three kinds of run alike.
import { Effect } from "effect"
import { type ModelScript, type Pi, SETTINGS } from "../../src/testing/index.ts"
import { markerWorld } from "../markers/rig.ts"

export const KINDS = ["chat", "background", "marker"] as const

type World = Effect.Success<ReturnType<typeof markerWorld>>

/** A Pi that watches `~/app`, under these `wakeup` settings. */
export const worldWith = Effect.fnUntraced(function* (wakeup: object) {
  const world = yield* markerWorld()
  yield* world.write(SETTINGS, JSON.stringify({ llmiterate: { include: ["**/*.ts"] }, wakeup }))
  return { world, pi: yield* world.startPi() }
})

/** Starts one run of this kind. */
export const launch = (world: World, pi: Pi, kind: (typeof KINDS)[number]) =>
  kind === "marker"
    ? world.type("a.ts", "LLM work")
    : Effect.asVoid(pi.command(`/wakeup ${kind === "background" ? "--background " : ""}now | work`))

export const costing =
  (usd: number): ModelScript =>
  (turn) =>
    Effect.as(turn.spend(usd), "Done.")

/** A model that calls a tool in every response, once a second. */
export const runaway = (usd: number) => {
  let responses = 0
  const script: ModelScript = (turn) =>
    Effect.forever(Effect.andThen(turn.spend(usd), () => (responses++, Effect.sleep("1 second"))))
  return { script, responses: () => responses }
}
