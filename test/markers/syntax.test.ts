// The marker syntax, by example and by property.
import { describe, expect, it } from "@effect/vitest"
import * as Arbitrary from "effect/Arbitrary"
import * as Schema from "effect/Schema"
import { parseMarkers, keywords } from "../../src/domain/markers/Marker.ts"

const SIGNS = ["LLM", "PROMPT", "//LLM", "// LLM", "/// LLM", "* LLM", "{/* LLM", "/* LLM", "<!-- LLM", ";; LLM"]

const requests = (text: string, file = "a.ts") => parseMarkers(file, text, SIGNS).markers.map((one) => one.text)
const found = (text: string, file = "a.ts") =>
  parseMarkers(file, text, SIGNS).markers.map(({ text, line, endLine, question }) => ({
    text,
    line,
    endLine,
    question,
  }))

describe("markers", () => {
  it.each([
    ["LLM open the window\nLLM and then make it fast", ["open the window\nand then make it fast"]],
    ["LLM one\n\nLLM two\nPROMPT three\nLLM? four", ["one", "two", "three", "four"]],
    ["LLM one\nLLM\nLLM two", ["one\ntwo"]],
    ["\t \u00a0LLM\u00a0 do\u00a0it \t", ["do it"]],
    ["//\tLLM a\n/// LLM b\n * LLM c\n//LLM d\n;; LLM e", ["a", "b", "c", "d", "e"]],
    ["{/* LLM a */}\n/* LLM b*/\n<!-- LLM c -->\nLLM keep */", ["a", "b", "c", "keep */"]],
    ["```\nLLM not Markdown\n```", ["not Markdown"]],
  ])("finds %j", (text, expected) => expect(requests(text)).toEqual(expected))

  it("gives the span, and tells a question", () => {
    expect(found("x\nLLM? why\nLLM? really\ny")).toEqual([{ text: "why\nreally", line: 2, endLine: 3, question: true }])
  })

  it.each([
    ["LLM", "it has no text"],
    ["/* LLM */", "it has no text"],
    ["LLM: do it", `LLM must be followed by a space, not ":"`],
    ['PROMPT = "hello"', "it is an assignment"],
    ['PROMPT += "more"', "it is an assignment"],
    ['PROMPT := "go"', "it is an assignment"],
    ["llm do it", "markers are case-sensitive: write LLM"],
    ["-- LLM do it", expect.stringContaining(`"-- LLM" is not one of the markers`)],
  ])("says why %j is none", (line, reason) => {
    expect(parseMarkers("a.py", line, SIGNS)).toEqual({ markers: [], misses: [{ line: 1, reason }] })
  })

  it("passes over words that only start alike, and markers later in a line", () => {
    expect(parseMarkers("a.ts", "LLMs are large\nPROMPT_TEXT x\nask the LLM now", SIGNS)).toEqual({
      markers: [],
      misses: [],
    })
  })

  it.each([
    ["```js\nLLM in\n```\nLLM out", ["out"]],
    ["````\n```\nLLM in\n```\n````\nLLM out", ["out"]],
    ["~~~\n```\nLLM in\n~~~\nLLM out", ["out"]],
    ["- ```sh\n  LLM in\n  ```\nLLM out", ["out"]],
    ["```inline``` code\nLLM out", ["out"]],
    ["```\nLLM never closed", []],
  ])("skips the fences in %j", (text, expected) => expect(requests(text, "README.MD")).toEqual(expected))
})

describe("properties", () => {
  const arbitrary = { seed: 1, runs: 300 }
  const pieces = [...SIGNS, "LLM?", "LLM:", " ", "  ", "\t", "do it", "=", "*/", "-->", "```", "~~~", "é😀", "\u2028"]
  const line = Arbitrary.map(Arbitrary.array(Arbitrary.schema(Schema.Literals(pieces)), { maxLength: 4 }), (parts) =>
    parts.join(" "),
  )
  const lines = Arbitrary.array(line, { minLength: 1, maxLength: 12 })
  const file = Schema.Literals(["a.ts", "a.md"])

  it.prop(
    "line ends, a BOM, a final newline and indentation change nothing",
    { lines, file, end: Schema.Literals(["\r\n", "\r"]), indent: Schema.Literals(["", "\t", "\u00a0 "]) },
    ({ lines, file, end, indent }) => {
      const saved = `\ufeff${lines.map((one) => indent + one).join(end)}${end}`
      expect(found(saved, file)).toEqual(found(lines.join("\n"), file))
    },
    { arbitrary },
  )

  it.prop(
    "spans are in order, never overlap, have text, and pass the quick test",
    { lines, file },
    ({ lines, file }) => {
      let lastEnd = 0
      for (const marker of found(lines.join("\n"), file)) {
        expect(marker.line).toBeGreaterThan(lastEnd)
        expect(marker.text.trim()).not.toBe("")
        expect(keywords(SIGNS).test(lines[marker.line - 1]!)).toBe(true)
        lastEnd = marker.endLine
      }
      expect(lastEnd).toBeLessThanOrEqual(lines.length)
    },
    { arbitrary },
  )

  it.prop(
    "replacing one span leaves exactly the other requests",
    // A span that opens a comment or a string changes what the other lines are.
    { lines: Arbitrary.map(lines, (all) => all.map((one) => one.replace(/\/\*|`/g, ""))) },
    ({ lines }) => {
      const all = found(lines.join("\n"))
      for (const marker of all) {
        const rest = lines.toSpliced(marker.line - 1, marker.endLine - marker.line + 1, "code()")
        expect(requests(rest.join("\n"))).toEqual(all.filter((one) => one !== marker).map((one) => one.text))
      }
    },
    { arbitrary },
  )

  it.prop(
    "any text typed after any marker comes back as it was typed",
    { sign: Schema.String, text: Schema.String },
    ({ sign, text }) => {
      const request = `do ${text.replace(/[\r\n\u00a0]/g, " ")}.`
      const word = `X${sign.replace(/\s/g, "")}`
      expect(parseMarkers("a.ts", `${word} ${request}`, [word]).markers).toMatchObject([{ text: request }])
    },
    { arbitrary },
  )
})
