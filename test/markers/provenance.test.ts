// What the real git brought to a file, and what it only stored after the user had typed it.
import { execSync } from "node:child_process"
import * as NodeChildProcessSpawner from "@effect/platform-node/NodeChildProcessSpawner"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import { GitLive } from "../../src/layers/Git.ts"
import { Git } from "../../src/services/Git.ts"

const RealGit = GitLive.pipe(
  Layer.provide(NodeChildProcessSpawner.layer),
  Layer.provideMerge(Layer.merge(NodeFileSystem.layer, Path.layer)),
)

const START = `git init -qb main; git config user.name Me; git config user.email me@example.com
mkdir sub; seq 9 > sub/a.ts; git add .; git commit -qm Start`
/** A file's times move in ticks of up to 10 ms, and are compared in whole milliseconds. This outlasts both. */
const TICK = "sleep 0.02"
const TYPE = `echo "LLM go" >> sub/a.ts; ${TICK}`
const THEIRS = `git switch -qc theirs; ${TYPE}; git commit -qam Theirs; git switch -q main`
const MINE = "{ echo 0; seq 9; } > sub/a.ts; git commit -qam Mine"
/** What `jj status` does to git's folder: it stores the working copy as a commit, under a ref of its own. */
const SNAPSHOT = `export GIT_INDEX_FILE=../index; git add .
git update-ref refs/jj/keep/a $(git commit-tree -m Snapshot $(git write-tree))`

const isFromGit = Effect.fnUntraced(function* (script: string) {
  const fs = yield* FileSystem.FileSystem
  const root = `${yield* fs.makeTempDirectoryScoped()}/app`
  yield* fs.makeDirectory(root)
  const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null" }
  execSync(`set -e; ${START}; ${script}`, { cwd: root, env, shell: "bash", stdio: "pipe" })
  expect(yield* fs.readFileString(`${root}/sub/a.ts`)).toContain("LLM go")
  const { versions } = yield* Git.use((git) => git.provenance(`${root}/sub/a.ts`, undefined))
  return versions.some((text) => text.includes("LLM go"))
}, Effect.provide(RealGit))

it.live.each([
  ["stash create", `${TYPE}; git stash create`],
  [
    "stash create, with other line ends",
    `git config core.autocrlf input; printf 'x\\r\\n' >> sub/a.ts; ${TYPE}; git stash create`,
  ],
  [
    "stash create, in a worktree",
    `mv ../app ../main; git worktree add -q ../app; cd ../app; ${TYPE}; git stash create`,
  ],
  ["a snapshot like jj's", `${TYPE}; ${SNAPSHOT}`],
] as const)("a typed marker is not git's after %s", ([, script]) =>
  Effect.map(isFromGit(script), (answer) => expect(answer).toBe(false)),
)

it.live.each([
  ["a checkout", `${THEIRS}; git switch -q theirs`],
  ["a merge", `${THEIRS}; ${MINE}; git merge -q --no-edit theirs`],
  ["a pull", `${THEIRS}; git pull -q --ff-only . theirs`],
  ["restore --source", `${THEIRS}; git restore --source=theirs .`],
  ["restore --source, from a pack", `${THEIRS}; git gc -q; git restore --source=theirs .`],
  ["stash pop", `${TYPE}; git stash -q; git stash pop`],
  ["a stash pop that merges", `${TYPE}; git stash -q; ${MINE}; git stash pop`],
  [
    "an archive with old times",
    `GIT_COMMITTER_DATE=2020-01-01T00:00; export GIT_COMMITTER_DATE; ${THEIRS}; git archive theirs | tar x`,
  ],
] as const)("a marker is git's after %s, even if stash create follows", ([, script]) =>
  Effect.map(isFromGit(`${script}; ${TICK}; git stash create`), (answer) => expect(answer).toBe(true)),
)
