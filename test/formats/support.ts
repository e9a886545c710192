// Puts a release's samples where that release had stored them.
import { createHash } from "node:crypto"
import { globSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { Effect } from "effect"
import { AGENT_DIR, type Harness, HOME } from "../../src/testing/index.ts"

export const STATE = `${HOME}/.local/state/pi/llmiterate/${createHash("sha256").update(`${HOME}/app`).digest("hex")}`

/** `sources` are the files of `~/app`. */
export const restore = Effect.fnUntraced(function* (
  machine: Harness,
  samples: string,
  sources: Record<string, string>,
) {
  for (const [folder, place] of Object.entries({ agent: AGENT_DIR, project: STATE })) {
    const cwd = join(import.meta.dirname, samples, folder)
    for (const file of globSync(["**/*.{json,jsonl,md,log}", "**/files/*"], { cwd }))
      yield* machine.write(`${place}/${file.replaceAll("\\", "/")}`, readFileSync(join(cwd, file)))
  }
  for (const [name, text] of Object.entries({ "AGENTS.md": "", ...sources }))
    yield* machine.write(`~/app/${name}`, text)
})
