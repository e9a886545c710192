// The model: slow, failing, costly, and fond of booking more work.
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type { ModelFailure, ModelScript, Turn } from "../../src/testing/index.ts"
import { MINUTE, SECOND } from "../Trace.ts"
import { type Action, windowOf, type World } from "../World.ts"
import { REFRESH_USD } from "./cache.ts"
import { newMarker, sourceIn } from "./markers.ts"
import { changeCopy } from "./proposals.ts"
import { ask, scheduleIn } from "./requests.ts"

const BAD_REQUEST = "400 Bad request"
const ANSWERS = [
  "Done.",
  "Done.",
  "Done.",
  "Done.",
  "NO_REPLY",
  "NO_REPLY",
  "Stuck.\nNEEDS_YOU",
  "Met.\nALL_DONE",
] as const

/** The network goes, the server fails, or a limit is reached whose reset is right, early, absurd or not named. */
export const startOutage: Action = (world) =>
  Effect.sync(() => {
    const { dice, harness } = world
    const untilMs = harness.now() + dice.pick([5, 45, 150, 300]) * SECOND
    const limit = (seconds: number): ModelFailure => ({
      message: "429 Slow down",
      headers: { "retry-after": `${seconds}` },
    })
    const failure = dice.pick<(nowMs: number) => ModelFailure>([
      () => "Connection error.",
      () => ({ message: "Connection error.", partial: "Let me" }),
      () => ({ message: "Overloaded", status: 529 }),
      () => "429 Slow down",
      (nowMs) => limit(Math.min(300, Math.ceil((untilMs - nowMs) / SECOND))),
      () => limit(1),
      () => limit(1e9),
    ])
    world.outage = { untilMs, failure }
  })

const replaceMarker = Effect.fnUntraced(function* (
  world: World,
  { cwd, guard }: Turn,
  name: string,
  think: Effect.Effect<void>,
) {
  if (!guard) return
  const path = yield* guard.read(sourceIn(cwd))
  const base = world.files.get(path) ?? ""
  yield* think
  const more = !world.isCalm && world.dice.chance(0.2) ? newMarker(world, path, "worker").lines : ""
  const text = base.replace(new RegExp(`(// )?LLM!? ${name}\n`), `did(${name})\n`) + more
  yield* guard.write(path, text, world.dice.chance(0.7) ? base : undefined)
})

const behave = Effect.fnUntraced(function* (world: World, turn: Turn, id: number, name: string) {
  const { dice, mix } = world
  const { pid, index, kind } = turn
  const window = windowOf(world, pid)
  const happens = (what: keyof World["mix"]["model"]): boolean => !world.isCalm && dice.chance(mix.model[what])
  const dawdle = Effect.suspend(() =>
    happens("slow") ? Effect.sleep(dice.pick([20, SECOND, 5 * SECOND, 40 * SECOND, 3 * MINUTE])) : Effect.void,
  )

  const reach = Effect.suspend(() => {
    const nowMs = world.harness.now()
    return world.outage && !world.isCalm && nowMs < world.outage.untilMs
      ? Effect.fail(world.outage.failure(nowMs))
      : Effect.void
  })

  yield* dawdle
  yield* reach
  if (kind === "marker") yield* replaceMarker(world, turn, name, dawdle)
  if (turn.lane?.inCopy && dice.chance(0.7)) yield* changeCopy(world, turn, id)
  // Most retries come only in the calm, and a budget must hold there too.
  const isLateRetry = world.isCalm && kind !== "marker" && turn.text.includes("is a retry")
  const spends = (): boolean => kind !== "user" && (isLateRetry ? dice.chance(mix.model.spend) : happens("spend"))
  for (let rounds = 0; rounds < 5 && spends(); rounds++) {
    for (const by of dice.chance(0.3) ? (["model", "tool"] as const) : (["model"] as const)) {
      const usd = dice.pick(mix.prices)
      yield* turn.spend(usd, by)
      world.note({ type: "spent", id, pid, usd, by })
    }
    if (mix.hasCache && dice.chance(0.3) && (yield* turn.refresh(REFRESH_USD)))
      world.note({ type: "spent", id, pid, usd: REFRESH_USD, by: "refresh" })
    if (kind !== "marker" && dice.chance(0.4)) {
      const tool = dice.pick(["read", "edit"])
      yield* turn.use(tool, `file${id}`)
      world.note({ type: "worked", id, tool })
    }
    yield* Effect.sleep(100)
    if (dice.chance(0.05) && mix.hasOutages) yield* startOutage(world)
    yield* reach
  }
  if (window && kind === "chat" && index !== undefined) {
    if (happens("chain")) yield* scheduleIn(world, window, turn.tool, true)
    if (dice.chance(0.1)) yield* ask(world, window.pi, { verb: "done", index }, turn.tool({ action: "done" }))
  }
  yield* dawdle
  return happens("fail") ? yield* Effect.fail(BAD_REQUEST) : dice.pick(ANSWERS).replace("Stuck", `Stuck at ${id}`)
})

export const modelOf =
  (world: World): ModelScript =>
  (turn) => {
    const { pid, index, kind, session, text, lane } = turn
    const cwd = lane?.project ?? turn.cwd
    const id = world.nextId()
    if (kind === "user") return behave(world, turn, id, "")
    const name = (kind === "marker" ? /`\n(mark\d+\.?)\n`/.exec(text)?.[1] : world.names.get(index)) ?? ""
    world.note({ type: "sent", id, pid, name, index, kind, cwd, session, text, conversation: lane?.conversation })
    return Effect.onExit(behave(world, turn, id, name), (exit) =>
      Effect.sync(() => {
        const error = Option.getOrUndefined(Exit.findErrorOption(exit))
        const failure = error === BAD_REQUEST || Predicate.isTagged(error, "Denied") ? "failed" : "unavailable"
        const outcome = Exit.isSuccess(exit) ? "answered" : Exit.hasInterrupts(exit) ? "aborted" : failure
        const answer = Option.getOrUndefined(Exit.getSuccess(exit))
        const isPartial = Predicate.hasProperty(error, "partial")
        if (windowOf(world, pid)?.pi.isAlive()) world.note({ type: "ended", id, pid, outcome, answer, isPartial })
      }),
    )
  }
