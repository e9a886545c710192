// How markers get into source files, and what the user does about their jobs.
import * as Effect from "effect/Effect"
import { type Action, inSomePi, PROJECTS, type World } from "../World.ts"
import { editAndSave } from "./editor.ts"

export const sourceIn = (project: string): string => `${project}/main.ts`

type Author = "user" | "git" | "agent" | "worker"

/** The last makes a note. */
const STARTS = ["LLM", "LLM", "LLM", "LLM!", "// LLM!", "code() // LLM!", "// LLM"] as const

export const newMarker = (world: World, path: string, by: Author, pid?: number): { name: string; lines: string } => {
  const id = world.nextId()
  // With a full stop, it gets a head start.
  const name = `mark${id}${id % 2 === 0 && !world.isCalm ? "." : ""}`
  world.note({ type: "marked", name, path, by, pid })
  const start = world.isCalm ? "LLM" : world.dice.pick(STARTS)
  // The line after it keeps it from joining the next marker.
  return { name, lines: `${start} ${name}\nafter(${name})\n` }
}

export const typeMarker: Action = (world) => {
  const path = sourceIn(world.dice.pick(PROJECTS))
  return editAndSave(world, path, ({ text }) => text + newMarker(world, path, "user").lines)
}

/** From a stale buffer, this brings back a marker that ran. */
export const typeCode: Action = (world) =>
  editAndSave(world, sourceIn(world.dice.pick(PROJECTS)), ({ text }) => {
    // At the top, or right beside the lines that jobs change and undos put back.
    const ends = Array.from(text.matchAll(/^after.*\n/gm), ({ 0: line, index }) => index + line.length)
    const at = world.dice.pick([0, ...ends])
    return `${text.slice(0, at)}// note${world.nextId()}\n${text.slice(at)}`
  })

export const pull: Action = (world) => {
  if (world.isSaving) return Effect.void
  const { git, write } = world.harness
  const path = sourceIn(world.dice.pick(PROJECTS))
  const { lines } = newMarker(world, path, "git")
  const text = (world.files.get(path) ?? "") + lines
  git.committed.set(path, (git.committed.get(path) ?? "") + lines)
  world.note({ type: "saved", path, text, isStale: false, deleted: [] })
  return write(path, text, "by rename")
}

export const agentWrites = inSomePi((world, { pi, project }) => {
  const path = `${project}/agent${world.nextId()}.ts`
  const { name, lines } = newMarker(world, path, "agent", pi.pid)
  const report = (): unknown => pi.isAlive() && world.note({ type: "reported", name, pid: pi.pid })
  // A write that failed is on the trace as a fault, and is never reported.
  return world.harness.fork(Effect.map(pi.write(path, lines), report))
})

export const undoOrCancel = inSomePi(({ dice, harness }, { pi }) => {
  const undo = (): string => dice.pick(["undo", "undo", `undo main.ts:${dice.between(1, 8)}`])
  const commands = dice.pick<Array<string>>([
    [undo()],
    [undo(), undo(), undo()],
    [undo(), "redo"],
    ["redo"],
    ["cancel"],
    ["reload"],
  ])
  return harness.fork(Effect.forEach(commands, (command) => pi.command(`/llmiterate ${command}`)))
})
