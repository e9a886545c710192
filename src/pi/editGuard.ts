// Checks the model's calls that write: they may not get round the tool or a limit, or pass as the user's saves.
import type {
  ExtensionAPI,
  ExtensionContext,
  ToolCallEvent,
  ToolCallEventResult,
} from "@earendil-works/pi-coding-agent"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as FileSystem from "effect/FileSystem"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Predicate from "effect/Predicate"
import { HISTORY_FILE } from "../domain/history/HistoryRecord.ts"
import { bookedRecords } from "../domain/history/Tallies.ts"
import { PLAN_FILE } from "../domain/plan/Plan.ts"
import { SETTINGS_FILE } from "../domain/Settings.ts"
import { explain } from "../domain/Text.ts"
import { EDIT_REFUSAL, entriesChanged, gainsPrivilege } from "../domain/wakeups/requests/Privileges.ts"
import { invocationIn, isSkill } from "../domain/wakeups/Templates.ts"
import { orMissing, parseJson } from "../layers/Files.ts"
import { Environment } from "../services/Environment.ts"
import { Files, type JsonObject } from "../services/Files.ts"
import { History } from "../services/History.ts"
import { Markers } from "../services/Markers.ts"
import { Runner } from "../services/Runner.ts"
import { Ui } from "../services/Ui.ts"
import { PiModules } from "./CurrentSession.ts"
import { callOf, PATH_KEYS, workerKind } from "./protocol.ts"

const OUR_FILES = [PLAN_FILE, SETTINGS_FILE, HISTORY_FILE]
const PROJECT_SETTINGS = /[/\\]\.pi[/\\]settings\.json$/i

const SECTIONS = {
  wakeup: { name: "wake-up", purpose: "hold the user's limits" },
  llmiterate: { name: "marker", purpose: "decide what runs when a file is saved" },
}
type Section = keyof typeof SECTIONS

/** Another extension may have replaced the tool, so its arguments can be anything. */
interface Call {
  readonly toolName: string
  readonly toolCallId: string
  readonly input: Readonly<Record<string, unknown>>
}

/** The part of a section that `other` does not share. It is never cut, since the user is asked to agree to it. */
const differing = (section: unknown, other: unknown): string => {
  if (!Predicate.isObject(section)) return JSON.stringify(section)
  const own = Object.entries(section).filter(
    ([key, value]) => !(Predicate.isObject(other) && Equal.equals(other[key], value)),
  )
  return own.length > 0 ? JSON.stringify(Object.fromEntries(own)) : "the defaults"
}

/** Every text in a call's arguments that may be written. */
const textsIn = (value: unknown): Array<string> =>
  Predicate.isString(value)
    ? [value]
    : Object.entries(Predicate.isObjectOrArray(value) ? value : {}).flatMap(([key, inner]) =>
        /^old/i.test(key) ? [] : textsIn(inner),
      )

export const makeEditGuard = Effect.gen(function* () {
  const { agent } = yield* PiModules
  const { agentDir, home, zone } = yield* Environment
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const files = yield* Files
  const history = yield* History
  const { toolRuns, toolWrites } = yield* Markers
  const runner = yield* Runner
  const ui = yield* Ui
  const run = Effect.runPromiseWith(yield* Effect.context())
  /** The calls on our files that were let through and have not ended. Two that are each harmless may not be together. */
  const underWay = new Set<string>()

  /** Finds out which file a call would write, and what, by running Pi's own tool on a text and not on the disk. */
  const dryRun = Effect.fnUntraced(function* ({ toolName, toolCallId, input }: Call, cwd: string, before: string) {
    let target: { readonly path?: string; readonly after?: string } = {}
    const operations = {
      // Where a path is missing, Pi tries other spellings of it.
      access: async (path: string) => {
        target = { path: target.path ?? path }
        if (!(await run(fs.exists(path)))) throw Object.assign(new Error(`${path} does not exist`), { code: "ENOENT" })
        target = { path }
      },
      mkdir: async () => {},
      readFile: async () => Buffer.from(before),
      writeFile: async (path: string, after: string) => {
        target = { path, after }
      },
    }
    const failure = yield* Effect.tryPromise(async () => {
      if (toolName === "write") {
        const { path, content } = input
        if (!Predicate.isString(path) || !Predicate.isString(content)) throw new Error("it has no path and content")
        await agent.createWriteTool(cwd, { operations }).execute(toolCallId, { path, content })
        return
      }
      // Another extension's tool may take an older form of Pi's arguments, which this brings up to date.
      const edit = agent.createEditTool(cwd, { operations })
      const args = edit.prepareArguments?.(structuredClone(input))
      if (args) await edit.execute(toolCallId, args)
    }).pipe(Effect.match({ onSuccess: () => undefined, onFailure: ({ cause }) => String(cause) }))
    return { ...target, before, failure }
  })
  type DryRun = Effect.Effect<Effect.Success<ReturnType<typeof dryRun>>, PlatformError>

  /** The same for every spelling of a path, whether or not the file exists. */
  const canonical = (path: string): Effect.Effect<string> =>
    Effect.flatMap(files.writeTarget(path), files.realPathToBe).pipe(
      // A path that cannot be resolved cannot be written either.
      Effect.match({ onSuccess: (real) => real.toLowerCase(), onFailure: () => path }),
    )

  const judgePlan = Effect.fnUntraced(function* (before: string, after: string) {
    const moment = { nowMs: yield* Clock.currentTimeMillis, zone }
    if (gainsPrivilege(before, after, moment)) return EDIT_REFUSAL
    const changed = entriesChanged(before, after, moment)
    const invocations = changed.flatMap(({ action }) => invocationIn(action) ?? [])
    if (invocations.some(isSkill)) return "An entry that calls for a skill must be scheduled with the wakeup tool."
    // A repeat that a run writes into the plan counts against `maxUnattendedRuns`, like one that it books with the tool.
    if (workerKind() || (yield* runner.hasChat)) yield* history.append(bookedRecords(changed, moment.nowMs))
    return undefined
  })

  /** Asks the user about each of these sections that would change, and shows the keys that would. */
  const judgeSettings = Effect.fnUntraced(function* (sections: ReadonlyArray<Section>, before: string, after: string) {
    const parse = (text: string): Effect.Effect<Option.Option<JsonObject | undefined>> =>
      Effect.option(parseJson(SETTINGS_FILE, text))
    const versions = [yield* parse(before), yield* parse(after)]
    for (const section of sections) {
      const [was, wanted] = versions.map(
        Option.match({ onSome: (json) => json?.[section] ?? {}, onNone: () => "broken" }),
      )
      if (Equal.equals(was, wanted)) continue
      const change = `From: ${differing(was, wanted)}\nTo: ${differing(wanted, was)}`
      if (!(yield* ui.confirm(`Let the agent change the ${SECTIONS[section].name} settings?`, change)))
        return `The "${section}" settings ${SECTIONS[section].purpose}, and the user has not allowed this change.`
    }
    return undefined
  })

  /** Whether this is the settings file of any project, by its own name or by a link from this Pi's project. */
  const isProjectSettings = Effect.fnUntraced(function* (path: string, target: string, cwd: string) {
    if ([path, target].some((one) => PROJECT_SETTINGS.test(one))) return true
    const { project = cwd } = (yield* files.locate(cwd, home)) ?? {}
    return (yield* canonical(join(project, ".pi", SETTINGS_FILE))) === target
  })

  /** Why a call must be blocked, if it must. */
  const objection = Effect.fnUntraced(
    function* (callId: string, path: string, cwd: string, result: DryRun) {
      const target = yield* canonical(path)
      const [global] = yield* Effect.filter(OUR_FILES, (file) =>
        Effect.map(canonical(join(agentDir, file)), (ours) => ours === target),
      )
      const name = global ?? ((yield* isProjectSettings(path, target, cwd)) ? SETTINGS_FILE : undefined)
      if (name === undefined) return undefined
      if (name === HISTORY_FILE) return "Only pi-rouse writes the history of wake-ups."
      if (underWay.size > 0) return `Change ${name} with one call at a time.`
      const { before, after, failure } = yield* result
      // A call that fails on the file as it is could succeed, unchecked, on the file as it is a moment later.
      if (after === undefined) return `pi-rouse cannot tell what this call would make of ${name}. ${failure}`
      const reason = yield* name === PLAN_FILE
        ? judgePlan(before, after)
        : judgeSettings(global ? ["wakeup", "llmiterate"] : ["llmiterate"], before, after)
      if (reason === undefined) underWay.add(callId)
      return reason
    },
    Effect.catch((error) => Effect.succeed(explain(error))),
  )

  const onEnd = (pi: ExtensionAPI, callId: string, then: (isError: boolean) => Effect.Effect<void>): void => {
    const unsubscribe = pi.on("tool_execution_end", async ({ toolCallId, isError }) => {
      if (toolCallId !== callId) return
      unsubscribe()
      await run(then(isError))
    })
  }

  const guardWrite = Effect.fnUntraced(function* (call: Call, pi: ExtensionAPI, cwd: string) {
    const named = PATH_KEYS.map((key) => call.input[key]).find(Predicate.isString)
    // Pi's tool may reject the arguments before it names the file, which a plain write of that path then does.
    const plainWrite = { ...call, toolName: "write", input: { path: named, content: "" } }
    const path = (yield* dryRun(call, cwd, "")).path ?? (yield* dryRun(plainWrite, cwd, "")).path
    if (path === undefined) return undefined
    const result = Effect.flatMap(orMissing(fs.readFileString(path)), (before = "") => dryRun(call, cwd, before))
    const reason = yield* objection(call.toolCallId, path, cwd, result)
    if (reason !== undefined) return reason

    // Markers are told before the write, since Pi may die just after it, and again after, since a watcher may have started.
    const rough = {
      before: "",
      after: textsIn(call.input)
        .filter((text) => text !== named)
        .join("\n"),
    }
    const exact = Effect.map(result, ({ before, after }) => (after === undefined ? rough : { before, after }))
    yield* toolWrites([{ path, rewrite: Effect.orElseSucceed(exact, () => rough) }])
    onEnd(pi, call.toolCallId, (isError) => {
      underWay.delete(call.toolCallId)
      return isError ? Effect.void : toolWrites([{ path, rewrite: Effect.succeed(rough) }])
    })
    return undefined
  })

  return Effect.fn("editGuard")(function* (
    event: ToolCallEvent,
    pi: ExtensionAPI,
    { cwd }: ExtensionContext,
  ): Effect.fn.Return<ToolCallEventResult | undefined> {
    const call: Call = { ...event, input: { ...event.input } }
    if (yield* runner.hasChat) {
      // A turn in the chat is only recorded, and never refused.
      yield* Effect.catch(runner.chatCalls.begin(callOf(event)), Effect.logWarning)
      onEnd(pi, call.toolCallId, () => runner.chatCalls.end(call.toolCallId))
    }
    if (call.toolName === "edit" || call.toolName === "write") {
      const reason = yield* guardWrite(call, pi, cwd)
      return reason === undefined ? undefined : { block: true, reason }
    }
    const { end } = yield* toolRuns(textsIn(call.input).join("\n"), cwd)
    onEnd(pi, call.toolCallId, () => end)
    return undefined
  })
})
