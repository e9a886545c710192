// The project whose markers a layer serves: where it is, and its settings.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as SubscriptionRef from "effect/SubscriptionRef"
import type { MarkerConfig } from "../../domain/markers/Settings.ts"
import { PiHost } from "../../services/PiHost.ts"
import { Settings } from "../../services/Settings.ts"
import { SharedState } from "./shared.ts"

/** Opening it has the settings read again soon. */
export class Reread extends Context.Service<Reread, Latch.Latch>()("pi-rouse/markers/Reread") {}

export const RereadLive = Layer.effect(Reread, Latch.make())

const make = Effect.fnUntraced(function* (root: string) {
  const host = yield* PiHost
  const reread = yield* Reread
  const shared = yield* SharedState
  const stored = yield* Settings
  const config = yield* SubscriptionRef.make<MarkerConfig>(yield* stored.markers(root))
  const settings = Effect.map(SubscriptionRef.get(config), (now) => now.settings)

  return {
    root,
    state: shared.pathsOf(root),
    config,
    settings,
    /** If they have changed, `config` follows. */
    rereadSettings: Effect.asVoid(reread.open),
    /** The model that its jobs run on. */
    model: Effect.zipWith(settings, host.model, ({ model }, ofChat) => model ?? ofChat),
  }
})

export class Project extends Context.Service<Project>()("pi-rouse/markers/Project", { make }) {}

export const projectAt = (root: string): Layer.Layer<Project, never, PiHost | Reread | Settings | SharedState> =>
  Layer.effect(Project, make(root))
