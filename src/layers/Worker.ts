// Runs each job in a real Pi process of its own, and follows its one turn to an outcome.
import * as NodeChildProcessSpawner from "@effect/platform-node/NodeChildProcessSpawner"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import type { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import type { Outcome } from "../domain/Outcome.ts"
import { shortenHome } from "../domain/Place.ts"
import { decodeGuardRequest, GUARD_TITLE, type GuardReply, type Reply, type Usage } from "../domain/Rpc.ts"
import { Environment } from "../services/Environment.ts"
import { Lock } from "../services/Lock.ts"
import { PiHost } from "../services/PiHost.ts"
import { type BackgroundJob, type Guard, type MarkerJob, type MarkerSetup, Worker } from "../services/Worker.ts"
import { capture } from "./capture.ts"
import { explain } from "./files.ts"
import { projectState } from "./projectState.ts"
import { type Rpc, spawnPi, WorkerError } from "./rpc.ts"

export const JOB_TIMEOUT_MS = 600_000
export const TIMED_OUT = "The worker did not finish within 10 minutes."

/** Waits until no job runs in the project, and keeps others out until the scope closes. */
export const takeTurn = Effect.fnUntraced(function* (project: string) {
  const lock = yield* Lock
  yield* lock.acquire((yield* projectState(project)).jobLock)
})

const askGuard = Effect.fnUntraced(
  function* (guard: Guard, json: string | undefined) {
    const request = yield* decodeGuardRequest(json)
    if (request.type === "read") return [yield* guard.read(request.path)]
    if (request.type === "hidden") return yield* guard.hidden(request.paths)
    return yield* Effect.as(guard.write(request.path, request.text, request.base), [])
  },
  Effect.match({
    onSuccess: (paths): GuardReply => ({ paths }),
    onFailure: (error): GuardReply => ({ refused: error.message }),
  }),
  Effect.map((reply) => JSON.stringify(reply)),
)

const answerOf = (reply: Reply | undefined, aborted: boolean): Effect.Effect<string, WorkerError> =>
  aborted || reply === undefined || reply.stopReason === "error" || reply.stopReason === "aborted"
    ? Effect.fail(new WorkerError({ message: reply?.errorMessage ?? "The worker stopped without an answer." }))
    : Effect.succeed(reply.content.map((part) => part.text ?? "").join(""))

type Job = BackgroundJob & Partial<MarkerJob>

const converse = Effect.fnUntraced(function* (started: Effect.Effect<Rpc, WorkerError>, job: Job) {
  const host = yield* PiHost
  const { home } = yield* Environment
  const spent: { costUsd: number; sessionFile?: string } = { costUsd: 0 }
  const spend = (usage: Usage): Effect.Effect<void> => {
    spent.costUsd += usage.cost.total
    return usage.totalTokens > 0 ? host.addUsage(job.model, usage, "worker") : Effect.void
  }

  const turn = Effect.gen(function* () {
    const rpc = yield* started
    let last: Reply | undefined
    while (true) {
      const event = yield* rpc.next
      switch (event.type) {
        case "response": {
          if (event.error !== undefined) return yield* new WorkerError({ message: event.error })
          if (event.data?.disposition === "handled") {
            return yield* new WorkerError({ message: "An extension took the prompt before the model saw it." })
          }
          if (event.command !== "get_state") break
          // `--model` matches loosely, so the prompt waits until the worker has said which model it has.
          const model = event.data?.model ? `${event.data.model.provider}/${event.data.model.id}` : "none"
          if (model !== job.model) {
            return yield* new WorkerError({ message: `The worker lacks the model ${job.model}; it found ${model}.` })
          }
          spent.sessionFile = event.data?.sessionFile && shortenHome(event.data.sessionFile, home)
          yield* rpc.send({ type: "prompt", message: job.prompt })
          break
        }
        case "message_end":
          last = event.message
          yield* spend(last.usage)
          if (last.stopReason === "toolUse") yield* job.onCost(spent.costUsd)
          break
        case "compaction_end":
          yield* spend(event.result.usage)
          break
        case "extension_ui_request": {
          const guard = event.title === GUARD_TITLE ? job.guard : undefined
          const reply = guard ? { value: yield* askGuard(guard, event.placeholder) } : { cancelled: true }
          yield* rpc.send({ type: "extension_ui_response", id: event.id, ...reply })
          break
        }
        case "agent_settled":
          return yield* answerOf(last, event.aborted)
      }
    }
  })

  return yield* turn.pipe(
    Effect.timeoutOrElse({ duration: JOB_TIMEOUT_MS, orElse: () => new WorkerError({ message: TIMED_OUT }) }),
    Effect.match({
      onSuccess: (answer): Outcome => ({ _tag: "Answered", answer, ...spent }),
      onFailure: (error): Outcome => ({ _tag: "Failed", error: error.message, ...spent }),
    }),
    Effect.raceFirst(Effect.map(job.cancelled ?? Effect.never, (): Outcome => ({ _tag: "Aborted", ...spent }))),
  )
})

const launch = Effect.fnUntraced(
  function* (project: string, model: string, args: ReadonlyArray<string>) {
    const fs = yield* FileSystem.FileSystem
    const host = yield* PiHost
    const { agentDir } = yield* Environment
    const { sessions } = yield* projectState(project)
    yield* fs.makeDirectory(sessions, { recursive: true, mode: 0o700 })
    const trust = (yield* host.trusts(project)) ? "--approve" : "--no-approve"
    const rpc = yield* spawnPi(project, [...args, "--session-dir", sessions, "--model", model, trust], agentDir)
    yield* rpc.send({ type: "get_state" })
    return rpc
  },
  Effect.mapError((error) => new WorkerError({ message: `The worker could not start: ${explain(error)}` })),
)

const background = Effect.fn("Worker.background")(
  function* (job: BackgroundJob) {
    // Our own extension guards the plan there, also where only this project has it installed.
    const guard = (yield* Path.Path).join((yield* Environment).packageDir, "src", "extension.ts")
    const flags = [...(yield* (yield* PiHost).workerFlags), "-e", guard]
    yield* takeTurn(job.project)
    return yield* converse(yield* Effect.exit(launch(job.project, job.model, flags)), job)
  },
  Effect.scoped,
  Effect.catch((error) => Effect.succeed<Outcome>({ _tag: "Failed", error: error.message, costUsd: 0 })),
)

export const WorkerLive = Layer.effect(
  Worker,
  Effect.gen(function* () {
    const provide = yield* capture<
      ChildProcessSpawner | Environment | FileSystem.FileSystem | Lock | Path.Path | PiHost
    >()
    const { join } = yield* Path.Path
    const { packageDir } = yield* Environment

    const start = Effect.fn("Worker.start")(function* ({ project, model, tools, extensions }: MarkerSetup) {
      const loads = [join(packageDir, "src", "pi", "guard.ts"), ...extensions].flatMap((path) => ["-e", path])
      const args = ["--no-extensions", "--no-skills", ...loads, "--tools", tools.join(",")]
      const started = yield* Effect.exit(launch(project, model, args))
      return (job: MarkerJob) => provide(converse(started, { ...job, project, model }))
    })

    return Worker.of({
      background: (job) => provide(background(job)),
      start: (setup) => provide(start(setup)),
      turn: (project) => provide(takeTurn(project)),
    })
  }),
).pipe(Layer.provide(NodeChildProcessSpawner.layer))
