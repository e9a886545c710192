// Reads the marker settings that apply to a project, and adds a glob to the project's own.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import * as Predicate from "effect/Predicate"
import { type Configured, readMarkerSettings } from "../../domain/markers/Settings.ts"
import { expandHome } from "../../domain/Place.ts"
import { readWakeupSettings, SETTINGS_FILE, wakeupDefaults } from "../../domain/Settings.ts"
import { Environment } from "../../services/Environment.ts"
import { PiHost } from "../../services/PiHost.ts"
import { readJsonObject, writeAtomically, writeTarget } from "../files.ts"

export interface Loaded extends Configured {
  /** Why nothing is watched, if nothing is. */
  readonly off: string | undefined
  /** A settings file could not be read, so it is worth reading again. */
  readonly isUnread: boolean
}

const sectionIn = (path: string) =>
  Effect.match(readJsonObject(path), {
    onSuccess: (json) => ({ section: json.llmiterate, problems: [] }),
    onFailure: (error) => ({ section: undefined, problems: [error.message] }),
  })

/** `granted` are globs that the user gave this Pi, which count even where the project's settings do not. */
export const loadSettings = Effect.fnUntraced(function* (root: string, granted: ReadonlyArray<string>) {
  const { join, resolve } = yield* Path.Path
  const { agentDir, home } = yield* Environment
  const host = yield* PiHost
  const global = yield* sectionIn(join(agentDir, SETTINGS_FILE))
  const own = yield* sectionIn(join(root, ".pi", "settings.json"))
  const distrusted = own.section !== undefined && !(yield* host.trusts(root))
  const { settings, problems } = readMarkerSettings(global.section, distrusted ? undefined : own.section)
  const include = [...new Set([...settings.include, ...granted])]
  // The worker runs in the project, which must not get to supply what a relative path names.
  const extensions = settings.extensions.map((path) =>
    path.startsWith("builtin:") ? path : resolve(agentDir, expandHome(path, home)),
  )
  const empty = distrusted
    ? "Pi does not trust this project, so its .pi/settings.json does not count."
    : (global.problems[0] ?? "Nothing is watched until there is a glob: try /llmiterate watch src/**")
  return {
    settings: { ...settings, include, extensions },
    problems: [...own.problems, ...problems],
    isUnread: global.problems.length + own.problems.length > 0,
    off: !settings.enabled ? "The setting llmiterate.enabled is false." : include.length === 0 ? empty : undefined,
  } satisfies Loaded
})

/** Markers answer to the same two limits as wake-ups, which report what is wrong with them. */
export const loadLimits = Effect.gen(function* () {
  const path = (yield* Path.Path).join((yield* Environment).agentDir, SETTINGS_FILE)
  const section = yield* Effect.match(readJsonObject(path), {
    onSuccess: ({ wakeup }) => wakeup,
    onFailure: () => undefined,
  })
  return { ...wakeupDefaults, ...readWakeupSettings(section).values }
})

/** A project's `include` replaces the global one, so a new list starts from `inherited`. */
export const addGlob = Effect.fnUntraced(function* (root: string, glob: string, inherited: ReadonlyArray<string>) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const path = join(root, ".pi", "settings.json")
  const json = yield* readJsonObject(path)
  const section = Predicate.isObject(json.llmiterate) ? json.llmiterate : {}
  const include = new Set<unknown>([section.include ?? inherited, glob].flat())
  const text = JSON.stringify({ ...json, llmiterate: { ...section, include: [...include] } }, undefined, 2)
  yield* fs.makeDirectory(join(root, ".pi"), { recursive: true })
  yield* writeAtomically(yield* writeTarget(path), Buffer.from(`${text}\n`))
})
