// The `llmiterate` settings: their defaults, and how a project's combine with the global ones.
import * as Schema from "effect/Schema"
import { readSection, type Section, setting } from "../Settings.ts"
import { brief } from "../View.ts"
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
  readonly tools: ReadonlyArray<string>
  readonly extensions: ReadonlyArray<string>
}

export const READING_TOOLS: ReadonlyArray<string> = ["read", "grep", "find", "ls"]

const defaults: MarkerSettings = {
  enabled: true,
  include: [],
  exclude: ["**/.git/**", "**/.pi/**", "**/node_modules/**", "**/target/**"],
  debounceMs: 3000,
  maxFileBytes: 1_000_000,
  markers: ["LLM", "PROMPT"],
  model: undefined,
  poll: false,
  tools: [...READING_TOOLS, "edit", "write"],
  extensions: [],
}

const flag = setting(Schema.Boolean, "true or false")
const amount = setting(Schema.Finite.check(Schema.isGreaterThan(0)), "a number above 0")
const globs = setting(Schema.Array(Schema.String), "a list of globs")
const Name = Schema.String.check(Schema.isPattern(/\S/))

const read = (section: unknown): Section<MarkerSettings> =>
  readSection<MarkerSettings>(
    "llmiterate",
    {
      enabled: flag,
      include: globs,
      exclude: globs,
      debounceMs: amount,
      maxFileBytes: amount,
      markers: setting(Schema.NonEmptyArray(Name), "a list of one or more words"),
      model: setting(Schema.String.check(Schema.isPattern(/^[^/\s]+\/./)), `"provider/id"`),
      poll: flag,
      tools: setting(Schema.NonEmptyArray(Name), "a list of one or more tools"),
      extensions: setting(Schema.Array(Name), "a list of paths"),
    },
    section,
  )

export interface Configured {
  readonly settings: MarkerSettings
  readonly problems: ReadonlyArray<string>
}

/** `project` is the section of a trusted project only. */
export const readMarkerSettings = (global: unknown, project: unknown): Configured => {
  const outer = read(global)
  const inner = read(project)
  const { tools, extensions, ...allowed } = inner.values
  const merged = { ...defaults, ...outer.values, ...allowed }
  const problems = [...outer.problems, ...inner.problems]
  for (const [key, value] of Object.entries({ tools, extensions })) {
    if (value) problems.push(`The setting llmiterate.${key} is global only, so the project's is not used.`)
  }
  const sound = (key: "include" | "exclude"): Array<string> =>
    merged[key].filter((glob) => {
      const problem = globProblem(glob)
      if (problem) problems.push(`The glob "${brief(glob)}" in llmiterate.${key} is not used: ${problem}.`)
      return !problem
    })
  const settings = {
    ...merged,
    include: sound("include"),
    exclude: sound("exclude"),
    markers: merged.markers.map(squeeze),
  }
  return { settings, problems }
}
