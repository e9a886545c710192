// A worker is a child Pi in RPC mode. This makes sure that it has our guard and the right model.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import type * as Scope from "effect/Scope"
import { COPY_VARIABLE, variablesForCopy } from "../domain/copies/Isolation.ts"
import { providerOf } from "../domain/history/Outages.ts"
import { isModel } from "../domain/runs/Lane.ts"
import type { Setup } from "../domain/setup/Setup.ts"
import type { Variables } from "../domain/setup/Variables.ts"
import { bestEffort } from "../layers/internal/bestEffort.ts"
import { timeLimit } from "../layers/internal/timeLimit.ts"
import { Environment } from "../services/Environment.ts"
import { PiHost } from "../services/PiHost.ts"
import { type StartedWorker, Worker, WorkerError, type WorkerStart } from "../services/Worker.ts"
import { CurrentSession, PiModules } from "./CurrentSession.ts"
import { Launch } from "./Launch.ts"
import { RUN_VARIABLE } from "./protocol.ts"
import { makeResourceFinder } from "./resources.ts"
import { makeWorkerSpawner } from "./workerProcess.ts"
import type { RpcRecord } from "./workerRecords.ts"
import { type Child, turnIn } from "./workerTurn.ts"

const isGuardLoaded = (record: RpcRecord): boolean =>
  record.type === "extension_ui_request" && record.method === "setStatus" && record.statusText.type === "loaded"

/** Waits until the worker is ready, and gives its model. */
const greet = Effect.fnUntraced(
  function* (child: Child) {
    yield* child.write({ type: "get_state", id: "state" })
    // The guard speaks as the session starts, which is before Pi answers any command.
    let hasGuard = false
    let record = yield* child.read
    while (record.type !== "response") {
      hasGuard ||= isGuardLoaded(record)
      record = yield* child.read
    }
    if (!hasGuard) return yield* new WorkerError({ fault: "NoGuard" })
    return record.data?.model && `${record.data.model.provider}/${record.data.model.id}`
  },
  timeLimit("1 minute", () => new WorkerError({ fault: "CannotStart", cause: "it gave no sign of life for a minute" })),
)

const commandsOf = Effect.fnUntraced(function* (child: Child) {
  yield* child.write({ type: "get_commands", id: "commands" })
  let record = yield* child.read
  while (record.type !== "response") record = yield* child.read
  return record.data?.commands ?? []
})

const cannotStart = (cause: PlatformError): WorkerError => new WorkerError({ fault: "CannotStart", cause })

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const { agentDir, home } = yield* Environment
  const host = yield* PiHost
  const launch = yield* Launch
  const { ai } = yield* PiModules
  const { current } = yield* CurrentSession
  const spawn = yield* makeWorkerSpawner
  const resourceFinder = yield* makeResourceFinder

  /** Our variables that hold the provider's key, if that is where this Pi has it from and the job would have none. */
  const keyToLend = (model: string, variables: Variables): Variables => {
    const provider = providerOf(model)
    const { source, label = "" } = current()?.ctx.modelRegistry.getProviderAuthStatus(provider) ?? {}
    const ours = source === "environment" ? label.split(", ") : []
    const known = [...ours, ...(ai.findEnvKeys(provider, Record.filter(variables, Predicate.isString)) ?? [])]
    return known.some((name) => variables[name])
      ? {}
      : Object.fromEntries(ours.map((name) => [name, process.env[name]]))
  }

  const variablesFor = (login: Variables | undefined, model: string | undefined): Variables => ({
    ...(login ?? process.env),
    ...(login && model !== undefined && keyToLend(model, login)),
    [RUN_VARIABLE]: undefined,
    PI_CODING_AGENT_DIR: agentDir,
  })

  const removeIfEmpty = Effect.fnUntraced(function* (folder: string) {
    if ((yield* fs.readDirectory(folder)).length === 0) yield* fs.remove(folder, { recursive: true })
  }, bestEffort)

  const start = Effect.fn("Worker.start")(
    function* (lane: WorkerStart): Effect.fn.Return<StartedWorker, WorkerError | PlatformError, Scope.Scope> {
      const { conversation, model: wanted, inCopy, setup } = lane
      const folder = setup?.folder ?? lane.project
      if (wanted === undefined) return yield* new WorkerError({ fault: "NoModel" })
      if (!(yield* launch.isInstalled)) return yield* new WorkerError({ fault: "PiGone" })
      const jobFolder = paths.dirname(conversation)
      yield* fs.makeDirectory(jobFolder, { recursive: true, mode: 0o700 })
      // A worker that was started for work which never came leaves nothing behind.
      yield* Effect.addFinalizer(() => removeIfEmpty(jobFolder))
      // Pi's trust goes by path, so a copy is given that of its project.
      const isTrusted = yield* inCopy ? host.trusts(folder) : launch.trustInThisPi(folder)
      const args = yield* launch.workerArgs(lane, isTrusted)
      const variables = variablesFor(setup?.variables, wanted)
      const delimiter = paths.sep === "\\" ? ";" : ":"
      const child = yield* spawn(
        [...args, "--session", conversation, "--session-dir", jobFolder],
        inCopy?.cwd ?? folder,
        {
          ...(inCopy ? variablesForCopy(variables, inCopy.checkout, home, delimiter) : variables),
          PI_CODING_AGENT_DIR: agentDir,
          [COPY_VARIABLE]: inCopy?.root,
          [RUN_VARIABLE]: lane.runAddress,
        },
      )
      // `--model` matches loosely, so the worker may have another than the one that was asked for.
      const found = (yield* greet(child)) ?? "none"
      if (!isModel(wanted, found))
        return yield* new WorkerError({ fault: "WrongModel", cause: `${wanted}; it found ${found}` })
      return {
        model: found,
        findResource: resourceFinder(commandsOf(child)),
        send: (message, guards) =>
          Effect.as(child.write({ type: "prompt", id: "prompt", message }), turnIn(child, guards, ai)),
      }
    },
    Effect.catchTag("PlatformError", cannotStart),
  )

  const startModel = Effect.fn("Worker.startModel")(
    function* (setup: Setup) {
      const { folder } = setup
      const lane = { _tag: "Worker", project: folder, model: undefined, setup } as const
      const args = yield* launch.workerArgs(lane, yield* launch.trustInThisPi(folder))
      const variables = variablesFor(setup.variables, yield* host.model)
      return yield* greet(yield* spawn([...args, "--no-session", "--no-mcp"], folder, variables))
    },
    Effect.scoped,
    Effect.catchTag("PlatformError", cannotStart),
  )

  return Worker.of({ start, startModel, canStart: launch.isInstalled })
})

export const WorkerLive = Layer.effect(Worker, make)
