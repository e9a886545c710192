// The program behind `Files.sift`. It takes a `Sifting` as its input, and prints a `Sifted` for each batch of folders.
import { readdirSync } from "node:fs"
import { json } from "node:stream/consumers"
import { pipeline } from "node:stream/promises"
import * as Iterable from "effect/Iterable"
import { mayHoldMarker } from "./domain/markers/Candidates.ts"
import { select } from "./domain/markers/Selection.ts"
import { containingSync } from "./layers/internal/containing.ts"
import type { Sifted, Sifting } from "./services/Files.ts"

const BATCH = 50

const { root, folders, settings } = (await json(process.stdin)) as Sifting
const { veto } = select(settings)
const isCandidate = mayHoldMarker(settings.markers)

const filesIn = (folder: string): Array<string> =>
  readdirSync(`${root}/${folder}`, { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ name }) => folder + name)
    .filter((file) => !veto(file))

const sift = (batch: ReadonlyArray<string>): Sifted => {
  const unlisted: Array<string> = []
  const files = batch.flatMap((folder) => {
    try {
      return filesIn(folder)
    } catch {
      unlisted.push(folder)
      return []
    }
  })
  return { folderCount: batch.length, unlisted, files, candidates: containingSync(root, files, isCandidate) }
}

const lines = Iterable.map(Iterable.chunksOf(folders, BATCH), (batch) => `${JSON.stringify(sift(batch))}\n`)
await pipeline(lines, process.stdout)
