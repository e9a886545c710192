// What each file held before its latest saves: as it was last seen at rest or, failing that, as it was committed.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Result from "effect/Result"
import type { Before, Provenance } from "../../domain/markers/Classify.ts"
import { makePathSet } from "../../domain/markers/PathSet.ts"
import { Git, type GitError } from "../../services/Git.ts"
import { Project } from "./project.ts"
import type { Source } from "./sources.ts"

/** Past this, the texts that were kept longest ago are let go. */
const MAX_KEPT_CHARS = 4_000_000

const make = Effect.gen(function* () {
  const { join } = yield* Path.Path
  const git = yield* Git
  const { root } = yield* Project
  const texts = new Map<string, string>()
  /** The files whose text may be let go, oldest first. Those with markers are not among them. */
  const spare = new Map<string, number>()
  const existing = makePathSet()
  let spareChars = 0
  let baseCommit: string | undefined
  /** git failed when watching began, so nothing is known to have been committed by then. */
  let isBaseLost = false

  const forget = (file: string): void => {
    spareChars -= spare.get(file) ?? 0
    for (const each of [texts, spare, existing]) each.delete(file)
  }

  /** Takes a file as it is at rest. One that is missing is forgotten, and one that is skipped changes nothing. */
  const remember = (file: string, { text, flaw, markers }: Source): void => {
    if (text === undefined && flaw) return
    forget(file)
    if (text === undefined) return
    texts.set(file, text)
    if (markers.some(({ form }) => form !== "note")) return
    spare.set(file, text.length)
    spareChars += text.length
    for (const oldest of spare.keys()) {
      if (spareChars <= MAX_KEPT_CHARS) break
      forget(oldest)
      existing.add(oldest)
    }
  }

  const begin = Effect.gen(function* () {
    const head = yield* Effect.result(git.head(root))
    baseCommit = Result.getOrUndefined(head)
    isBaseLost = Result.isFailure(head)
    yield* Effect.fromResult(head)
  })

  const provenance = Effect.fnUntraced(function* (file: string): Effect.fn.Return<Provenance, GitError> {
    const known = yield* git.provenance(join(root, file), baseCommit)
    return isBaseLost ? { ...known, base: undefined } : known
  })

  const kept = (file: string): Before | undefined => {
    const text = texts.get(file)
    return text === undefined ? undefined : { _tag: "Text", text }
  }

  /** For a file whose text was not kept. */
  const fromGit = (file: string, { base }: Provenance): Before =>
    base !== undefined ? { _tag: "Text", text: base } : { _tag: existing.has(file) ? "Unknown" : "New" }

  return {
    /** Takes the present commit for the one at which watching began. */
    begin,
    /** As `Git.changed`, since that commit. With none, everything has. */
    changedIn: (folder: string): Effect.Effect<ReadonlyArray<string>, GitError> =>
      Effect.suspend(() =>
        baseCommit === undefined ? Effect.succeed([""]) : git.changed(join(root, folder), baseCommit),
      ),
    remember,
    noteExists: (file: string): void => existing.add(file),
    provenance,
    kept,
    fromGit,
  }
})

export class Earlier extends Context.Service<Earlier>()("pi-rouse/markers/Earlier", { make }) {}

export const EarlierLive = Layer.effect(Earlier, make)
