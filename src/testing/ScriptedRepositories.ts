// Repositories with no git: a copy is a folder on the in-memory disk, and a tree is a JSON object of its files' text.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { isInside } from "../domain/Paths.ts"
import { markOf } from "../domain/setup/RepositoryMark.ts"
import { orMissing } from "../layers/Files.ts"
import { Files } from "../services/Files.ts"
import {
  type Filled,
  type Mark,
  Repositories,
  type Repository,
  RepositoryError,
  type Site,
  type Start,
} from "../services/Repositories.ts"

/** A folder that counts as a repository. All of its files are in it, and none is ignored. */
export interface ScriptedRepository {
  branch: string | undefined
  isMerging?: boolean
  /** The ids of its commits, in hexadecimal and newest first, and the address of its origin. */
  history?: ReadonlyArray<string>
  origin?: string
  /** The committed text of each file, by branch. A branch that is missing here has committed all that is in the folder. */
  readonly commits?: Record<string, Tree>
}

const Tree = Schema.Record(Schema.String, Schema.String)
type Tree = typeof Tree.Type
const Stored = Schema.fromJsonString(
  Schema.Struct({ branch: Schema.optional(Schema.String), committed: Tree, work: Tree, start: Tree, end: Tree }),
)

const differing = (a: Tree, b: Tree): Array<string> => Object.keys({ ...a, ...b }).filter((file) => a[file] !== b[file])

export const scriptedRepositories = (
  repositories: ReadonlyMap<string, ScriptedRepository>,
): Layer.Layer<Repositories, never, FileSystem.FileSystem | Path.Path | Files> =>
  Layer.effect(
    Repositories,
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      const { dirname, join } = yield* Path.Path
      const files = yield* Files
      const scripted = ({ root }: Repository): ScriptedRepository => repositories.get(root) ?? { branch: undefined }
      const orFail = Effect.mapError((cause) => new RepositoryError({ cause }))

      const readTree = Effect.fnUntraced(function* (root: string) {
        const tree: Record<string, string> = {}
        for (const file of yield* fs.readDirectory(root, { recursive: true })) {
          const isFile =
            !file.startsWith(".rouse-tmp") && (yield* orMissing(fs.stat(join(root, file))))?.type === "File"
          const text = isFile ? yield* orMissing(fs.readFileString(join(root, file))) : undefined
          if (text !== undefined) tree[file] = text
        }
        return tree
      })
      const writeTree = Effect.fnUntraced(function* (root: string, tree: Tree) {
        yield* fs.remove(root, { recursive: true, force: true })
        yield* fs.makeDirectory(root, { recursive: true })
        for (const [file, text] of Object.entries(tree)) {
          yield* fs.makeDirectory(dirname(join(root, file)), { recursive: true })
          yield* fs.writeFileString(join(root, file), text)
        }
        return root
      })
      const load = Effect.fnUntraced(function* ({ stored }: Site) {
        const json = yield* orMissing(fs.readFileString(join(stored, "state.json")))
        return json === undefined ? undefined : yield* Schema.decodeEffect(Stored)(json)
      })
      const save = Effect.fnUntraced(function* ({ stored }: Site, state: typeof Stored.Type) {
        yield* fs.makeDirectory(stored, { recursive: true })
        yield* files.writeAtomically(join(stored, "state.json"), Buffer.from(JSON.stringify(state)))
      })
      const filled = ({ branch, committed, work }: typeof Stored.Type): Filled => ({
        branch,
        hasWork: differing(committed, work).length > 0,
        missing: [],
        caveats: [],
      })
      const needsGit = new RepositoryError({ cause: "The harness has no git, so it makes no branch and no patch." })

      const rootOf = (folder: string): string | undefined => repositories.keys().find((one) => isInside(folder, one))
      const holding = (folder: string): ScriptedRepository | undefined => repositories.get(rootOf(folder) ?? "")

      return Repositories.of({
        glance: (folder) =>
          Effect.sync(() => {
            const found = holding(folder)
            return found && { isMerging: false, ...found, mark: markOf(found.history?.[0], found.origin) }
          }),
        hasCommit: (folder, commit) => Effect.sync(() => holding(folder)?.history?.includes(commit) ?? false),
        find: (folder) =>
          Effect.sync(() => {
            const root = rootOf(folder)
            return root === undefined ? undefined : { root, gitDir: `${root}/.git`, commonDir: root }
          }),
        headOf: (repository) => Effect.sync(() => ({ isMerging: false, ...scripted(repository) })),
        hasBranch: (repository, name) => Effect.sync(() => scripted(repository).commits?.[name] !== undefined),
        caveats: () => Effect.succeed([]),
        fill: Effect.fnUntraced(function* (site: Site, start: Start) {
          const { branch: checkedOut, commits, isMerging } = scripted(site.repository)
          const branch = start.branch ?? checkedOut
          const present = yield* readTree(site.repository.root)
          const committed = commits?.[branch ?? ""] ?? present
          const work = branch === checkedOut && !start.isRepeat && !isMerging ? present : committed
          const state = { branch, committed, work, start: work, end: work }
          yield* writeTree(site.root, work)
          yield* save(site, state)
          return filled(state)
        }, orFail),
        markStart: Effect.fnUntraced(function* (site: Site) {
          const [state, start] = [yield* load(site), yield* readTree(site.root)]
          if (state) yield* save(site, { ...state, start, end: start })
        }, orFail),
        refill: Effect.fnUntraced(function* (site: Site) {
          const state = yield* load(site)
          return state && (yield* Effect.as(writeTree(site.root, state.end), filled(state)))
        }, orFail),
        capture: Effect.fnUntraced(function* (site: Site) {
          const state = yield* load(site)
          if (!state || !(yield* fs.exists(site.root))) return undefined
          const end = yield* readTree(site.root)
          yield* save(site, { ...state, end })
          const side = (name: "start" | "committed" | "work") => writeTree(join(site.stored, name), state[name])
          return {
            changes: { files: differing(state.start, end), before: yield* side("start"), after: site.root },
            work: {
              files: differing(state.committed, state.work),
              before: yield* side("committed"),
              after: yield* side("work"),
            },
            submodules: [],
            hasStash: false,
            hasCleared: false,
            pushes: [],
            branches: [],
            caveats: [],
          }
        }, orFail),
        unseen: () => Effect.succeed([]),
        shrink: () => Effect.void,
        mark: Effect.fnUntraced(function* ({ root }: Repository, stored: string) {
          yield* fs.makeDirectory(stored, { recursive: true })
          return { tree: JSON.stringify(yield* readTree(root)) }
        }, orFail),
        between: Effect.fnUntraced(function* ({ root }: Repository, stored: string, from: Mark, to: Mark) {
          const [before = {}, after = {}] = yield* Effect.forEach([from, to], ({ tree }) =>
            Schema.decodeEffect(Schema.fromJsonString(Tree))(tree),
          )
          return {
            files: differing(before, after),
            before: yield* writeTree(join(stored, "before"), before),
            after: root,
          }
        }, orFail),
        makeBranch: () => needsGit,
        patch: () => Stream.fail(needsGit),
      })
    }),
  )
