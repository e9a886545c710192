// Reads what git has found to differ as a change set.
import * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import { type ChangeSet, isRealChange } from "../../domain/changes/ChangeSet.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import type { Sides } from "../../services/Repositories.ts"
import { SIDE_BY_SIDE } from "../changes/versions.ts"

export const makeSidesReader = Effect.gen(function* () {
  const changeSets = yield* ChangeSets

  return Effect.fnUntraced(function* (sides: Sides): Effect.fn.Return<ChangeSet, PlatformError> {
    const changeOf = Effect.fnUntraced(function* (file: string) {
      const before = yield* changeSets.read(sides.before, file)
      const after = yield* changeSets.read(sides.after, file)
      return { file, before, after }
    })
    const changes = yield* Effect.forEach(sides.files, changeOf, SIDE_BY_SIDE)
    return changes.filter(isRealChange)
  })
})
