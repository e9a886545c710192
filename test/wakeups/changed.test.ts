// An entry that is given a command or a worker by a change runs as one that was set with it.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { HOME, makeHarness } from "../../src/testing/index.ts"

it.effect.each(["--background", "--background --after build"])(
  "%s binds it to its folder, even if that is in no project",
  (flags) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* machine.write("~/notes/todo.txt", "")
      const pi = yield* machine.start({ cwd: "~/notes" })
      yield* pi.command("/wakeup in 1m | Tidy this folder")
      yield* pi.command(`/wakeup #0 ${flags}`)
      yield* pi.quit
      yield* machine.start({ cwd: "~/work" })
      yield* machine.advance("2 minutes")
      expect(machine.deliveries.map(({ cwd }) => cwd)).toEqual([`${HOME}/notes`])
    }),
)
