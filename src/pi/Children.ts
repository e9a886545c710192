// The run's end of the line to the Pis that it starts: a local socket that lasts as long as the run. `childOfRun.ts` is the other end.
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { createServer, type Socket } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createInterface } from "node:readline"
import * as Effect from "effect/Effect"
import { constVoid } from "effect/Function"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import * as Schema from "effect/Schema"
import { Flag } from "../domain/history/Slice.ts"
import { type ChildCall, Children, ChildrenError } from "../services/Children.ts"
import { Tokens } from "./workerRecords.ts"

const decodeEvent = Schema.decodeOption(
  Schema.fromJsonString(
    Schema.Union([
      Schema.TaggedStruct("Request", {}),
      Schema.TaggedStruct("Refresh", {}),
      Schema.TaggedStruct("Usage", { usage: Tokens, isChilds: Flag, isRefresh: Flag }),
    ]),
  ),
)

/** A socket's path may have only about 100 bytes. */
const MAX_FOLDER_BYTES = 60

/** The name begins with our pid, so that a subagent in this process can tell whose it is. */
const newAddress = (): string => {
  const name = `pi-rouse-${process.pid}-${randomUUID().slice(-12)}`
  if (process.platform === "win32") return `\\\\.\\pipe\\${name}`
  return join(Buffer.byteLength(tmpdir()) > MAX_FOLDER_BYTES ? "/tmp" : tmpdir(), name)
}

const listen = Effect.gen(function* () {
  const address = newAddress()
  const calls = yield* Queue.unbounded<ChildCall>()
  const sockets = new Set<Socket>()

  const serve = (socket: Socket): void => {
    sockets.add(socket)
    socket.on("close", () => sockets.delete(socket))
    const answer: ChildCall["answer"] = (isAllowed) => Effect.sync(() => void socket.write(`${isAllowed}\n`))
    createInterface({ input: socket })
      // A child that is killed breaks its connection, and has nothing more to say.
      .on("error", () => socket.destroy())
      .on("line", (line) => {
        const event = Option.getOrUndefined(decodeEvent(line))
        if (event) Queue.offerUnsafe(calls, { event, answer })
        else socket.destroy()
      })
    socket.on("error", () => socket.destroy())
  }
  const server = yield* Effect.acquireRelease(
    Effect.sync(() => createServer(serve).unref()),
    (listening) =>
      Effect.sync(() => {
        listening.close()
        sockets.forEach((socket) => socket.destroy())
      }),
  )
  // A failure to accept one child must not end Pi. That child then finds no run.
  server.on("error", constVoid)
  yield* Effect.tryPromise({
    try: () => once(server.listen(address), "listening"),
    catch: (cause) => new ChildrenError({ cause }),
  })
  const next = Queue.take(calls)
  const refuseNext = Effect.flatMap(next, ({ answer }) => answer(false))
  const refuse = Effect.forkIn(Effect.forever(refuseNext), yield* Effect.scope)
  return { address, next, refuse: Effect.asVoid(refuse) }
})

export const ChildrenLive = Layer.succeed(Children, { listen })
