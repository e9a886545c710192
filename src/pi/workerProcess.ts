// A worker's process: its input and output as records, and an end that lets it finish what it is storing.
import type * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as ChildProcess from "effect/process/ChildProcess"
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Queue from "effect/Queue"
import * as Stream from "effect/Stream"
import type { Variables } from "../domain/setup/Variables.ts"
import { withStderr } from "../domain/Stderr.ts"
import { timeLimit } from "../layers/internal/timeLimit.ts"
import { WorkerError } from "../services/Worker.ts"
import { decodeRpc, type RpcRecord } from "./workerRecords.ts"
import type { Child } from "./workerTurn.ts"

/** Pi allows itself 15 s to refresh a token and store it. A worker that is killed before then signs the user out. */
const LEAVE_TIME = "16 seconds"
const STDERR_CHARS = 600

export const makeWorkerSpawner = Effect.gen(function* () {
  const spawner = yield* ChildProcessSpawner

  /** The child ends with the scope, and by itself when this process dies, since its input then closes. */
  return Effect.fnUntraced(function* (args: ReadonlyArray<string>, cwd: string, env: Variables) {
    const input = yield* Queue.unbounded<string, Cause.Done>()
    const records = yield* Queue.unbounded<RpcRecord, WorkerError>()
    const write = (command: object): Effect.Effect<void> =>
      Effect.asVoid(Queue.offer(input, `${JSON.stringify(command)}\n`))
    const child = yield* spawner.spawn(
      ChildProcess.make(process.execPath, args, {
        cwd,
        env,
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
      return yield* Effect.fail(withStderr(how, yield* Fiber.join(stderr), STDERR_CHARS))
    })
    const receive = (record: RpcRecord): Effect.Effect<unknown> => {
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
    // The end of its input asks it to leave. A signal in Pi's start can leave a lock, for which the next Pi waits 30 s.
    const untilGone = timeLimit(LEAVE_TIME, () => Effect.void)(Effect.exit(child.exitStatus))
    yield* Effect.addFinalizer(() => Effect.andThen(Queue.end(input), untilGone))
    return { write, read: Queue.take(records) } satisfies Child
  })
})
