// Reads the settings files afresh for each question, and remembers the last good values of each.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { markerConfig, type MarkerSettings, readMarkerSection } from "../domain/markers/Settings.ts"
import { expandHome } from "../domain/Paths.ts"
import { readWakeupSettings, SETTINGS_FILE, UNREAD_SETTINGS, type WakeupSettings } from "../domain/Settings.ts"
import { readPiSettings } from "../domain/setup/PiSettings.ts"
import { Environment } from "../services/Environment.ts"
import { Files, type JsonObject } from "../services/Files.ts"
import { PiHost } from "../services/PiHost.ts"
import { Settings } from "../services/Settings.ts"

/** An editor or a checkout leaves a file missing for less than this. */
const SAVING_MS = 250

/** Whether each glob is to be included. */
type Choices<A> = ReadonlyMap<A, boolean>

const withChoices = <A>(globs: ReadonlyArray<A>, choices: Choices<A>): Array<A> =>
  [...new Set([...globs, ...choices.keys()])].filter((glob) => choices.get(glob) !== false)

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { dirname, join, resolve } = yield* Path.Path
  const { agentDir, home } = yield* Environment
  const files = yield* Files
  const host = yield* PiHost
  const globalPath = join(agentDir, SETTINGS_FILE)
  const projectPath = (root: string): string => join(root, ".pi", SETTINGS_FILE)

  const lastGoodJson = new Map<string, JsonObject>()
  /** A file that is invalid, or that is empty or missing for a moment while it is saved, reads as it last did. */
  const read = Effect.fnUntraced(function* (path: string) {
    const result = yield* Effect.result(files.readJson(path))
    if (Result.isFailure(result)) return { json: lastGoodJson.get(path), unread: [result.failure.message] }
    const json = result.success ?? lastGoodJson.get(path) ?? {}
    lastGoodJson.set(path, json)
    return { json, unread: [] }
  })

  let last: { readonly source?: string; readonly settings: WakeupSettings } = { settings: UNREAD_SETTINGS }
  const wakeup = Effect.map(read(globalPath), ({ json, unread }) => {
    const source = json && JSON.stringify([json.wakeup, Object.keys(json)])
    if (json && source !== last.source) last = { source, settings: readWakeupSettings(json, last.settings) }
    const problems = unread.map((cause) => `${cause}.${json ? " The settings stay as they were." : ""}`)
    return { ...last.settings, problems: [...problems, ...last.settings.problems] }
  })

  const piIn = Effect.fnUntraced(function* (folder: string) {
    const global = readPiSettings((yield* read(globalPath)).json)
    const own = folder === home ? {} : readPiSettings((yield* read(projectPath(folder))).json)
    return Object.keys(own).length > 0 && (yield* host.trusts(folder)) ? { ...global, ...own } : global
  })

  /** Where this fails, the read that follows names the cause. */
  const isThere = (path: string): Effect.Effect<boolean> => Effect.orElseSucceed(fs.exists(path), () => true)

  /** The settings of markers go with their file, once it has been gone for longer than a save takes. Limits stay. */
  const forgetIfDeleted = Effect.fnUntraced(function* (path: string) {
    const { llmiterate, ...others } = lastGoodJson.get(path) ?? {}
    if (llmiterate === undefined || (yield* isThere(path))) return
    yield* Effect.sleep(SAVING_MS)
    if (!(yield* isThere(path))) lastGoodJson.set(path, others)
  })

  const lastGoodMarkers = new Map<string, Partial<MarkerSettings>>()
  const markerSection = Effect.fnUntraced(function* (path: string) {
    yield* forgetIfDeleted(path)
    const { json, unread } = yield* read(path)
    const section = readMarkerSection(json?.llmiterate, lastGoodMarkers.get(path))
    lastGoodMarkers.set(path, section.values)
    return { section, unread, isPresent: json?.llmiterate !== undefined }
  })

  /** By project, the globs that the user has added (`true`) or removed in this Pi. */
  const chosen = new Map<string, Choices<string>>()
  /** A choice counts only while the project's file, whose globs are `written`, agrees with it. */
  const choicesIn = (root: string, written: ReadonlyArray<string> | undefined): Choices<string> =>
    new Map([...(chosen.get(root) ?? [])].filter(([glob, isIncluded]) => written?.includes(glob) === isIncluded))

  const markers = Effect.fnUntraced(function* (root: string) {
    const global = yield* markerSection(globalPath)
    const own = yield* markerSection(projectPath(root))
    const isDistrusted = own.isPresent && !(yield* host.trusts(root))
    const { settings, problems } = markerConfig(global.section, isDistrusted ? undefined : own.section)
    const include = withChoices(settings.include, choicesIn(root, own.section.values.include))
    // A relative path starts at the agent folder. Left relative, it would name a file that the project supplies.
    const extensions = settings.extensions.map((path) =>
      path.startsWith("builtin:") ? path : resolve(agentDir, expandHome(path, home)),
    )
    const whyEmpty = isDistrusted
      ? "Pi does not trust this project, so its .pi/settings.json does not count."
      : (global.unread[0] ?? "Nothing is watched until there is a glob: try /llmiterate watch src/**")
    // `watch` works at once in a project that is not trusted yet, and the user would expect the same of other keys.
    const unused =
      isDistrusted && include.length > 0 ? Object.keys(own.section.values).filter((key) => key !== "include") : []
    const distrust = `Pi does not trust this project, so llmiterate.${unused.join(", ")} in .pi/settings.json is not used. Restart Pi, and trust it.`
    return {
      settings: { ...settings, include, extensions },
      problems: [...own.unread, ...problems, ...(unused.length > 0 ? [distrust] : [])],
      isUnread: global.unread.length + own.unread.length > 0,
      off: !settings.enabled ? "The setting llmiterate.enabled is false." : include.length === 0 ? whyEmpty : undefined,
    }
  })

  const setGlobs = Effect.fnUntraced(function* (root: string, globs: ReadonlyArray<string>, isIncluded: boolean) {
    const choices = new Map(globs.map((glob) => [glob, isIncluded]))
    const path = projectPath(root)
    const json = (yield* files.readJson(path)) ?? {}
    const section = Predicate.isObject(json.llmiterate) ? json.llmiterate : {}
    // A project's `include` replaces the global one, so a new list starts from what is in force.
    const include = withChoices<unknown>([section.include ?? (yield* markers(root)).settings.include].flat(), choices)
    const text = JSON.stringify({ ...json, llmiterate: { ...section, include } }, undefined, 2)
    yield* fs.makeDirectory(dirname(path), { recursive: true })
    yield* files.writeAtomically(yield* files.writeTarget(path), Buffer.from(`${text}\n`))
    chosen.set(root, new Map([...(chosen.get(root) ?? []), ...choices]))
  })

  return Settings.of({ wakeup, piIn, markers, setGlobs })
})

export const SettingsLive = Layer.effect(Settings, make)
