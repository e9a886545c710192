// The real git behind `Repositories`. Its parts are in `git`.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Stream from "effect/Stream"
import { isInside } from "../domain/Paths.ts"
import { Environment } from "../services/Environment.ts"
import { Repositories, type Repository, RepositoryError, type Site } from "../services/Repositories.ts"
import { orMissing } from "./Files.ts"
import { makeCapturing } from "./git/capturing.ts"
import { makeFilling } from "./git/filling.ts"
import { makeGlancing } from "./git/glancing.ts"
import { makeHanding } from "./git/handing.ts"
import { makeMarking } from "./git/marking.ts"
import { HEADS } from "./git/startPoint.ts"
import { Stores } from "./git/stores.ts"

const asRepositoryError = (cause: Error): RepositoryError =>
  cause instanceof RepositoryError ? cause : new RepositoryError({ cause })

/** Gives a call the service's one kind of error. */
const failing =
  <Args extends ReadonlyArray<unknown>, A, R>(call: (...args: Args) => Effect.Effect<A, Error, R>) =>
  (...args: Args): Effect.Effect<A, RepositoryError, R> =>
    Effect.mapError(call(...args), asRepositoryError)

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { home } = yield* Environment
  const stores = yield* Stores
  const filling = yield* makeFilling
  const capturing = yield* makeCapturing
  const handing = yield* makeHanding
  const marking = yield* makeMarking
  const { repositoryAbove, glance, hasCommit } = yield* makeGlancing

  const find = Effect.fnUntraced(function* (folder: string) {
    // A folder with no `.git` above it needs no git.
    const repository = (yield* repositoryAbove(folder)) ? yield* stores.locate(folder) : undefined
    if (!repository || isInside(home, repository.root)) return undefined
    if (folder === repository.root) return repository
    // `check-ignore` refuses to run with literal pathspecs.
    const env = { GIT_LITERAL_PATHSPECS: undefined }
    const isIgnored = yield* stores.succeeds({ root: repository.root }, ["check-ignore", "--quiet", "--", folder], {
      env,
    })
    return isIgnored ? undefined : repository
  })

  const hasBranch = ({ root }: Repository, name: string) =>
    stores.succeeds({ root }, ["show-ref", "--verify", "--quiet", HEADS + name])

  /** A copy that cannot be brought into shape is made anew, once. */
  const orAnew =
    <Args extends ReadonlyArray<unknown>, A>(bring: (site: Site, ...args: Args) => Effect.Effect<A, Error>) =>
    (site: Site, ...args: Args): Effect.Effect<A, Error> =>
      Effect.catch(
        bring(site, ...args),
        Effect.fnUntraced(function* (error) {
          yield* Effect.logWarning("The copy is made anew", error)
          const names = (yield* orMissing(fs.readDirectory(site.state))) ?? []
          const indexes = names.filter((name) => name.startsWith("index")).map((name) => join(site.state, name))
          for (const path of [...indexes, site.root]) yield* fs.remove(path, { recursive: true, force: true })
          return yield* bring(site, ...args)
        }),
      )

  return Repositories.of({
    find: failing(find),
    headOf: failing(stores.headOf),
    glance: failing(glance),
    hasCommit: failing(hasCommit),
    hasBranch: failing(hasBranch),
    caveats: failing(filling.caveats),
    fill: failing(orAnew(filling.fill)),
    refill: failing(orAnew(filling.refill)),
    markStart: failing(capturing.markStart),
    capture: failing(capturing.capture),
    unseen: failing(capturing.unseen),
    shrink: failing(capturing.shrink),
    mark: failing(marking.mark),
    between: failing(marking.between),
    makeBranch: failing(handing.makeBranch),
    patch: (...args) =>
      Stream.unwrap(Effect.map(handing.writePatch(...args), (path) => fs.stream(path))).pipe(
        Stream.mapError(asRepositoryError),
      ),
  })
})

export const RepositoriesLive = Layer.effect(Repositories, make).pipe(Layer.provide(Layer.effect(Stores, Stores.make)))
