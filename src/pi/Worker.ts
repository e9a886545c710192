// A worker is a child Pi in RPC mode. This starts one, and makes sure that it has our guard and the right model.
import * as NodeChildProcessSpawner from "@effect/platform-node/NodeChildProcessSpawner"
import type * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as ChildProcess from "effect/process/ChildProcess"
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { COPY_VARIABLE, variablesForCopy } from "../domain/copies/Isolation.ts"
import { isModel } from "../domain/runs/Lane.ts"
import { brief } from "../domain/Text.ts"
import { bestEffort } from "../layers/internal/bestEffort.ts"
import { Environment } from "../services/Environment.ts"
import { PiHost } from "../services/PiHost.ts"
import { type StartedWorker, Worker, WorkerError, type WorkerStart } from "../services/Worker.ts"
import { CurrentSession, PiModules } from "./CurrentSession.ts"
import { Launch } from "./Launch.ts"
import { decodeRpc, type RpcRecord } from "./workerRecords.ts"
import { type Child, turnIn } from "./workerTurn.ts"

const START_MS = 60_000
/** How long a worker that is still starting has to end by itself. */
const LEAVE_MS = 5000
const STDERR_CHARS = 600

const isGuardLoaded = (record: RpcRecord): boolean =>
  record.type === "extension_ui_request" && record.method === "setStatus" && record.statusText.type === "loaded"

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const spawner = yield* ChildProcessSpawner
  const { agentDir, home } = yield* Environment
  const host = yield* PiHost
  const launch = yield* Launch
  const { ai } = yield* PiModules
  const { current } = yield* CurrentSession

  /** The child ends with the scope, and by itself when this process dies, since its input then closes. */
  const spawn = Effect.fnUntraced(function* ({ project, inCopy }: WorkerStart, args: ReadonlyArray<string>) {
    const delimiter = paths.sep === "\\" ? ";" : ":"
    const variables = inCopy ? variablesForCopy(process.env, inCopy.checkout, home, delimiter) : process.env
    const input = yield* Queue.unbounded<string, Cause.Done>()
    const records = yield* Queue.unbounded<RpcRecord, WorkerError>()
    const write = (command: object): Effect.Effect<void> =>
      Effect.asVoid(Queue.offer(input, `${JSON.stringify(command)}\n`))
    const child = yield* spawner.spawn(
      ChildProcess.make(process.execPath, args, {
        cwd: inCopy?.cwd ?? project,
        env: { ...variables, [COPY_VARIABLE]: inCopy?.root, PI_CODING_AGENT_DIR: agentDir },
        stdin: Stream.encodeText(Stream.fromQueue(input)),
        forceKillAfter: "2 seconds",
      }),
    )
    const stderr = yield* Stream.decodeText(child.stderr).pipe(
      Stream.runFold(
        () => "",
        (tail, chunk) => (tail + chunk).slice(-STDERR_CHARS),
      ),
      Effect.forkScoped,
    )
    const exited = Effect.gen(function* () {
      const status = yield* child.exitStatus
      const how = status._tag === "Exited" ? `it exited with code ${status.code}` : `it was killed by ${status.signal}`
      return yield* Effect.fail(`${how}. ${brief(yield* Fiber.join(stderr), STDERR_CHARS)}`.trim())
    })
    let isStarting = true
    const receive = (record: RpcRecord): Effect.Effect<unknown> => {
      if (record.type === "response") isStarting = false
      // Nobody is there to answer another extension's dialog.
      if (record.type === "extension_ui_request" && record.method !== "setStatus")
        return write({ type: "extension_ui_response", id: record.id, cancelled: true })
      return Queue.offer(records, record)
    }
    yield* Stream.splitLines(Stream.decodeText(child.stdout)).pipe(
      Stream.runForEach((line) => Effect.forEach(Option.toArray(decodeRpc(line)), receive)),
      Effect.andThen(exited),
      Effect.catch((cause) => Queue.fail(records, new WorkerError({ fault: "Exited", cause }))),
      Effect.forkScoped,
    )
    // A signal in Pi's start can leave one of its locks behind, and every Pi that starts next then waits for 30 s.
    const letLeave = Effect.andThen(Queue.end(input), Effect.timeoutOption(Effect.exit(child.exitStatus), LEAVE_MS))
    yield* Effect.addFinalizer(() => (isStarting ? letLeave : Effect.void))
    return { write, read: Queue.take(records) } satisfies Child
  })

  const removeIfEmpty = Effect.fnUntraced(function* (folder: string) {
    if ((yield* fs.readDirectory(folder)).length === 0) yield* fs.remove(folder, { recursive: true })
  }, bestEffort)

  const start = Effect.fn("Worker.start")(
    function* (lane: WorkerStart): Effect.fn.Return<StartedWorker, WorkerError | PlatformError, Scope.Scope> {
      const { conversation } = lane
      const wanted = lane.model ?? (yield* host.model)
      if (wanted === undefined) return yield* new WorkerError({ fault: "NoModel" })
      const folder = paths.dirname(conversation)
      yield* fs.makeDirectory(folder, { recursive: true, mode: 0o700 })
      // A worker that was started for work which never came leaves nothing behind.
      yield* Effect.addFinalizer(() => removeIfEmpty(folder))
      const session = ["--session", conversation, "--session-dir", folder]
      // Pi's trust goes by path, so a copy is given that of its project.
      const isTrusted = yield* lane.inCopy ? host.trusts(lane.project) : launch.trustInThisPi(lane.project)
      const child = yield* spawn(lane, [...(yield* launch.workerArgs(lane, wanted, isTrusted)), ...session])
      yield* child.write({ type: "get_state", id: "state" })

      // The guard speaks as the session starts, which is before Pi answers any command.
      let hasGuard = false
      let record = yield* child.read
      while (record.type !== "response") {
        hasGuard ||= isGuardLoaded(record)
        record = yield* child.read
      }
      if (!hasGuard) return yield* new WorkerError({ fault: "NoGuard" })
      // `--model` matches loosely, so the worker may have another than the one that was asked for.
      const found = record.data?.model ? `${record.data.model.provider}/${record.data.model.id}` : "none"
      if (!isModel(wanted, found))
        return yield* new WorkerError({ fault: "WrongModel", cause: `${wanted}; it found ${found}` })
      return {
        model: found,
        send: (message, guards) =>
          Effect.as(
            child.write({ type: "prompt", id: "prompt", message }),
            turnIn(child, guards, ai, () => current()?.pi),
          ),
      }
    },
    Effect.catchTag("PlatformError", (cause) => new WorkerError({ fault: "CannotStart", cause })),
    Effect.timeoutOrElse({
      duration: START_MS,
      orElse: () => new WorkerError({ fault: "CannotStart", cause: "it gave no sign of life for a minute" }),
    }),
  )

  return Worker.of({ start })
})

export const WorkerLive = Layer.effect(Worker, make).pipe(Layer.provide(NodeChildProcessSpawner.layer))
