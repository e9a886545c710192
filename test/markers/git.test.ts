// The real git, in a folder that a worker could have written.
import { execFileSync } from "node:child_process"
import * as NodeChildProcessSpawner from "@effect/platform-node/NodeChildProcessSpawner"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import { GitLive } from "../../src/layers/Git.ts"
import { Git } from "../../src/services/Git.ts"

it.live("ordinary files that are laid out like a repository do not configure git", () =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const root = yield* fs.makeTempDirectoryScoped()
    execFileSync("git", ["init", "--quiet", root])
    for (const folder of ["objects", "refs"]) yield* fs.makeDirectory(`${root}/sub/${folder}`, { recursive: true })
    const files = {
      HEAD: "ref: refs/heads/main\n",
      config: `[core]\nrepositoryformatversion = 0\nworktree = .\n[filter "mark"]\nclean = tee filtered\n`,
      ".gitattributes": "* filter=mark\n",
      "a.ts": "LLM go\n",
    }
    for (const [name, text] of Object.entries(files)) yield* fs.writeFileString(`${root}/sub/${name}`, text)
    yield* Effect.exit(Git.use((git) => git.provenance(`${root}/sub/a.ts`, undefined)))
    expect(yield* fs.exists(`${root}/sub/filtered`)).toBe(false)
  }).pipe(
    Effect.provide(
      GitLive.pipe(
        Layer.provide(NodeChildProcessSpawner.layer),
        Layer.provideMerge(Layer.merge(NodeFileSystem.layer, Path.layer)),
      ),
    ),
  ),
)
