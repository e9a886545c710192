// The `llmiterate` settings: their defaults, and how a project's combine with the global ones.
import * as Schema from "effect/Schema"
import { AMOUNT, readSection, type Section, SWITCH } from "../Settings.ts"
import { brief } from "../Text.ts"
import { squeeze } from "./Marker.ts"
import { globProblem } from "./Selection.ts"

export interface MarkerSettings {
  readonly enabled: boolean
  readonly include: ReadonlyArray<string>
  readonly exclude: ReadonlyArray<string>
  readonly debounceMs: number
  readonly maxFileBytes: number
  readonly markers: ReadonlyArray<string>
  readonly model: string | undefined
  readonly poll: boolean
  /** A shell command. An empty one turns a global one off. */
  readonly verify: string
  readonly tools: ReadonlyArray<string>
  readonly extensions: ReadonlyArray<string>
}

export const READING_TOOLS: ReadonlyArray<string> = ["read", "grep", "find", "ls"]
export const GUARDED_TOOLS: ReadonlyArray<string> = [...READING_TOOLS, "edit", "write", "rename", "delete"]

const defaults: MarkerSettings = {
  enabled: true,
  include: [],
  exclude: ["**/.git/**", "**/.pi/**", "**/node_modules/**", "**/target/**"],
  debounceMs: 3000,
  maxFileBytes: 1_000_000,
  markers: ["LLM", "PROMPT"],
  model: undefined,
  poll: false,
  verify: "",
  tools: GUARDED_TOOLS,
  extensions: [],
}

const Name = Schema.String.check(Schema.isPattern(/\S/))
const GLOBS = { schema: Schema.Array(Schema.String), expected: "a list of globs" }

export const readMarkerSection = (section: unknown, lastGood?: Partial<MarkerSettings>): Section<MarkerSettings> =>
  readSection<MarkerSettings>(
    "llmiterate",
    {
      enabled: SWITCH,
      include: GLOBS,
      exclude: GLOBS,
      debounceMs: AMOUNT,
      maxFileBytes: AMOUNT,
      markers: { schema: Schema.NonEmptyArray(Name), expected: "a list of one or more words" },
      model: { schema: Schema.String.check(Schema.isPattern(/^[^/\s]+\/./)), expected: `"provider/id"` },
      poll: SWITCH,
      verify: { schema: Schema.String, expected: "a shell command" },
      tools: { schema: Schema.NonEmptyArray(Name), expected: "a list of one or more tools" },
      extensions: { schema: Schema.Array(Name), expected: "a list of paths" },
    },
    section,
    lastGood,
  )

export interface MarkerConfig {
  readonly settings: MarkerSettings
  readonly problems: ReadonlyArray<string>
}

/** `inner` is the project's section, which counts only if Pi trusts the project. */
export const markerConfig = (outer: Section<MarkerSettings>, inner = readMarkerSection({})): MarkerConfig => {
  const { tools, extensions, ...allowed } = inner.values
  const merged = { ...defaults, ...outer.values, ...allowed }
  const problems = [...outer.problems, ...inner.problems]
  for (const [key, value] of Object.entries({ tools, extensions })) {
    if (value) problems.push(`The setting llmiterate.${key} is global only, so the project's is not used.`)
  }
  const usable = (key: "include" | "exclude"): Array<string> =>
    merged[key].filter((glob) => {
      const problem = globProblem(glob)
      if (problem) problems.push(`The glob "${brief(glob)}" in llmiterate.${key} is not used: ${problem}.`)
      return !problem
    })
  const settings = {
    ...merged,
    include: usable("include"),
    exclude: usable("exclude"),
    markers: merged.markers.map(squeeze),
    verify: merged.verify.trim(),
  }
  return { settings, problems }
}
