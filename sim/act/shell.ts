// The commands that entries wait for, which are slow, fail, or have ever more to say; and `notifyCommand`.
import * as Effect from "effect/Effect"
import type { RouseEvent, ShellScript } from "../../src/testing/index.ts"
import { MINUTE, SECOND } from "../Trace.ts"
import type { World } from "../World.ts"

export const shellOf = (world: World): ShellScript => {
  const { dice } = world
  const feeds = new Map<string, number>()

  const build = Effect.fnUntraced(function* (name: string, pid: number) {
    const id = world.nextId()
    world.note({ type: "launched", id, name, pid })
    yield* Effect.sleep(world.isCalm ? 0 : dice.pick([0, 500, 20 * SECOND, 3 * MINUTE]))
    world.note({ type: "exited", id, name })
    return { exitCode: dice.pick([0, 1]), output: `build${id}` }
  })

  const check = Effect.fnUntraced(function* (kind: string, name: string) {
    const exitCode = world.isCalm || dice.chance(kind === "if" ? 0.4 : 0.85) ? 0 : dice.chance(0.9) ? 1 : 127
    const sleepMs = world.isCalm ? 0 : dice.pick([0, 0, 500, 500, 70 * SECOND])
    const lines = (feeds.get(name) ?? 1) + (world.isCalm ? 1 : dice.pick([0, 1, 2]))
    feeds.set(name, lines)
    // A check that takes over a minute counts as false.
    world.note({ type: "checked", name, exitCode: sleepMs > MINUTE ? 1 : exitCode, lines })
    yield* Effect.sleep(sleepMs)
    const output =
      kind === "watch" && exitCode === 0 ? Array.from({ length: lines }, (_, n) => `news${n}\n`).join("") : ""
    return { exitCode, output, stderr: exitCode === 0 ? "" : "It went wrong" }
  })

  const push = Effect.fnUntraced(function* ({ type: kind, index, needsYou = false }: RouseEvent, pid: number) {
    world.note({ type: "pushed", pid, kind, name: index === undefined ? undefined : world.names.get(index), needsYou })
    yield* Effect.sleep(dice.pick([0, 0, 500]))
    return { exitCode: dice.pick([0, 0, 1]), output: "" }
  })

  return (command, _, { pid, input }) => {
    if (input !== undefined) return push(JSON.parse(input), pid)
    const [kind = "", name = ""] = command.split(" ")
    return kind === "after" ? build(name, pid) : check(kind, name)
  }
}
