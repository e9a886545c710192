// A project in the harness that a Pi watches, and a model that carries markers out.
import * as Effect from "effect/Effect"
import { HOME, makeHarness, type ModelScript, type Turn } from "../../src/testing/index.ts"
import { markerIn } from "./prompt.ts"

export const APP = `${HOME}/app`

export const markerWorld = Effect.fnUntraced(function* (settings: object = {}, files: Record<string, string> = {}) {
  const harness = yield* makeHarness({ settings: { llmiterate: { include: ["**/*.ts"], ...settings } } })
  const save = (file: string, text: string) => harness.write(`${APP}/${file}`, text)
  for (const [file, text] of Object.entries({ "AGENTS.md": "", ...files })) yield* save(file, text)
  yield* harness.advance("1 minute")

  /** Changes a file as the `edit` tool does. */
  const edit = Effect.fnUntraced(function* (turn: Turn, file: string, change: (text: string) => string) {
    const path = yield* turn.guard!.read(`${turn.cwd}/${file}`)
    const base = yield* harness.fs.readFileString(path)
    yield* turn.guard!.write(path, change(base), base)
  })
  /** Replaces the line of `LLM a` with `did(a)`. */
  const oblige: ModelScript = (turn) => {
    const { file, line, text } = markerIn(turn.text)
    const replace = (old: string): string =>
      old
        .split("\n")
        .with(line - 1, `did(${text})`)
        .join("\n")
    return Effect.as(edit(turn, file, replace), "Done.")
  }
  harness.scripts.model = oblige

  const quiet = harness.advance("3 seconds")
  return {
    ...harness,
    save,
    edit,
    oblige,
    quiet,
    /** Saves, and waits out the quiet time. */
    type: (file: string, text: string) => Effect.andThen(save(file, text), quiet),
    text: (file: string) => harness.read(`${APP}/${file}`),
    jobs: (): Array<string> => harness.deliveries.map(({ text }) => markerIn(text).text),
    startPi: Effect.fnUntraced(function* (cwd = APP) {
      const pi = yield* harness.start({ cwd })
      yield* pi.command("/llmiterate show")
      return { ...pi, panel: () => pi.screen.panels.get("llmiterate"), status: () => pi.footer("llmiterate") }
    }),
  }
})
