// Chooses the branch and the commit that a job starts from.
import * as Effect from "effect/Effect"
import type { Head } from "../../domain/copies/Checkout.ts"
import { settingOf } from "../../domain/copies/GitConfig.ts"
import { brief } from "../../domain/Text.ts"
import { timeLimit } from "../internal/timeLimit.ts"
import { type Lent, type Store, Stores } from "./stores.ts"

const FETCH_TIME = "60 seconds"
export const HEADS = "refs/heads/"

export interface StartPoint {
  readonly branch: string | undefined
  readonly commit: string | undefined
  readonly caveats: ReadonlyArray<string>
}

const defaultBranch = ({ refs, pointers, settings }: Lent): Pick<StartPoint, "branch" | "commit"> | undefined => {
  const remote = pointers.get("refs/remotes/origin/HEAD")
  const ofRemote = remote?.replace("refs/remotes/origin/", "")
  const local = [ofRemote, settingOf(settings, "init.defaultbranch"), "main", "master"].find(
    (name) => name !== undefined && refs.has(HEADS + name),
  )
  if (ofRemote !== undefined && local !== ofRemote) return { branch: ofRemote, commit: refs.get(remote ?? "") }
  return local === undefined ? undefined : { branch: local, commit: refs.get(HEADS + local) }
}

export const startPointOf = (lent: Lent, head: Head, wanted: string | undefined): StartPoint => {
  const { branch } = head
  const checkedOut = { branch, commit: branch === undefined ? lent.commit : lent.refs.get(HEADS + branch) }
  if (wanted === undefined || wanted === branch) return { ...checkedOut, caveats: [] }
  const commit = lent.refs.get(HEADS + wanted)
  if (commit !== undefined) return { branch: wanted, commit, caveats: [] }
  const other = defaultBranch(lent) ?? checkedOut
  return {
    ...other,
    caveats: [`The branch ${wanted} is gone, so it starts from ${other.branch ?? "what is checked out"}.`],
  }
}

export const makeUpstream = Effect.gen(function* () {
  const { attempt, commitAt, succeeds } = yield* Stores

  /** Moves the start up to the branch's upstream. The remote is asked, since the user's repository may be behind it. */
  return Effect.fnUntraced(function* (clone: Store, { settings, refs }: Lent, point: StartPoint) {
    const { branch, commit } = point
    const remote =
      settingOf(settings, `branch.${branch}.remote`) ?? (settingOf(settings, "remote.origin.url") && "origin")
    if (branch === undefined || commit === undefined || !remote) return point
    const merge = settingOf(settings, `branch.${branch}.merge`) ?? HEADS + branch
    const fetch = attempt(clone, ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", remote, merge])
    const { code, said } = yield* fetch.pipe(
      timeLimit(FETCH_TIME, () => Effect.succeed({ code: 1, said: "no answer" })),
    )
    const upstream =
      code === 0 ? yield* commitAt(clone, "FETCH_HEAD") : refs.get(merge.replace(HEADS, `refs/remotes/${remote}/`))
    const isAhead =
      upstream !== undefined && (yield* succeeds(clone, ["merge-base", "--is-ancestor", commit, upstream]))
    const isFine = code === 0 || said.includes("couldn't find remote ref")
    const stale = isFine
      ? []
      : [`${remote} could not be fetched, so it may start from an older commit: ${brief(said, 120)}`]
    return { branch, commit: isAhead ? upstream : commit, caveats: [...point.caveats, ...stale] }
  })
})
