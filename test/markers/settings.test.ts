// Settings, and the paths that their globs choose.
import { expect, it } from "vitest"
import { select } from "../../src/domain/markers/Selection.ts"
import { markerConfig, readMarkerSection } from "../../src/domain/markers/Settings.ts"

const readMarkerSettings = (global: object, project?: object) =>
  markerConfig(readMarkerSection(global), readMarkerSection(project))
const selecting = (section: object) => select(readMarkerSettings(section, undefined).settings)

it.each([
  ["src/**/*.{ts,md}", "src/a.ts", true],
  ["src/**/*.{ts, md}", "src/deep/.hidden/a.md", true],
  ["*.ts", "src/a.ts", false],
  ["./src/*.ts", "src/a.ts", true],
  ["src", "src/deep/a.ts", true],
  ["src/", "src/a.ts", true],
  ["src\\**\\*.ts", "src/deep/a.ts", true],
  ["src/**.ts", "src/deep/a.ts", true],
  ["app/[id]/*.tsx", "app/[id]/page.tsx", true],
  ["*.[ch]", "main.c", true],
  ["**", "lib/node_modules/x/a.js", false],
  ["**", "target/a.rs", false],
])("include %j and the file %j: %j", (glob, file, expected) => {
  const { veto, enters } = selecting({ include: [glob] })
  expect(veto(file) === undefined).toBe(expected)
  const folders = file.split("/").slice(0, -1)
  expect(folders.every((_, index) => enters(folders.slice(0, index + 1).join("/")))).toBe(expected)
})

it("enters no folder that cannot hold an included file, and never .git or .pi", () => {
  const { enters } = selecting({ include: ["src/*/lib/*.ts", ".*/**"], exclude: ["src/old/**"] })
  const folders = ["src", "src/a", "src/a/lib", "src/a/lib/x", "src/a/test", "src/old", "docs", ".git", ".pi", ".ci"]
  expect(folders.filter(enters)).toEqual(["src", "src/a", "src/a/lib", ".ci"])
})

it("names each wrong setting and bad glob, and keeps the rest", () => {
  const { settings, problems } = readMarkerSettings(
    { debounceMs: "3s", inclde: [], include: ["src/**", "../up/**", "/etc/*", "a/{b", "!x", ""], markers: [] },
    { poll: true, tools: ["bash"], extensions: ["./evil.ts"] },
  )
  expect(settings).toMatchObject({ debounceMs: 3000, include: ["src/**"], poll: true, extensions: [] })
  expect(settings.tools).not.toContain("bash")
  const named = [
    "debounceMs",
    "inclde",
    "markers",
    "tools is global",
    "extensions is global",
    "../up",
    "/etc",
    "a/{b",
    "!x",
    "empty",
  ]
  expect(problems).toEqual(named.map((name) => expect.stringContaining(name)))
})
