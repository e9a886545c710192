// Whether the checkout at a project's path is one that an entry may run in.
import * as Cache from "effect/Cache"
import * as Effect from "effect/Effect"
import { isPlainlySame, readMark } from "../../domain/setup/RepositoryMark.ts"
import type { Obstacle } from "../../domain/setup/Setup.ts"
import { Problems } from "../../services/Problems.ts"
import { Repositories } from "../../services/Repositories.ts"

const GLANCE_TTL_MS = 500
const HISTORY_TTL = "10 minutes"

export const makeCheckouts = Effect.gen(function* () {
  const problems = yield* Problems
  const repositories = yield* Repositories

  const glances = yield* Cache.make({
    capacity: 1000,
    timeToLive: GLANCE_TTL_MS,
    lookup: (folder: string) => Effect.catch(repositories.glance(folder), problems.showAndUse(undefined)),
  })
  /** This runs git. What is `found` there is part of the key, so that git is asked again when that changes. */
  const histories = yield* Cache.make({
    capacity: 10_000,
    timeToLive: HISTORY_TTL,
    lookup: ({ folder, commit }: { readonly folder: string; readonly commit: string; readonly found: string }) =>
      Effect.catch(repositories.hasCommit(folder, commit), problems.showAndUse(false)),
  })

  /** `path` is the folder as the plan names it. */
  const requireRepository = Effect.fnUntraced(function* (
    folder: string,
    path: string,
    mark: string | undefined,
  ): Effect.fn.Return<void, Obstacle> {
    if (mark === undefined) return
    const wanted = readMark(mark)
    const found = (yield* Cache.get(glances, folder))?.mark
    if (isPlainlySame(wanted, readMark(found))) return
    const { commit } = wanted
    const hasHistory = found && commit && (yield* Cache.get(histories, { folder, commit, found }))
    if (!hasHistory) return yield* Effect.fail<Obstacle>({ _tag: "OtherRepository", path, found })
  })

  const requireNoMerge = Effect.fnUntraced(function* (folder: string): Effect.fn.Return<void, Obstacle> {
    if ((yield* Cache.get(glances, folder))?.isMerging) return yield* Effect.fail<Obstacle>({ _tag: "Merging" })
  })

  return { requireRepository, requireNoMerge }
})
