// What the user types into the plan.
import * as Effect from "effect/Effect"
import { PLAN } from "../../src/testing/index.ts"
import { isOpen, type Line, readPlan } from "../plan.ts"
import { iso, SECOND } from "../Trace.ts"
import { type Action, type Buffer, PROJECTS, type World } from "../World.ts"
import { editAndSave, load } from "./editor.ts"
import { soon } from "./requests.ts"

export const FIRST_PLAN = "# My plan, note0\n\n> N: task index, starts from 0\n\n---\n\n---\n"

const newEntry = (world: World, text: string): Array<string> => {
  const { dice, harness } = world
  const { header = 0, entries } = readPlan(text)
  const name = `job${world.nextId()}`
  const isRelative = dice.chance(0.3)
  const slotMs = isRelative ? harness.now() + 40 * SECOND : soon(world)
  const project = dice.chance(0.4) ? dice.pick(PROJECTS) : undefined
  const periodMs = dice.chance(0.2) ? 60 * SECOND : undefined
  world.note({ type: "penned", job: { name, slotMs, project, periodMs, times: periodMs && 3 }, isRelative })
  const number = Math.max(header, ...entries.map(({ index = -1 }) => index + 1))
  return [
    `${dice.pick(["-", `${number}.`])} [ ] ${isRelative ? "in 40s" : iso(slotMs)} | ${name}`,
    ...(periodMs ? ["   - every: 60s", "   - times: 3"] : []),
    ...(project ? [`   - project: ${project}`] : []),
  ]
}

const changed = (world: World, buffer: Buffer, entry: Line, [head = "", ...fields]: Array<string>): Array<string> => {
  switch (world.dice.pick(["delete", "tick", "retime", "reword", "pause"])) {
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

const edit = (world: World, buffer: Buffer): string => {
  const { dice } = world
  const lines = buffer.text.split("\n")
  const { entries } = readPlan(buffer.text)
  const end = entries.at(-1)?.to ?? Math.max(0, lines.length - 2)
  const entry = dice.some(entries.filter((one) => isOpen(one) && one.index !== undefined && !Number.isNaN(one.slotMs)))
  const kind = dice.pick(["note", "entry", "entry", "change", "change", "nothing"])
  if (kind === "note") lines.splice(entry?.to ?? end, 0, `Remember note${world.nextId()}  `)
  else if (kind === "entry") lines.splice(end, 0, ...newEntry(world, buffer.text))
  else if (kind === "change" && entry) {
    lines.splice(entry.from, entry.to - entry.from, ...changed(world, buffer, entry, lines.slice(entry.from, entry.to)))
  }
  return (dice.chance(0.3) ? renumbered(lines) : lines).join("\n")
}

export const editPlan: Action = (world) => editAndSave(world, PLAN, (buffer) => edit(world, buffer))

export const openPlan: Action = (world) => Effect.sync(() => world.isSaving || load(world, PLAN))
