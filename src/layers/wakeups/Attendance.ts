// Lifts a project's brake on unattended runs when the user types there.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as PubSub from "effect/PubSub"
import { History } from "../../services/History.ts"
import { PiHost } from "../../services/PiHost.ts"
import { locate } from "../project.ts"

export const AttendanceLive = Layer.effectDiscard(
  Effect.gen(function* () {
    const host = yield* PiHost
    const history = yield* History
    const events = yield* host.subscribe

    yield* Effect.gen(function* () {
      const event = yield* PubSub.take(events)
      const session = yield* host.session
      // What reaches a print run or another Pi's child comes from a script or a model.
      if (event._tag !== "Typed" || session?.delivers !== "all") return
      const { project = "" } = yield* locate(session.cwd)
      const { past } = yield* history.read
      if (!past.meter.unattended.get(project)) return
      yield* history.append([{ v: 1, type: "attended", atMs: yield* Clock.currentTimeMillis, project }])
    }).pipe(
      // The brake stays on, and the scheduler tells both that and what is wrong with history.
      Effect.catch(Effect.logDebug),
      Effect.forever,
      Effect.forkScoped,
    )
  }),
)
