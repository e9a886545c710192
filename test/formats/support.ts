// Puts a release's samples where that release had stored them, and draws its cards.
import { createHash } from "node:crypto"
import { globSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { stripVTControlCharacters } from "node:util"
import { initTheme, type Theme } from "@earendil-works/pi-coding-agent"
import { Effect } from "effect"
import type { Card } from "../../src/domain/View.ts"
import { drawCard } from "../../src/pi/render.ts"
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

/** A card's rows, without colours. */
export const drawn = (card: Card, { expanded, width }: { expanded: boolean; width: number }): string => {
  initTheme("dark")
  const plain = (...args: Array<string>) => args.at(-1)!
  const theme = { fg: plain, bg: plain, bold: plain } as unknown as Theme
  const rows = drawCard(card, "markdown", { expanded, keyText: plain }, theme).render(width)
  return stripVTControlCharacters(rows.join("\n"))
}
