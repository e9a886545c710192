// A worker is a child Pi in RPC mode. This starts one, checks it, and turns what it says into a turn's events.
import * as NodeChildProcessSpawner from "@effect/platform-node/NodeChildProcessSpawner"
import type * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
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
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { isModel } from "../domain/runs/Lane.ts"
import type { TurnEvent } from "../domain/runs/Outcome.ts"
import { type ProviderReply, responseEvent } from "../domain/runs/ProviderError.ts"
import { brief } from "../domain/Text.ts"
import { Environment } from "../services/Environment.ts"
import { PiHost, type Turn } from "../services/PiHost.ts"
import { type FileGuard, type StartedWorker, Worker, WorkerError, type WorkerStart } from "../services/Worker.ts"
import { CurrentSession, PiModules } from "./CurrentSession.ts"
import { Launch } from "./Launch.ts"
import { type FileQuestion, GUARD, type GuardReply } from "./protocol.ts"
import { trackTools } from "./toolEvents.ts"

const START_MS = 60_000
/** How long a worker that is still starting has to end by itself. */
const LEAVE_MS = 5000
const STDERR_CHARS = 600

const optional = Schema.optional
const text = optional(Schema.String)
const amount = optional(Schema.Finite)
const amounts = { input: amount, output: amount, cacheRead: amount, cacheWrite: amount }
const Tokens = Schema.Struct({
  ...amounts,
  totalTokens: amount,
  cost: optional(Schema.Struct({ ...amounts, total: amount })),
})
const HasUsage = Schema.Struct({ usage: Tokens })

const typed = <const Type extends string, Fields extends Schema.Struct.Fields>(type: Type, fields: Fields) =>
  Schema.Struct({ type: Schema.Literal(type), ...fields })

const id = Schema.Int
const Question = Schema.Union([
  typed("loaded", { id }),
  typed("failed", {
    id,
    status: amount,
    headers: optional(Schema.Record(Schema.String, Schema.String)),
    streamError: text,
  }),
  typed("request", { id }),
  typed("read", { id, path: Schema.String }),
  typed("hidden", { id, paths: Schema.Array(Schema.String) }),
  typed("write", { id, path: Schema.String, text: Schema.String, base: text }),
])
const AssistantMessage = Schema.Struct({
  role: Schema.Literal("assistant"),
  content: Schema.Array(Schema.Struct({ type: Schema.String, text })),
  stopReason: Schema.String,
  errorMessage: text,
  usage: Tokens,
})
const model = Schema.Struct({ provider: Schema.String, id: Schema.String })

/** The few records of Pi's RPC protocol that concern us. */
const RpcRecord = Schema.Union([
  typed("response", {
    id: Schema.Literals(["state", "prompt"]),
    error: text,
    data: optional(Schema.Struct({ model: optional(model), disposition: text })),
  }),
  typed("message_end", { message: Schema.Union([AssistantMessage, HasUsage]) }),
  typed("tool_execution_start", { toolCallId: Schema.String, toolName: Schema.String, args: Schema.Unknown }),
  typed("tool_execution_end", { toolCallId: Schema.String, isError: Schema.Boolean, result: Schema.Unknown }),
  typed("compaction_end", { result: HasUsage }),
  typed("entry_appended", { entry: HasUsage }),
  typed("extension_ui_request", { statusKey: Schema.Literal(GUARD), statusText: Schema.fromJsonString(Question) }),
  typed("extension_ui_request", {
    id: Schema.String,
    method: Schema.Literals(["select", "confirm", "input", "editor"]),
  }),
  typed("agent_settled", { aborted: Schema.Boolean }),
])
type RpcRecord = typeof RpcRecord.Type
const decodeRpc = Schema.decodeOption(Schema.fromJsonString(RpcRecord))

const askGuard = (guard: FileGuard, question: FileQuestion): Effect.Effect<GuardReply> =>
  Effect.match(
    question.type === "read"
      ? Effect.map(guard.read(question.path), (real) => [real])
      : question.type === "hidden"
        ? guard.hidden(question.paths)
        : Effect.as(guard.write(question.path, question.text, question.base), []),
    { onSuccess: (paths) => ({ paths }), onFailure: ({ message }) => ({ refused: message }) },
  )

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const spawner = yield* ChildProcessSpawner
  const { agentDir } = yield* Environment
  const host = yield* PiHost
  const launch = yield* Launch
  const { ai } = yield* PiModules
  const { current } = yield* CurrentSession

  /** The child ends with the scope, and by itself when this process dies, since its input then closes. */
  const spawn = Effect.fnUntraced(function* (cwd: string, args: ReadonlyArray<string>) {
    const input = yield* Queue.unbounded<string, Cause.Done>()
    const records = yield* Queue.unbounded<RpcRecord, WorkerError>()
    const write = (command: object): Effect.Effect<void> =>
      Effect.asVoid(Queue.offer(input, `${JSON.stringify(command)}\n`))
    const child = yield* spawner.spawn(
      ChildProcess.make(process.execPath, args, {
        cwd,
        env: { PI_CODING_AGENT_DIR: agentDir },
        extendEnv: true,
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
      return "method" in record
        ? write({ type: "extension_ui_response", id: record.id, cancelled: true })
        : Queue.offer(records, record)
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
    return { write, read: Queue.take(records) }
  })
  type Child = Effect.Success<ReturnType<typeof spawn>>

  const turnIn = ({ write, read }: Child, guard: FileGuard | undefined): Turn => {
    const reply = (questionId: number, answer: GuardReply): Effect.Effect<void> =>
      write({ type: "prompt", message: `/${GUARD} ${JSON.stringify({ id: questionId, ...answer })}` })
    const toolEvents = trackTools(() => current()?.pi)
    let requestId = 0
    let lastReply: ProviderReply = {}

    const next = Effect.gen(function* (): Effect.gen.Return<TurnEvent, WorkerError> {
      while (true) {
        const record = yield* read
        if ("message" in record)
          return "role" in record.message
            ? responseEvent(record.message, lastReply, ai, yield* Clock.currentTimeMillis)
            : { _tag: "Usage", ...record.message }
        const tool = "toolCallId" in record ? toolEvents(record) : undefined
        if (tool) return tool
        if (record.type === "compaction_end") return { _tag: "Usage", ...record.result }
        if ("entry" in record) return { _tag: "Usage", ...record.entry }
        if ("aborted" in record)
          return record.aborted
            ? yield* new WorkerError({ fault: "Exited", cause: "its turn was aborted" })
            : { _tag: "Settled" }
        if (record.type === "response" && (record.error !== undefined || record.data?.disposition === "handled")) {
          return yield* new WorkerError({ fault: "Rejected", cause: record.error ?? "an extension handled it instead" })
        }
        if (!("statusText" in record)) continue
        const question = record.statusText
        if (question.type === "request") return ((requestId = question.id), { _tag: "Request" })
        if (question.type === "failed") lastReply = question
        else if (guard && question.type !== "loaded") yield* reply(question.id, yield* askGuard(guard, question))
      }
    })

    return {
      next: Effect.catchTag(next, "WorkerError", ({ message }) =>
        Effect.succeed<TurnEvent>({ _tag: "CutOff", outcome: { _tag: "Failed", reason: message } }),
      ),
      allow: (isAllowed) => reply(requestId, isAllowed ? { paths: [] } : { refused: "A limit has been reached." }),
      abort: write({ type: "abort" }),
    }
  }

  const removeIfEmpty = Effect.fnUntraced(
    function* (folder: string) {
      if ((yield* fs.readDirectory(folder)).length === 0) yield* fs.remove(folder, { recursive: true })
    },
    Effect.ignore({ log: "Debug" }),
  )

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
      const child = yield* spawn(lane.project, [...(yield* launch.workerArgs(lane, wanted)), ...session])
      yield* child.write({ type: "get_state", id: "state" })

      // The guard speaks as the session starts, which is before Pi answers any command.
      let hasGuard = false
      let record = yield* child.read
      for (; record.type !== "response"; record = yield* child.read)
        hasGuard ||= "statusText" in record && record.statusText.type === "loaded"
      if (!hasGuard) return yield* new WorkerError({ fault: "NoGuard" })
      // `--model` matches loosely, so the worker may have another than the one that was asked for.
      const found = record.data?.model ? `${record.data.model.provider}/${record.data.model.id}` : "none"
      if (!isModel(wanted, found))
        return yield* new WorkerError({ fault: "WrongModel", cause: `${wanted}; it found ${found}` })
      return {
        model: found,
        send: (message, guard) =>
          Effect.as(child.write({ type: "prompt", id: "prompt", message }), turnIn(child, guard)),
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
