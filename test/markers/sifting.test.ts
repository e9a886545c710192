// The short cuts of a scan give the same answers as the long ways.
import { expect, it } from "vitest"
import { mayHoldMarker } from "../../src/domain/markers/Candidates.ts"
import { parseMarkers } from "../../src/domain/markers/Marker.ts"
import { makePathSet } from "../../src/domain/markers/PathSet.ts"
import { select } from "../../src/domain/markers/Selection.ts"

it.each([
  ["LLM", "f() // LLM! go", true],
  ["LLM", "const llm = 1", false],
  ["LLM!", "// llm! go", true],
  ["AI!", "// make it blue ai!", true],
  ["// DO THIS", "//\tDO \tTHIS now", true],
  ["ÄNDERE", "// ÄNDERE! das", true],
])("with the word %j, %j is a candidate: %j", (word, text, expected) => {
  expect(mayHoldMarker([word])(Buffer.from(text))).toBe(expected)
  expect(parseMarkers("a.ts", text, [word]).markers.length > 0).toBe(expected)
})

it.each(["**", "**/*", "**/*.ts", "src/**", "src/**/*.ts", "src/a/**/*.test.ts"])(
  "%s chooses what the general matcher does",
  (glob) => {
    const files = [
      "a.ts",
      ".ts",
      "src",
      "src/a.ts",
      "src/.a/b.test.ts",
      "src/a/.test.ts",
      "src/a.ts/b",
      "srcs/a.ts",
      "lib/src/a.ts",
    ]
    const chosenBy = (one: string) => files.filter((file) => !select({ include: [one], exclude: [] }).veto(file))
    expect(chosenBy(glob)).toEqual(chosenBy(`./${glob}`))
  },
)

it("a set of paths keeps what is added and drops what is deleted, as it grows", () => {
  const paths = Array.from({ length: 9000 }, (_, at) => `src/m${at % 50}/f${at}.ts`)
  const set = makePathSet()
  for (const [at, path] of paths.entries()) {
    if (at % 3 !== 0) set.add(path)
    if (at % 3 !== 2) set.delete(path)
  }
  expect(paths.filter(set.has)).toEqual(paths.filter((_, at) => at % 3 === 2))
})
