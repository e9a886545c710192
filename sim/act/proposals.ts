// The user's own work in a repository, what jobs do to their copies of it, and what the user decides about that.
import * as Effect from "effect/Effect"
import type { Pi, Turn } from "../../src/testing/index.ts"
import { type Action, inSomePi, PROJECTS, type World } from "../World.ts"

const WORK = "work.txt"
const COMMITTED = "first\nlast\n"

export const workIn = (project: string): string => `${project}/${WORK}`

export const makeRepository = Effect.fnUntraced(function* (world: World, project: string) {
  const { git, write } = world.harness
  git.repositories.set(project, { branch: "main", commits: { main: { "AGENTS.md": "", [WORK]: COMMITTED } } })
  yield* write(workIn(project), COMMITTED)
  yield* addLine(world, project)
})

export const addLine = (world: World, project: string): Effect.Effect<void> => {
  const text = world.files.get(workIn(project)) ?? ""
  const last = world.trace.findLast((event) => event.type === "wrote" && event.project === project)
  // An editor would not reload a file in the instant that its last save is out of place.
  if (last?.type === "wrote" && !text.includes(last.line.replace("mine", ""))) return Effect.void
  const line = `mine-${world.nextId()}-`
  world.note({ type: "wrote", project, line })
  return world.harness.write(
    workIn(project),
    world.dice.chance(0.5) ? `${line}\n${text}` : `${text}${line}\n`,
    "by rename",
  )
}

export const typeWork: Action = (world) => addLine(world, world.dice.pick(PROJECTS))

/** It makes a file, and then rewrites a line of the user's, removes one, or puts all of their work aside. */
export const changeCopy = Effect.fnUntraced(function* (world: World, turn: Turn, id: number) {
  const { dice, harness, note } = world
  yield* turn.spend(0)
  note({ type: "spent", id, pid: turn.pid, usd: 0, by: "model" })
  const file = `made${id}.txt`
  yield* turn.touch("bash", file, "made\n")
  note({ type: "made", id, project: turn.lane?.project ?? "", file })
  note({ type: "worked", id, tool: "edit" })
  const text = yield* Effect.orDie(harness.fs.readFileString(workIn(turn.cwd)))
  const line = dice.some(text.match(/^mine.*\n/gm) ?? [])
  if (line === undefined) return
  const rewritten = text.replace(line, line.replace("mine", `redone${id}`))
  const changed = dice.pick([rewritten, rewritten, text.replace(line, ""), COMMITTED])
  note({ type: "dropped", id, lines: text.split("\n").filter((one) => !changed.includes(one)) })
  yield* turn.touch("bash", WORK, changed)
})

export const decide = inSomePi((world, { pi }) => {
  const { dice, trace } = world
  const made = new Set(trace.flatMap((event) => (event.type === "made" ? [event.id] : [])))
  const index = dice.some(trace.flatMap((event) => (event.type === "sent" && made.has(event.id) ? [event.index] : [])))
  if (index === undefined) return Effect.void
  const verb = dice.pick(["keep", "keep", "keep", "undo", "undo", "discard"] as const)
  world.note({ type: "typed", pid: pi.pid, project: world.windows.find((window) => window.pi === pi)?.project ?? "" })
  const decidedAt = trace.length
  world.note({ type: "decided", pid: pi.pid, verb })
  const settle = (): unknown => pi.isAlive() && world.note({ type: "settled", decidedAt })
  return world.harness.fork(Effect.map(pi.command(`/wakeup ${verb} ${index}`), settle))
})

interface Listed {
  readonly index: number
  readonly project: string
  readonly files: ReadonlyArray<string>
  readonly proposal?: string
  readonly ending: string
}

/** `/wakeup history` has at most so many jobs, so with more it is asked for each entry. */
const HISTORY_LISTS = 200

/** Looks at what each project has, and then undoes all that was kept. */
export const review = Effect.fnUntraced(function* ({ harness, names, note }: World, pi: Pi) {
  const historyOf = (index: number | ""): Effect.Effect<Array<Listed>> =>
    Effect.map(pi.command(`/wakeup history ${index} --json`), (json) => JSON.parse(json).runs)
  const historyOfEach = (indexes: Iterable<number | undefined>): Effect.Effect<Array<Listed>> =>
    Effect.map(
      Effect.forEach(
        [...new Set(indexes)].filter((index) => index !== undefined),
        historyOf,
      ),
      (lists) => lists.flat(),
    )
  const isKept = ({ proposal }: Listed): boolean => proposal === "kept"
  const latest = yield* historyOf("")
  const jobs = latest.length < HISTORY_LISTS ? latest : yield* historyOfEach(names.keys())
  const files = yield* Effect.forEach(PROJECTS, (project) => harness.files((fs) => fs.readDirectory(project)))
  const works = yield* Effect.forEach(PROJECTS, (project) => harness.read(workIn(project)))
  note({ type: "decided", pid: pi.pid, verb: "undo" })
  // The user takes conflict marks where they have since written in the same place.
  pi.screen.answers.push(...Array.from({ length: 100 }, () => true))
  // One that a later keep stands in the way of can be undone in the next round.
  let kept = jobs.filter(isKept)
  for (let rounds = kept.length; rounds > 0; rounds--) {
    for (const { index } of kept) yield* pi.command(`/wakeup undo ${index}`)
    kept = (yield* historyOfEach(kept.map(({ index }) => index))).filter(isKept)
  }
  for (const [at, project] of PROJECTS.entries()) {
    const own = jobs.filter((job) => job.project === project)
    const undone = yield* harness.read(workIn(project))
    note({ type: "reviewed", project, files: files[at] ?? [], jobs: own, work: works[at] ?? "", undone })
  }
})
