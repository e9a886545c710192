// Runs or parses the examples in the manual, and follows its links.
import { existsSync, globSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Result } from "effect"
import { MARKER_VERBS } from "../src/domain/markers/Command.ts"
import { markerConfig, readMarkerSection } from "../src/domain/markers/Settings.ts"
import { OPTION_NAMES } from "../src/domain/plan/Options.ts"
import { parsePlan } from "../src/domain/plan/Plan.ts"
import { parseWhen } from "../src/domain/plan/When.ts"
import { Ending } from "../src/domain/runs/RunRecords.ts"
import { wakeupDefaults } from "../src/domain/Settings.ts"
import { WAKEUP_VERBS } from "../src/domain/wakeups/requests/Help.ts"
import { AGENT_DIR, makeHarness, PLAN } from "../src/testing/index.ts"

const pages = [...globSync("*.md"), ...globSync("docs/*.md"), ...globSync("src/**/*.md")].map((file) => ({
  file,
  text: readFileSync(file, "utf8").replaceAll("\r\n", "\n"),
}))
const moment = { nowMs: Date.parse("2027-03-01T10:00:00Z"), zone: () => "UTC" }

const blocks = (language: string) =>
  pages.flatMap(({ text }) =>
    [...text.matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, "gm"))].map(([, body]) => body!),
  )

const spans = (text: string) =>
  [...text.matchAll(/(?<!`)`([^`\n]+)`(?!`)/g)].map(([, span]) => span!.replaceAll("\\|", "|"))

const textOf = (page: string) => pages.find(({ file }) => file === join("docs", page))!.text

/** A page's table of settings, as each key and the cell with its default. */
const defaultsIn = (page: string): Record<string, string> => {
  const table = /^\| Key \| Default .*\n.*\n((?:\|.*\n)+)/m.exec(textOf(page))![1]!
  return Object.fromEntries([...table.matchAll(/^\| `(\w+)` \| (.*?) \|/gm)].map(([, key, cell]) => [key, cell]))
}

/** A Pi with entry 0 open. */
const withEntry = Effect.gen(function* () {
  const machine = yield* makeHarness()
  const pi = yield* machine.start()
  yield* pi.command("/wakeup in 1h | An example")
  return { machine, pi }
})

const errorsOf = Effect.fnUntraced(function* (line: string) {
  const { machine, pi } = yield* withEntry
  machine.scripts.model = () => Effect.fail("429 Slow down")
  yield* pi.type("A turn for /wakeup continue to go on with")
  yield* pi.command(line)
  return pi.screen.errors
})

describe("the manual", () => {
  const commands = [
    ...blocks("text").flatMap((block) => block.split("\n")),
    ...pages.flatMap(({ text }) => spans(text)),
  ]
  it.effect.each([...new Set(commands)].filter((line) => /^\/(wakeup|llmiterate)\b[^<[]*$/.test(line)))(
    "runs %s",
    (line) =>
      Effect.gen(function* () {
        expect(yield* errorsOf(line)).toEqual([])
      }),
  )

  it.effect.each([
    "/wakeup soon",
    "/llmiterate again",
    "/llmiterate watch ../up/**",
    "/llmiterate scan src",
    "/llmiterate why",
  ])("would fail on the wrong example %s", (line) =>
    Effect.map(errorsOf(line), (errors) => expect(errors).toHaveLength(1)),
  )

  it.effect.each(blocks("json"))("uses the call or the settings %s", (block) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* withEntry
      const value = JSON.parse(block)
      pi.screen.answers.push(true)
      if (value.action) return expect(yield* pi.tool(value)).toMatch(/#\d/)
      yield* machine.write(`${AGENT_DIR}/settings.json`, block)
      expect((yield* machine.start({ cwd: "~/other" })).screen.notices).toEqual([])
    }),
  )

  it.each(blocks("markdown"))("reads the plan %s", (block) => {
    const { problems, open, drafts } = parsePlan(block, moment)
    expect(problems).toEqual([])
    expect(open.length + drafts.length).toBe(block.match(/^(- |\d[.)] )(?!\[x\]).*\|/gm)!.length)
  })

  it.effect.each(blocks("java"))("runs the marker %s", (block) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ settings: { llmiterate: { include: ["**/*.java"] } } })
      yield* machine.start()
      yield* machine.write("~/app/Window.java", block)
      yield* machine.advance("1 minute")
      expect([machine.deliveries.map(({ kind }) => kind), yield* machine.read(PLAN)]).toEqual([["marker"], ""])
    }),
  )

  it("accepts and refuses the times that it says it does", () => {
    const table = /## Saying when\n\n([^]*?)\n\n/.exec(textOf("wakeups.md"))![1]!
    for (const row of table.split("\n")) {
      for (const when of spans(row))
        expect(Result.isFailure(parseWhen(when, moment)), when).toBe(row.startsWith("| Refused"))
    }
  })

  it("gives every setting of wake-ups with its real default", () => {
    const cells = Object.entries(wakeupDefaults).map(([key, value]) => [
      key,
      value === undefined ? "none" : `\`${JSON.stringify(value)}\``,
    ])
    expect(defaultsIn("settings.md")).toEqual(Object.fromEntries(cells))
  })

  it("gives every setting of markers with its real default", () => {
    const { settings } = markerConfig(readMarkerSection({}))
    const { exclude, tools, model, verify, ...asJson } = defaultsIn("markers.md")
    expect([model, verify]).toEqual(["the chat's", "none"])
    expect({
      ...Object.fromEntries(Object.entries(asJson).map(([key, cell]) => [key, JSON.parse(spans(cell)[0]!)])),
      exclude: spans(exclude!).map((folder) => `**/${folder}/**`),
      tools: spans(tools!),
      model: undefined,
      verify: "",
    }).toEqual(settings)
  })

  it("names every command, option and ending", () => {
    const missing = (names: ReadonlyArray<string>, ...files: Array<string>) => {
      const typed = files.flatMap((file) => spans(textOf(file)))
      const firstWords = new Set(typed.map((span) => span.replace(/^\/wakeup /, "").split(" ")[0]))
      return names.filter((name) => !firstWords.has(name))
    }
    expect(missing(Object.keys(WAKEUP_VERBS), "guide.md", "wakeups.md", "proposals.md", "away.md")).toEqual([])
    expect(missing(Object.keys(MARKER_VERBS), "markers.md")).toEqual([])
    expect(missing(OPTION_NAMES, "wakeups.md")).toEqual([])
    expect(missing(Ending.literals, "away.md")).toEqual([])
  })

  it("names only scripts that exist", () => {
    const named = pages.flatMap(({ text }) => [...text.matchAll(/npm run ([\w:]+)/g)].map(([, name]) => name))
    expect(Object.keys(JSON.parse(readFileSync("package.json", "utf8")).scripts)).toEqual(expect.arrayContaining(named))
  })

  it.each(pages)("has no dead link in $file", ({ file, text }) => {
    const isDead = (link: string) => {
      const [path, anchor] = link.split("#")
      const target = path ? join(dirname(file), path) : file
      if (!existsSync(target)) return true
      const headings = anchor ? readFileSync(target, "utf8").match(/(?<=^#+ ).*/gm)! : []
      return anchor !== undefined && !headings.some((heading) => heading.toLowerCase().replaceAll(" ", "-") === anchor)
    }
    expect([...text.matchAll(/\]\((?!https:)([^)]+)\)/g)].map(([, link]) => link!).filter(isDead)).toEqual([])
  })
})
