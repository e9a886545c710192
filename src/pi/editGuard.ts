// Checks the model's `edit` and `write` calls: they may not get round the tool or a limit, or pass as the user's saves.
import type {
  ExtensionAPI,
  ExtensionContext,
  ToolCallEvent,
  ToolCallEventResult,
} from "@earendil-works/pi-coding-agent"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import { PLAN_FILE } from "../domain/plan/Plan.ts"
import { bookedRecords, HISTORY_FILE } from "../domain/runs/HistoryRecord.ts"
import { SETTINGS_FILE } from "../domain/Settings.ts"
import { brief, explain } from "../domain/Text.ts"
import { entriesChanged, gainsPrivilege } from "../domain/wakeups/Privileges.ts"
import { orMissing, parseJson } from "../layers/Files.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { History } from "../services/History.ts"
import { Markers } from "../services/Markers.ts"
import { Runner } from "../services/Runner.ts"
import { Ui } from "../services/Ui.ts"
import { PiModules } from "./CurrentSession.ts"
import { workerKind } from "./protocol.ts"

const OUR_FILES = [PLAN_FILE, SETTINGS_FILE, HISTORY_FILE]

export const makeEditGuard = Effect.gen(function* () {
  const { agent } = yield* PiModules
  const { agentDir, zone } = yield* Environment
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const files = yield* Files
  const history = yield* History
  const { toolWrites } = yield* Markers
  const runner = yield* Runner
  const ui = yield* Ui
  const run = Effect.runPromiseWith(yield* Effect.context())
  /** The calls on our files that were let through and have not ended. Two that are each harmless may not be together. */
  const underWay = new Set<string>()

  /** Finds out which file a call would write, and what, by running Pi's own tool on a text and not on the disk. */
  const dryRun = Effect.fnUntraced(function* (event: ToolCallEvent, cwd: string, before: string) {
    let seen: { readonly path?: string; readonly after?: string } = {}
    const operations = {
      access: async (path: string) => void (seen = { path }),
      mkdir: async () => {},
      readFile: async () => Buffer.from(before),
      writeFile: async (path: string, after: string) => void (seen = { path, after }),
    }
    const failure = yield* Effect.tryPromise(async () => {
      if (agent.isToolCallEventType("edit", event))
        await agent.createEditTool(cwd, { operations }).execute(event.toolCallId, event.input)
      if (agent.isToolCallEventType("write", event))
        await agent.createWriteTool(cwd, { operations }).execute(event.toolCallId, event.input)
    }).pipe(Effect.match({ onSuccess: () => undefined, onFailure: ({ cause }) => String(cause) }))
    return { ...seen, before, failure }
  })
  type DryRun = Effect.Effect<Effect.Success<ReturnType<typeof dryRun>>, PlatformError>

  /** The same for every spelling of a path, whether or not the file exists. */
  const canonical = (path: string): Effect.Effect<string> =>
    Effect.flatMap(files.writeTarget(path), files.realPathToBe).pipe(
      // A path that cannot be resolved cannot be written either.
      Effect.match({ onSuccess: (real) => real.toLowerCase(), onFailure: () => path }),
    )

  const checkPlan = Effect.fnUntraced(function* (before: string, after: string) {
    const moment = { nowMs: yield* Clock.currentTimeMillis, zone }
    if (gainsPrivilege(before, after, moment)) {
      return `Adding or changing "if" or "background" in the plan is not allowed. Use the wakeup tool, which has both options.`
    }
    // A repeat that a run writes into the plan counts against `maxUnattendedRuns`, like one that it books with the tool.
    if (workerKind() || (yield* runner.hasChat))
      yield* history.append(bookedRecords(entriesChanged(before, after, moment), moment.nowMs))
    return undefined
  })

  const checkSettings = Effect.fnUntraced(function* (before: string, after: string) {
    const section = (text: string): Effect.Effect<string> =>
      Effect.match(parseJson(SETTINGS_FILE, text), {
        onSuccess: (json) => JSON.stringify(json?.wakeup) ?? "the defaults",
        onFailure: () => "broken",
      })
    const [was, wanted] = [yield* section(before), yield* section(after)]
    const change = `From: ${brief(was, 300)}\nTo: ${brief(wanted, 300)}`
    if (was === wanted || (yield* ui.confirm("Let the agent change the wake-up settings?", change))) return undefined
    return `The "wakeup" settings hold the user's limits, and the user has not allowed this change.`
  })

  /** Why a call must be blocked, if it must. */
  const objection = Effect.fnUntraced(
    function* (callId: string, path: string, result: DryRun) {
      const target = yield* canonical(path)
      const [name] = yield* Effect.filter(OUR_FILES, (file) =>
        Effect.map(canonical(join(agentDir, file)), (ours) => ours === target),
      )
      if (name === undefined) return undefined
      if (name === HISTORY_FILE) return "Only pi-rouse writes the history of wake-ups."
      if (underWay.size > 0) return `Change ${name} with one call at a time.`
      const { before, after, failure } = yield* result
      // A call that fails on the file as it is could succeed, unchecked, on the file as it is a moment later.
      if (after === undefined) return failure
      const reason = yield* name === PLAN_FILE ? checkPlan(before, after) : checkSettings(before, after)
      if (reason === undefined) underWay.add(callId)
      return reason
    },
    Effect.catch((error) => Effect.succeed(explain(error))),
  )

  return Effect.fn("editGuard")(function* (
    event: ToolCallEvent,
    pi: ExtensionAPI,
    { cwd }: ExtensionContext,
  ): Effect.fn.Return<ToolCallEventResult | undefined> {
    const { path, after: written } = yield* dryRun(event, cwd, "")
    if (path === undefined) return undefined
    const result = Effect.flatMap(orMissing(fs.readFileString(path)), (before = "") => dryRun(event, cwd, before))
    const reason = yield* objection(event.toolCallId, path, result)
    if (reason !== undefined) return { block: true, reason }

    // Markers are told before the write, since Pi may die just after it, and again after, since a watcher may have started.
    const edits = agent.isToolCallEventType("edit", event) ? event.input.edits : []
    const rough = { before: "", after: written ?? edits.map(({ newText }) => newText).join("\n") }
    const exact = Effect.map(result, ({ before, after }) => (after === undefined ? rough : { before, after }))
    yield* toolWrites(
      path,
      Effect.orElseSucceed(exact, () => rough),
    )
    const unsubscribe = pi.on("tool_execution_end", async ({ toolCallId, isError }) => {
      if (toolCallId !== event.toolCallId) return
      unsubscribe()
      underWay.delete(toolCallId)
      if (!isError) await run(toolWrites(path, Effect.succeed(rough)))
    })
    return undefined
  })
})
