// Plays one seed: a storm of actions and faults, then a calm in which everything that is owed must arrive.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { PLAN, SETTINGS } from "../src/testing/index.ts"
import { cacheOf } from "./act/cache.ts"
import { diskOf } from "./act/disk.ts"
import { editPlan, FIRST_PLAN, openPlan } from "./act/handEdits.ts"
import * as Markers from "./act/markers.ts"
import { modelOf, startOutage } from "./act/model.ts"
import * as Pis from "./act/pis.ts"
import * as Proposals from "./act/proposals.ts"
import { amend, lift, schedule } from "./act/requests.ts"
import { shellOf } from "./act/shell.ts"
import { type Limits, MINUTE, SECOND, type Trace } from "./Trace.ts"
import { type Action, awake, makeWorld, PROJECTS, type World } from "./World.ts"

type Weighted = ReadonlyArray<readonly [weight: number, Action]>

const ALWAYS: Weighted = [
  [6, schedule],
  [3, Pis.start],
]
const OFTEN: Weighted = [
  [5, amend],
  [5, editPlan],
  [1, openPlan],
  [1, lift],
  [2, Pis.chat],
  [1, Pis.escape],
  [2, Pis.switchSession],
  [1, Pis.stopOrTakeOver],
  [1, Pis.quit],
  [1, Pis.kill],
  [1, Pis.runDue],
  [1, Pis.freeze],
  [1, Pis.suspend],
  [1, Pis.setClock],
]
const OUTAGES: Weighted = [[3, startOutage]]
const MARKERS: Weighted = [
  [8, Markers.typeMarker],
  [4, Markers.typeCode],
  [2, Markers.pull],
  [2, Markers.agentWrites],
  [3, Markers.undoOrCancel],
]

const PROPOSALS: Weighted = [
  [6, Proposals.typeWork],
  [4, Proposals.decide],
]

const MORNING_STEPS = 25
const PAUSES_MS = [0, 0, 1, 30, SECOND, 4 * SECOND, 12 * SECOND, 30 * SECOND, 70 * SECOND] as const
/** Longer than the slowest turn and the longest wait for a provider together. */
const CALM_MS = 14 * MINUTE

const setLimits = ({ harness, mix, note }: World, wakeup: Limits): Effect.Effect<void> => {
  note({ type: "limits", ...wakeup })
  const llmiterate = { include: mix.hasMarkers ? ["*.ts"] : [], poll: mix.isMuted }
  return harness.write(
    SETTINGS,
    JSON.stringify({ wakeup: { ...wakeup, notifyCommand: "push" }, llmiterate }),
    "by rename",
  )
}

const storm = Effect.fnUntraced(function* (world: World) {
  const { harness, dice, mix } = world
  const weighted = [
    ...ALWAYS,
    ...OFTEN.filter(() => dice.chance(0.7)),
    ...(mix.hasMarkers ? MARKERS : []),
    ...(mix.hasOutages ? OUTAGES : []),
    ...(mix.hasCopies ? PROPOSALS : []),
  ]
  const actions = weighted.flatMap(([weight, action]) => Array.from({ length: weight }, () => action))
  yield* Pis.startIn(world, PROJECTS[0], "tui")
  for (let step = 0; step < mix.steps; step++) {
    const action = (awake(world).length > 0 && dice.some(actions)) || Pis.start
    yield* action(world)
    // Or stop just short of a whole ten seconds, where entries are being claimed.
    const toEdgeMs = 10 * SECOND - ((harness.now() + dice.pick([1, 30])) % (10 * SECOND))
    yield* harness.advance(dice.chance(0.15) ? toEdgeMs : dice.pick(PAUSES_MS))
  }
})

/** Few jobs have ended before the storm does, so the user goes on deciding, and the faults go on too. */
const morning = Effect.fnUntraced(function* (world: World) {
  const { harness, dice } = world
  for (let step = 0; step < MORNING_STEPS; step++) {
    const action =
      awake(world).length > 0 ? dice.pick([Proposals.decide, Proposals.decide, Proposals.typeWork]) : Pis.start
    yield* action(world)
    yield* harness.advance(dice.pick([0, 30, SECOND]))
  }
})

/** Asks what became of a project's markers, then runs a new one and undoes it. */
const probeMarkers = Effect.fnUntraced(function* (world: World, project: string) {
  const { harness, note } = world
  const path = Markers.sourceIn(project)
  const inEachPi = (line: string): Effect.Effect<Array<string>> =>
    Effect.forEach(
      awake(world).filter((window) => window.project === project),
      ({ pi }) => pi.command(line),
    )
  yield* inEachPi("/llmiterate show")
  const text = yield* harness.read(path)
  note({ type: "explained", path, text, reply: (yield* inEachPi("/llmiterate why main.ts")).join("\n") })
  const { name, lines } = Markers.newMarker(world, path, "user")
  yield* harness.write(path, text + lines)
  yield* harness.advance(10 * SECOND)
  const done = yield* harness.read(path)
  yield* inEachPi("/llmiterate undo")
  yield* harness.advance(10 * SECOND)
  note({ type: "probed", name, before: text + lines, done, undone: yield* harness.read(path) })
})

const calm = Effect.fnUntraced(function* (world: World) {
  const { harness } = world
  world.isCalm = true
  world.note({ type: "calm" })
  yield* setLimits(world, { ...world.mix.limits, maxUnattendedRuns: 1e6, maxDailyUsd: 1e6 })
  // Every frozen Pi has thawed by then. The Pis that are open stay, so that one which is stuck shows.
  yield* harness.advance(MINUTE + SECOND)
  for (const project of PROJECTS) {
    const isServed = awake(world).some((one) => one.project === project && one.mode === "tui" && !one.isStopped)
    if (!isServed) yield* Pis.startIn(world, project, "tui")
  }
  yield* harness.advance(CALM_MS)
  if (world.mix.hasMarkers) for (const project of PROJECTS) yield* probeMarkers(world, project)
  for (const { pi } of world.windows) {
    const text = pi.screen.panels.get("llmiterate")
    if (text !== undefined) world.note({ type: "shown", pid: pi.pid, text })
  }
  const window = awake(world).find(({ pi, mode }) => pi.isAlive() && mode === "tui")
  // Only a TUI can be asked about an undo. None is left if the Pis were ended for running away, which the checker reports.
  if (!window) return
  const { runs }: { runs: Array<{ id: string }> } = JSON.parse(yield* window.pi.command("/wakeup inbox --json"))
  world.note({ type: "inbox", runs: runs.map(({ id }) => id) })
  if (world.mix.hasCopies) yield* Proposals.review(world, window.pi)
  world.note({ type: "over" })
})

export const play = Effect.fnUntraced(function* (seed: number): Effect.fn.Return<Trace, never, Scope.Scope> {
  const world = yield* makeWorld(seed)
  const { harness, mix } = world
  Object.assign(harness.scripts, { model: modelOf(world), shell: shellOf(world), disk: diskOf(world) })
  if (mix.hasCache) harness.scripts.cache = cacheOf(world)
  yield* harness.muteEvents(mix.isMuted)
  if (mix.isMuted) world.note({ type: "muted" })
  yield* setLimits(world, mix.limits)
  yield* harness.write(PLAN, FIRST_PLAN)
  for (const project of PROJECTS) {
    yield* harness.write(`${project}/AGENTS.md`, "")
    yield* harness.write(Markers.sourceIn(project), "// note0\n")
    if (mix.hasCopies) yield* Proposals.makeRepository(world, project)
  }
  yield* harness.advance(MINUTE)
  yield* storm(world)
  if (mix.hasCopies) yield* morning(world)
  yield* calm(world)
  return [...world.trace]
}, Effect.scoped)
