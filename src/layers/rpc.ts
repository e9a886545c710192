// A child Pi in RPC mode: starts the very Pi that is running, and trades records with it.
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FileSystem from "effect/FileSystem"
import * as ChildProcess from "effect/process/ChildProcess"
import * as Queue from "effect/Queue"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { decodeEvent, type RpcEvent } from "../domain/Rpc.ts"
import { brief } from "../domain/View.ts"

export class WorkerError extends Schema.TaggedError<WorkerError>()("WorkerError", { message: Schema.String }) {}

export interface Rpc {
  readonly send: (command: object) => Effect.Effect<void>
  /** Fails, with the child's last words, once it has exited. */
  readonly next: Effect.Effect<RpcEvent, WorkerError>
}

const STDERR_CHARS = 600

/** The child ends with the scope, and by itself when this process dies, since its input then closes. */
export const spawnPi = Effect.fnUntraced(function* (cwd: string, args: ReadonlyArray<string>, agentDir: string) {
  const fs = yield* FileSystem.FileSystem
  // A compiled Pi is its own executable, and names a script that exists only inside it.
  const script = process.argv[1] ?? ""
  const entry = !/\$bunfs|~BUN/.test(script) && (yield* fs.exists(script)) ? [script] : []
  const input = yield* Queue.unbounded<string>()
  const child = yield* ChildProcess.make(process.execPath, [...entry, "--mode", "rpc", ...args], {
    cwd,
    env: { PI_ROUSE_WORKER: "1", PI_CODING_AGENT_DIR: agentDir },
    extendEnv: true,
    stdin: Stream.encodeText(Stream.fromQueue(input)),
    forceKillAfter: "2 seconds",
  })

  const stderr = yield* child.stderr.pipe(
    Stream.decodeText(),
    Stream.runFold(
      () => "",
      (tail, chunk) => (tail + chunk).slice(-STDERR_CHARS),
    ),
    Effect.forkScoped,
  )
  const exited = Effect.gen(function* () {
    const status = yield* child.exitStatus
    const how = status._tag === "Exited" ? `exited with code ${status.code}` : `was killed by ${status.signal}`
    const said = brief(yield* Fiber.join(stderr), STDERR_CHARS)
    return yield* new WorkerError({ message: `The worker ${how}${said ? `: ${said}` : "."}` })
  })

  const events = yield* Queue.unbounded<RpcEvent, WorkerError>()
  yield* child.stdout.pipe(
    Stream.decodeText(),
    Stream.splitLines,
    Stream.runForEach((line) => Queue.offerAll(events, Arr.fromOption(decodeEvent(line)))),
    Effect.andThen(exited),
    Effect.catch(({ message }) => Queue.fail(events, new WorkerError({ message }))),
    Effect.forkScoped,
  )

  return {
    send: (command) => Effect.asVoid(Queue.offer(input, `${JSON.stringify(command)}\n`)),
    next: Queue.take(events),
  } satisfies Rpc
})
