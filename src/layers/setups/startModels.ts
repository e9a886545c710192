// The model that Pi would start with in a folder, which is that of an entry that names none.
import * as Effect from "effect/Effect"
import { namedModel } from "../../domain/setup/PiSettings.ts"
import type { Setup } from "../../domain/setup/Setup.ts"
import { Problems } from "../../services/Problems.ts"
import { Settings } from "../../services/Settings.ts"
import { Worker } from "../../services/Worker.ts"

export const makeStartModels = Effect.gen(function* () {
  const problems = yield* Problems
  const settings = yield* Settings
  const workers = yield* Worker
  /** By folder, what a Pi last chose there. */
  const chosen = new Map<string, string | undefined>()

  /** Where the settings leave the choice to Pi, only a Pi that starts there can tell. */
  const find = Effect.fnUntraced(function* (setup: Setup) {
    const named = namedModel(yield* settings.piIn(setup.folder))
    if (named !== undefined) return named
    const model = yield* Effect.catch(workers.startModel(setup), problems.showAndUse(undefined))
    chosen.set(setup.folder, model)
    return model
  })

  /** As far as that is known without starting a Pi. */
  const known = (folder: string): Effect.Effect<string | undefined> =>
    Effect.map(settings.piIn(folder), (there) => namedModel(there) ?? chosen.get(folder))

  return { find, known }
})
