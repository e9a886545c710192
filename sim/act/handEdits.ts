// What the user types into the plan.
import * as Effect from "effect/Effect"
import { PLAN } from "../../src/testing/index.ts"
import { isOpen, type Line, readPlan } from "../plan.ts"
import { iso, type Job, only, SECOND } from "../Trace.ts"
import { type Action, type Buffer, PROJECTS, type World } from "../World.ts"
import { editAndSave, load } from "./editor.ts"
import { soon } from "./requests.ts"

export const FIRST_PLAN = "# My plan, note0\n\n> N: task index, starts from 0\n\n---\n\n---\n"

const linesOf = ({ name, periodMs, project }: Job, bullet: string, when: string): Array<string> => [
  `${bullet} [ ] ${when} | ${name}`,
  ...(periodMs ? ["   - every: 60s", "   - times: 3"] : []),
  ...(project ? [`   - project: ${project}`] : []),
]

const newEntry = (world: World, text: string): Array<string> => {
  const { dice, harness } = world
  const { header = 0, entries } = readPlan(text)
  const name = `job${world.nextId()}`
  const isRelative = dice.chance(0.3)
  const slotMs = isRelative ? harness.now() + 40 * SECOND : soon(world)
  const project = dice.chance(0.4) ? dice.pick(PROJECTS) : undefined
  const periodMs = dice.chance(0.2) ? 60 * SECOND : undefined
  const job = { name, slotMs, project, periodMs, times: periodMs && 3 }
  world.note({ type: "penned", job, isRelative })
  const number = Math.max(header, ...entries.map(({ index = -1 }) => index + 1))
  return linesOf(job, dice.pick(["-", `${number}.`]), isRelative ? "in 40s" : iso(slotMs))
}

/** The lines of another entry, as a new job. Its action stays, so only a made-up session tells the two apart. */
const doubled = (
  world: World,
  how: "copied" | "typed again",
  lines: ReadonlyArray<string>,
  job: Job,
): Array<string> => {
  const name = `job${world.nextId()}`
  world.twins.add(name).add(job.name)
  world.note({ type: "doubled", how })
  world.note({ type: "penned", job: { ...job, name, session: undefined }, isRelative: false })
  return [...lines.filter((line) => !line.includes("- session:")), `   - session: ${name}`]
}

const typedJobs = ({ trace }: World): Array<Job> => only(trace, "penned").map(({ job }) => job)

/** With its `id`, as when the user pastes it. */
const copyOf = (world: World, entry: Line, lines: ReadonlyArray<string>): Array<string> => {
  const job = typedJobs(world).find(({ name }) => name === entry.name && !world.twins.has(name))
  return job && entry.fields["id"]
    ? doubled(world, "copied", lines.slice(entry.from, entry.to), { ...job, slotMs: entry.slotMs })
    : []
}

/** A typed line that has ended, to the letter. */
const typedAgain = (world: World, { base }: Buffer): Array<string> => {
  const written = only(world.trace, "version").findLast(({ path, pid }) => path === PLAN && pid !== undefined)
  const open = [base, written?.text ?? ""].flatMap((text) => readPlan(text).entries.filter(isOpen))
  const numbered = new Set(world.names.values())
  const job = world.dice.some(
    typedJobs(world).filter(
      ({ name }) => numbered.has(name) && !world.twins.has(name) && !open.some((line) => line.name === name),
    ),
  )
  if (!job) return []
  const slotMs = Math.ceil(job.slotMs / SECOND) * SECOND
  return doubled(world, "typed again", linesOf(job, "-", iso(slotMs)), { ...job, slotMs })
}

const changed = (world: World, buffer: Buffer, entry: Line, [head = "", ...fields]: Array<string>): Array<string> => {
  switch (
    world.dice.pick(
      world.twins.has(entry.name) ? ["tick", "retime", "pause"] : ["delete", "tick", "retime", "reword", "pause"],
    )
  ) {
    case "delete":
      buffer.deleted.push(entry.name)
      return []
    case "tick":
      return [head.replace(/\[.\]/, "[x]"), ...fields]
    case "retime":
      world.note({ type: "retimed", name: entry.name })
      return [head.replace(/\S+Z/, iso(soon(world))), ...fields]
    case "reword":
      return [`${head}, and more`, ...fields]
    case "pause":
      world.note({ type: "toggled", name: entry.name })
      return entry.fields["paused"]
        ? [head, ...fields.filter((field) => !field.includes("paused:"))]
        : [head, ...fields, "   - paused: by me"]
  }
}

/** As a Markdown formatter does on a save: each list counts up from its first number. */
const renumbered = (lines: ReadonlyArray<string>): Array<string> => {
  let last: number | undefined
  return lines.map((line) => {
    if (line.startsWith("- [")) last = undefined
    return line.replace(/^\d+(?=\. \[)/, (own) => String((last = last === undefined ? Number(own) : last + 1)))
  })
}

/** `isFresh` says that the buffer was loaded just now, so that the user has seen which entries have ended. */
const withOneChange = (world: World, buffer: Buffer, text: string, isFresh: boolean): string => {
  const { dice } = world
  const lines = text.split("\n")
  const { entries } = readPlan(text)
  const end = entries.at(-1)?.to ?? Math.max(0, lines.length - 2)
  const entry = dice.some(entries.filter((one) => isOpen(one) && one.index !== undefined && !Number.isNaN(one.slotMs)))
  const kind = dice.pick(["note", "entry", "entry", "change", "change", "change", "copy", "again", "nothing"])
  if (kind === "note") lines.splice(entry?.to ?? end, 0, `Remember note${world.nextId()}  `)
  else if (kind === "entry") lines.splice(end, 0, ...newEntry(world, text))
  else if (kind === "again" && isFresh) lines.splice(end, 0, ...typedAgain(world, buffer))
  else if (kind === "copy" && entry?.status === " ") lines.splice(entry.to, 0, ...copyOf(world, entry, lines))
  else if (kind === "change" && entry) {
    lines.splice(entry.from, entry.to - entry.from, ...changed(world, buffer, entry, lines.slice(entry.from, entry.to)))
  }
  return lines.join("\n")
}

const edit = (world: World, buffer: Buffer, changes: number): string => {
  const { dice } = world
  const isFresh =
    buffer.base === world.files.get(PLAN) &&
    [...world.names.keys()].every((index = 0) => index < (readPlan(buffer.base).header ?? 0))
  let text = buffer.text
  for (let left = changes; left > 0; left--) text = withOneChange(world, buffer, text, isFresh)
  return dice.chance(0.3) ? renumbered(text.split("\n")).join("\n") : text
}

export const editPlan: Action = (world) =>
  editAndSave(world, PLAN, (buffer) => edit(world, buffer, world.dice.pick([1, 2, 4])))

/** For a save in the middle of a write. More changes would each bring more writes, and so more saves, without end. */
export const touchPlan: Action = (world) => editAndSave(world, PLAN, (buffer) => edit(world, buffer, 1))

export const openPlan: Action = (world) => Effect.sync(() => world.isSaving || load(world, PLAN))
