// The files of waits, private to the user: each entry's last check, what a watch has seen, and logs.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { WAITS_KEPT_MS } from "../../domain/history/Retention.ts"
import { keepEnd } from "../../domain/Output.ts"
import type { Plan } from "../../domain/plan/Plan.ts"
import { type Wait, waitMark } from "../../domain/plan/Wait.ts"
import { explain } from "../../domain/Text.ts"
import { iso } from "../../domain/Time.ts"
import { Baseline } from "../../domain/waits/Baseline.ts"
import { LastCheck } from "../../domain/waits/Check.ts"
import { Environment } from "../../services/Environment.ts"
import { Files } from "../../services/Files.ts"
import { Lock } from "../../services/Lock.ts"
import { Problems } from "../../services/Problems.ts"
import { WaitFileError } from "../../services/Waits.ts"
import { modifiedMs, orMissing } from "../Files.ts"
import { bestEffort } from "../internal/bestEffort.ts"

const MAX_LOG_BYTES = 10 * 1024 * 1024
const LOG_END_BYTES = 8000
const HOLD_WAIT_MS = 5000

const CheckFile = Schema.fromJsonString(LastCheck)
const BaselineFile = Schema.fromJsonString(Baseline)

export const makeWaitStore = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { agentDir } = yield* Environment
  const files = yield* Files
  const lock = yield* Lock
  const problems = yield* Problems
  const [states, logs] = [join(agentDir, "wakeup", "waits"), join(agentDir, "wakeup", "logs")]
  const checkPath = (index: number): string => join(states, `${index}.check.json`)
  const baselinePath = (index: number): string => join(states, `${index}.seen.json`)
  const makeFolder = (folder: string) => fs.makeDirectory(folder, { recursive: true, mode: 0o700 })

  /** A file that is damaged, or is about another command, is as good as none. */
  const readOwn = <A extends { readonly wait: number }>(schema: Schema.Codec<A, string>, path: string, wait: Wait) =>
    Effect.map(orMissing(fs.readFileString(path)), (text = "") =>
      Option.getOrUndefined(Option.filter(Schema.decodeOption(schema)(text), (own) => own.wait === waitMark(wait))),
    )

  // The last check is only for show, so it is not flushed, and a failure to keep it stops nothing.
  const readCheck = (index: number, wait: Wait): Effect.Effect<LastCheck | undefined> =>
    Effect.orElseSucceed(readOwn(CheckFile, checkPath(index), wait), () => undefined)
  const writeCheck = (index: number, check: LastCheck): Effect.Effect<void> =>
    makeFolder(states).pipe(
      Effect.andThen(fs.writeFileString(checkPath(index), Schema.encodeSync(CheckFile)(check), { mode: 0o600 })),
      bestEffort,
    )

  const readBaseline = (index: number, wait: Wait): Effect.Effect<Baseline | undefined, WaitFileError> =>
    Effect.mapError(
      readOwn(BaselineFile, baselinePath(index), wait),
      (cause) => new WaitFileError({ path: states, cause }),
    )
  const writeBaseline = (index: number, baseline: Baseline): Effect.Effect<void, WaitFileError> =>
    makeFolder(states).pipe(
      Effect.andThen(
        files.writeAtomically(baselinePath(index), Buffer.from(Schema.encodeSync(BaselineFile)(baseline))),
      ),
      Effect.mapError((cause) => new WaitFileError({ path: states, cause })),
    )

  /** Keeps other Pis off the baseline until the scope closes. One that is frozen with it is not waited for. */
  const holdBaseline = (index: number): Effect.Effect<void, WaitFileError, Scope.Scope> =>
    lock.acquire(join(states, `${index}.lock`)).pipe(
      Effect.timeoutOption(HOLD_WAIT_MS),
      Effect.mapError((cause) => new WaitFileError({ path: states, cause })),
    )

  const logPath = (index: number, atMs: number): string => join(logs, `${index}-${iso(atMs).replaceAll(":", "")}.log`)

  const showLogFault = (error: Error): Effect.Effect<void> =>
    problems.show(`Cannot keep the logs of waits in ${logs}: ${explain(error)}`)

  /** Keeps the first 10 MB and the end. If the disk fails, the command goes on, and `end` still has its last output. */
  const openLog = Effect.fnUntraced(function* (path: string) {
    const scope = yield* Scope.fork(yield* Effect.scope)
    // The file is opened at the first write, since a command may first have to wait for file descriptors.
    const opening = Effect.andThen(makeFolder(logs), fs.open(path, { flag: "w", mode: 0o600 }))
    const file = yield* Effect.cached(Scope.provide(opening, scope))
    let state: "unwritten" | "written" | "refused" = "unwritten"
    const end = keepEnd(LOG_END_BYTES)
    const append = Effect.fnUntraced(
      function* (bytes: Uint8Array) {
        if (state === "refused") return
        const opened = yield* file
        if (bytes.length > 0) yield* opened.writeAll(bytes)
        state = "written"
      },
      Effect.catch((error) => {
        state = "refused"
        return showLogFault(error)
      }),
    )
    yield* Effect.addFinalizer(() => {
      const excess = end.total() - MAX_LOG_BYTES
      if (excess <= 0) return Effect.void
      const gap = excess > LOG_END_BYTES ? `\n[${excess - LOG_END_BYTES} bytes are left out here]\n` : ""
      return append(Buffer.concat([Buffer.from(gap), end.bytes().subarray(-excess)]))
    })
    return {
      write: (bytes: Uint8Array): Effect.Effect<void> =>
        Effect.suspend(() => {
          const room = Math.max(0, MAX_LOG_BYTES - end.total())
          end.add(bytes)
          return append(bytes.subarray(0, room))
        }),
      end: end.text,
      /** Its path, unless the disk has refused it. */
      path: (): string | undefined => (state === "written" ? path : undefined),
    }
  })

  const readLogEnd = (path: string): Effect.Effect<string> =>
    fs.stat(path).pipe(
      Effect.flatMap(({ size }) =>
        Stream.runCollect(fs.stream(path, { offset: Math.max(0, Number(size) - LOG_END_BYTES) })),
      ),
      Effect.map((pieces) => Buffer.concat(pieces).toString()),
      orMissing,
      Effect.catch((error) => Effect.as(showLogFault(error), undefined)),
      Effect.map((end) => end ?? ""),
    )

  /** An entry's state is kept for a week too, since a line that was deleted by mistake may come back. */
  const sweep = Effect.fnUntraced(function* ({ numbered }: Plan) {
    const nowMs = yield* Clock.currentTimeMillis
    for (const folder of [logs, states]) {
      for (const name of (yield* orMissing(fs.readDirectory(folder))) ?? []) {
        if (folder === states && numbered.get(Number.parseInt(name))?.isDone === false) continue
        const info = yield* orMissing(fs.stat(join(folder, name)))
        if (info && modifiedMs(info) < nowMs - WAITS_KEPT_MS) yield* fs.remove(join(folder, name), { force: true })
      }
    }
  }, Effect.catch(showLogFault))

  return { readCheck, writeCheck, readBaseline, writeBaseline, holdBaseline, logPath, openLog, readLogEnd, sweep }
})

export type WaitStore = Effect.Success<typeof makeWaitStore>
