// Reads what a job did with git: which commits are its own, where it pushed, and what it left on other branches.
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import { withStderr } from "../../domain/Stderr.ts"
import { RepositoryError } from "../../services/Repositories.ts"
import { orMissing } from "../Files.ts"
import { fields, TOGETHER } from "./program.ts"
import { HEADS } from "./startPoint.ts"
import type { Folders, Part } from "./state.ts"
import { asInput, lines, type Store, Stores } from "./stores.ts"

const REMOTES = "refs/remotes/"
const PUSHING = /\tupdate by push/
/** A stash, a reset or a checkout of another commit can each take the user's uncommitted work out of the files. */
const CLEARING = /\t(reset|checkout): /

/** For commits that are only steps in a merge. Nobody sees them, and the user may have no name set. */
const NOBODY = {
  GIT_AUTHOR_NAME: "pi-rouse",
  GIT_AUTHOR_EMAIL: "pi-rouse@localhost",
  GIT_COMMITTER_NAME: "pi-rouse",
  GIT_COMMITTER_EMAIL: "pi-rouse@localhost",
}

export interface Commits {
  /** The tree from which the job's own changes count. */
  readonly base: string
  /** The commit of others that it has pulled, pushed or checked out its way to. */
  readonly reached: string | undefined
  readonly pushes: ReadonlyArray<string>
  readonly branches: ReadonlyArray<string>
  readonly branch: string | undefined
  readonly hasStash: boolean
  readonly hasCleared: boolean
}

export const makeCommits = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { attempt, commitAt, git, one, refsOf, scratchIn, succeeds } = yield* Stores

  const commitOf = (store: Store, tree: string, parents: ReadonlyArray<string | undefined>) => {
    const parentFlags = parents.flatMap((parent) => (parent ? ["-p", parent] : []))
    return one(store, ["commit-tree", "-m", "step", ...parentFlags, tree], { env: NOBODY })
  }

  /** Merges two commits. A file in which they overlap is as the second has it. */
  const mergedTree = Effect.fnUntraced(function* (store: Store, first: string, second: string) {
    const flags = ["--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z"]
    const { code, out, said } = yield* attempt(store, ["merge-tree", ...flags, first, second])
    const [tree, ...overlapping] = fields(out)
    if (code > 1 || tree === undefined)
      return yield* new RepositoryError({ cause: withStderr("git merge-tree failed", said, 200) })
    if (overlapping.length === 0) return tree
    const scratch = { ...store, index: join(yield* scratchIn(store.gitDir), "index") }
    yield* git(scratch, ["read-tree", tree])
    yield* git(scratch, ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", second], {
      input: asInput(overlapping),
    })
    return yield* one(scratch, ["write-tree"])
  }, Effect.scoped)

  /** Whether `tip` has commits that none of `others` has, and the commits of others that it rests on. */
  const ownCommits = Effect.fnUntraced(function* (store: Store, tip: string, others: ReadonlyArray<string>) {
    const input = [tip, ...others.map((id) => `^${id}`)].map((line) => `${line}\n`).join("")
    const listed = lines(yield* git(store, ["rev-list", "--boundary", "--ignore-missing", "--stdin"], { input }))
    const below = listed.filter((line) => line.startsWith("-")).map((line) => line.slice(1))
    return { hasOwn: listed.length > 0, restsOn: listed.length > 0 ? below : [tip] }
  })

  /**
   * What the job pulled or checked out is no change of its own. So the `base` of its changes is the tree that it
   * started with, merged with the commits of others that its HEAD now rests on.
   */
  const baseFor = Effect.fnUntraced(function* (
    store: Store,
    { commit, start }: Part,
    restsOn: ReadonlyArray<string>,
    isOnItsBranch: boolean,
  ) {
    const [first, ...more] =
      restsOn.length > 1 ? lines(yield* git(store, ["merge-base", "--independent", ...restsOn])) : restsOn
    if (first === undefined || (first === commit && more.length === 0)) return { base: start, reached: undefined }
    let others = first
    for (const next of more) {
      const tree = yield* mergedTree(store, others, next)
      others = yield* commitOf(store, tree, [others, next])
    }
    // On its own branch the job still has the user's commits, even if rebased, so those are merged in. On another it has
    // left them behind, so that branch's tree is made a child of the start, and replaces them.
    const theirs = isOnItsBranch ? others : yield* commitOf(store, `${others}^{tree}`, [commit])
    const started = yield* commitOf(store, start, [commit])
    const base = yield* mergedTree(store, started, theirs)
    const hasItsStart = commit === undefined || (yield* succeeds(store, ["merge-base", "--is-ancestor", commit, first]))
    return { base, reached: more.length === 0 && (hasItsStart || !isOnItsBranch) ? first : undefined }
  })

  const logHas = ({ gitDir }: Store, ref: string, entry: RegExp): Effect.Effect<boolean, PlatformError> =>
    Effect.map(orMissing(fs.readFileString(join(gitDir, "logs", ref))), (log = "") => entry.test(log))

  /** The store still has the user's refs as they were when the job began. */
  return Effect.fnUntraced(function* ({ clone, store }: Folders, part: Part, branch: string | undefined) {
    const [{ refs: then }, { refs: now }, head, headName] = yield* Effect.all(
      [refsOf(store), refsOf(clone), commitAt(clone, "HEAD"), fs.readFileString(join(clone.gitDir, "HEAD"))],
      TOGETHER,
    )
    const idsIn = (refs: ReadonlyMap<string, string>, start: string): Array<string> =>
      [...refs].filter(([name]) => name.startsWith(start)).map(([, id]) => id)
    const published = [...idsIn(now, REMOTES), ...Arr.fromNullishOr(part.commit)]
    const others = [...new Set([...published, ...idsIn(then, HEADS)])]
    const endBranch = /^ref: refs\/heads\/(.+)/.exec(headName)?.[1]
    const moved = [...now].filter(([name, id]) => then.get(name) !== id)
    const pushed = yield* Effect.filter(moved, ([name]) =>
      name.startsWith(REMOTES) ? logHas(clone, name, PUSHING) : Effect.succeed(false),
    )
    const left = yield* Effect.filter(
      moved.filter(([name]) => name.startsWith(HEADS) && name !== HEADS + branch),
      ([, id]) => Effect.map(ownCommits(store, id, others), ({ hasOwn }) => hasOwn),
    )
    const isOnItsBranch = branch !== undefined && endBranch === branch
    // To merge a branch of the user's into its own is a change of the job's. To check one out is not.
    const notItsOwn = isOnItsBranch ? published : others
    const hasMoved = head !== undefined && head !== part.commit
    const restsOn = hasMoved ? (yield* ownCommits(store, head, notItsOwn)).restsOn : []
    const { base, reached } = yield* baseFor(store, part, restsOn, isOnItsBranch)
    return {
      base,
      reached,
      branch: reached === undefined ? undefined : endBranch,
      pushes: pushed.map(([name]) => name.slice(REMOTES.length)),
      branches: left.map(([name]) => name.slice(HEADS.length)),
      hasStash: now.has("refs/stash"),
      hasCleared: yield* logHas(clone, "HEAD", CLEARING),
    } satisfies Commits
  })
})
