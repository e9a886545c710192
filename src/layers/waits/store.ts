// The files of waits, private to the user: each entry's last check, and what a watch has seen.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import { WAITS_KEPT_MS } from "../../domain/history/Retention.ts"
import type { Plan } from "../../domain/plan/Plan.ts"
import { type Wait, waitMark } from "../../domain/plan/Wait.ts"
import { Baseline } from "../../domain/waits/Baseline.ts"
import { LastCheck } from "../../domain/waits/Check.ts"
import { Environment } from "../../services/Environment.ts"
import { Files } from "../../services/Files.ts"
import { Lock } from "../../services/Lock.ts"
import { WaitFileError } from "../../services/Waits.ts"
import { modifiedMs, orMissing, readDecoded } from "../Files.ts"
import { bestEffort } from "../internal/bestEffort.ts"
import { makeWaitLogs } from "./logs.ts"

const HOLD_WAIT_MS = 5000

const CheckFile = Schema.fromJsonString(LastCheck)
const BaselineFile = Schema.fromJsonString(Baseline)

export const makeWaitStore = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { agentDir } = yield* Environment
  const files = yield* Files
  const lock = yield* Lock
  const logs = yield* makeWaitLogs
  const states = join(agentDir, "wakeup", "waits")
  const checkPath = (index: number): string => join(states, `${index}.check.json`)
  const baselinePath = (index: number): string => join(states, `${index}.seen.json`)
  const makeFolder = fs.makeDirectory(states, { recursive: true, mode: 0o700 })
  const asFileError = (cause: Error): WaitFileError => new WaitFileError({ path: states, cause })

  /** A file that is damaged, or is about another command, is as good as none. */
  const readOwn = <A extends { readonly wait: number }>(schema: Schema.Codec<A, string>, path: string, wait: Wait) =>
    Effect.map(readDecoded(fs, schema, path), (own) => (own?.wait === waitMark(wait) ? own : undefined))

  // The last check is only for show, so it is not flushed, and a failure to keep it stops nothing.
  const readCheck = (index: number, wait: Wait): Effect.Effect<LastCheck | undefined> =>
    Effect.orElseSucceed(readOwn(CheckFile, checkPath(index), wait), () => undefined)
  const writeCheck = (index: number, check: LastCheck): Effect.Effect<void> =>
    makeFolder.pipe(
      Effect.andThen(fs.writeFileString(checkPath(index), Schema.encodeSync(CheckFile)(check), { mode: 0o600 })),
      bestEffort,
    )

  const readBaseline = (index: number, wait: Wait): Effect.Effect<Baseline | undefined, WaitFileError> =>
    Effect.mapError(readOwn(BaselineFile, baselinePath(index), wait), asFileError)
  const writeBaseline = (index: number, baseline: Baseline): Effect.Effect<void, WaitFileError> =>
    makeFolder.pipe(
      Effect.andThen(
        files.writeAtomically(baselinePath(index), Buffer.from(Schema.encodeSync(BaselineFile)(baseline))),
      ),
      Effect.mapError(asFileError),
    )

  /** Keeps other Pis off the baseline until the scope closes. If a suspended Pi holds it, this goes on without. */
  const holdBaseline = (index: number): Effect.Effect<void, WaitFileError, Scope.Scope> =>
    lock.acquire(join(states, `${index}.lock`)).pipe(Effect.timeoutOption(HOLD_WAIT_MS), Effect.mapError(asFileError))

  /** Removes old logs, and the files of entries that are over. Those too stay a week, since a deleted line may come back. */
  const sweep = Effect.fnUntraced(function* ({ numbered }: Plan) {
    const nowMs = yield* Clock.currentTimeMillis
    const removeIfOld = Effect.fnUntraced(function* (path: string) {
      const info = yield* orMissing(fs.stat(path))
      if (info && modifiedMs(info) < nowMs - WAITS_KEPT_MS) yield* fs.remove(path, { force: true })
    })
    for (const name of (yield* orMissing(fs.readDirectory(logs.folder))) ?? [])
      yield* removeIfOld(join(logs.folder, name))
    for (const name of (yield* orMissing(fs.readDirectory(states))) ?? []) {
      const isOpen = numbered.get(Number.parseInt(name))?.isDone === false
      if (!isOpen) yield* removeIfOld(join(states, name))
    }
  }, Effect.catch(logs.showFault))

  return { readCheck, writeCheck, readBaseline, writeBaseline, holdBaseline, sweep }
})

export type WaitStore = Effect.Success<typeof makeWaitStore>
