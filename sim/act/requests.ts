// What the model asks through the tool, and the user through `/wakeup`.
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { PLAN, type Pi, type Request } from "../../src/testing/index.ts"
import { isOpen, readPlan } from "../plan.ts"
import { DAY, iso, type Job, MINUTE, SECOND, type Wish } from "../Trace.ts"
import { inSomePi, type Window, type World } from "../World.ts"

type Call = Effect.Effect<string, { readonly message: string }>

/** A command answers with a notice either way, so only its words tell whether it worked. */
export const command = (pi: Pi, line: string, success: RegExp): Call =>
  Effect.filterOrFail(
    pi.command(line),
    (message) => success.test(message),
    (message) => ({ message }),
  )

export const ask = Effect.fnUntraced(function* (world: World, pi: Pi, wish: Wish, call: Call) {
  const [id, pid] = [world.nextId(), pi.pid]
  world.note({ type: "asked", id, pid, wish })
  const reply = yield* Effect.result(call)
  const text = Result.isSuccess(reply) ? reply.success : reply.failure.message
  if (pi.isAlive()) world.note({ type: "replied", id, pid, isOk: Result.isSuccess(reply), text })
})

/** Often a whole ten seconds, so that entries fall due together. */
export const soon = ({ dice, harness }: World): number => {
  const grainMs = dice.pick([SECOND, 10 * SECOND])
  return Math.ceil((harness.now() + dice.pick([0, 2, 10, 30, 90, 400]) * SECOND) / grainMs) * grainMs
}

const timing = (world: World): Pick<Job, "slotMs" | "delayMs" | "periodMs"> & { readonly when: string } => {
  const { dice, harness } = world

  const seconds = dice.pick([20, 60, 300])
  const later = { delayMs: seconds * SECOND, slotMs: harness.now() + seconds * SECOND }
  if (dice.chance(0.25)) return { when: `every ${seconds}s`, ...later, periodMs: later.delayMs }
  if (dice.chance(0.2)) return { when: `in ${seconds}s`, ...later }
  const slotMs = soon(world)
  if (dice.chance(0.9)) return { when: iso(slotMs), slotMs }
  const minuteMs = (Math.floor(slotMs / MINUTE) + 1) * MINUTE
  return { when: `every day ${iso(minuteMs).slice(11, 16)}`, slotMs: minuteMs, periodMs: DAY }
}

export const scheduleIn = (
  world: World,
  { pi, project }: Window,
  tool: (request: Request) => Call,
  isChained?: boolean,
): Effect.Effect<void> =>
  Effect.suspend(() => {
    const { dice } = world
    const name = `job${world.nextId()}`
    const { when, ...time } = timing(world)
    const { slotMs, periodMs } = time
    const times = periodMs !== undefined && periodMs < 5 * MINUTE ? dice.between(2, 4) : undefined
    const untilMs = dice.chance(0.1) ? Math.ceil(slotMs / SECOND) * SECOND + 2 * MINUTE : undefined
    const lateMs = dice.chance(0.15) ? 30 * SECOND : undefined
    const wait = dice.chance(world.mix.waits) ? dice.pick(["after", "if", "watch"]) : undefined
    const budgetUsd = dice.chance(world.mix.budgets) ? dice.pick([0.25, 0.5, 1, 1.5]) : undefined
    const job = { name, ...time, times, untilMs, lateMs, budgetUsd, wait, isChained, project, session: pi.session() }
    const call = tool({
      action: "schedule",
      input: `${when} | ${name}`,
      times,
      until: untilMs === undefined ? undefined : iso(untilMs),
      late: lateMs === undefined ? undefined : `${lateMs / SECOND}s`,
      budget: budgetUsd,
      ...(wait && { [wait]: `${wait} ${name}` }),
      background: dice.chance(world.mix.background) || undefined,
    })
    return ask(world, pi, { verb: "schedule", job }, call)
  })

export const schedule = inSomePi((world, window) => world.harness.fork(scheduleIn(world, window, window.pi.tool)))

export const amend = inSomePi((world, { pi }) => {
  const { dice, harness, files } = world
  const open = readPlan(files.get(PLAN) ?? "").entries.filter(isOpen)
  const entry = (dice.chance(0.5) ? open.find(({ status }) => status === "~") : undefined) ?? dice.some(open)
  if (entry?.index === undefined) return Effect.void
  const { index, fields } = entry
  const verb =
    fields["paused"] && dice.chance(0.7) ? "resume" : dice.pick(["move", "move", "cancel", "pause", "done", "run"])
  // In a wake-up's own turn that would mean the wake-up, whatever its number.
  if (verb === "done" && index === 0) return Effect.void
  if (verb === "run") return harness.fork(ask(world, pi, { verb, index }, command(pi, `/wakeup run ${index}`, /run/i)))
  if (verb !== "move") return harness.fork(ask(world, pi, { verb, index }, pi.tool({ action: verb, index })))
  const slotMs = soon(world)
  return harness.fork(ask(world, pi, { verb, index, slotMs }, pi.tool({ action: "change", index, input: iso(slotMs) })))
})

export const lift = inSomePi((world, { pi }) =>
  world.harness.fork(ask(world, pi, { verb: "lift" }, command(pi, "/wakeup resume", /^Lifted/m))),
)
