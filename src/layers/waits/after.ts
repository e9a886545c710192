// Runs the command of an `after`, at most once for each slot, whichever Pis come and go.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Launched } from "../../domain/history/Waits.ts"
import { waitMark } from "../../domain/plan/Wait.ts"
import type { Setup } from "../../domain/setup/Setup.ts"
import { COULD_NOT_RUN, plainEnd } from "../../domain/waits/Check.ts"
import type { WaitingEntry } from "../../domain/waits/Tasks.ts"
import { PROMPT_BYTES, waitedRecord, type WaitResult, waitState } from "../../domain/waits/WaitState.ts"
import { History } from "../../services/History.ts"
import { Peers } from "../../services/Peers.ts"
import { Shell } from "../../services/Shell.ts"
import { Vigil } from "../../services/Vigil.ts"
import type { Supervisor } from "../internal/supervisor.ts"
import { makeWaitLogs } from "./logs.ts"

export const makeAfter = Effect.gen(function* () {
  const historyFile = yield* History
  const peers = yield* Peers
  const shell = yield* Shell
  const vigil = yield* Vigil
  const logs = yield* makeWaitLogs

  const launch = Effect.fnUntraced(function* (entry: WaitingEntry) {
    const { index, slotMs } = entry
    const atMs = yield* Clock.currentTimeMillis
    const log = logs.pathFor(index, atMs)
    yield* historyFile.append([
      { v: 1, type: "launched", atMs, index, slotMs, wait: waitMark(entry.wait), by: peers.id, log },
    ])
  })

  const stateOf = (entry: WaitingEntry) => Effect.map(historyFile.read, ({ history }) => waitState(entry, history))

  const runToEnd = Effect.fn("Waits.after")(function* (
    entry: WaitingEntry,
    setup: Setup,
    launched: Launched,
    limit: Effect.Effect<void>,
  ) {
    yield* vigil.keep
    const log = yield* logs.open(launched.log)
    const exitCode = yield* shell.run(entry.wait.command, setup, { isMerged: true, onOutput: log.write }).pipe(
      Effect.map((result) => result.exitCode),
      Effect.catchTag("ShellError", ({ message }) => Effect.as(log.write(Buffer.from(message)), COULD_NOT_RUN)),
      Effect.raceFirst(Effect.as(limit, undefined)),
    )
    const tookMs = Math.max(0, (yield* Clock.currentTimeMillis) - launched.atMs)
    const output = plainEnd(log.end(), PROMPT_BYTES)
    return { result: exitCode === undefined ? "timeout" : "exited", exitCode, tookMs, output, log: log.path() } as const
  }, Effect.scoped)

  /** `limit` returns when the command must end. `retry` repeats what the disk has refused. */
  return Effect.fnUntraced(function* (
    entry: WaitingEntry,
    setup: Setup,
    limit: Effect.Effect<void>,
    retry: Supervisor["retry"],
  ) {
    const before = yield* retry(stateOf(entry))
    // A Pi that had launched it, and is missing from the peers now, has recorded all that it ever will.
    const live = before.launched ? yield* retry(peers.refresh) : []
    if (!before.launched) yield* launch(entry)
    // This fails until our launch is in the file, where a later Pi will find it.
    const { launched, waited } = yield* retry(stateOf(entry))
    if (!launched || waited) return
    // Another Pi sees its own launch through, if that came just before ours or if it is still alive.
    const isAtWork = !before.launched || live.some(({ id }) => id === launched.by)
    if (launched.by !== peers.id && isAtWork) return
    const record = (result: WaitResult): Effect.Effect<void> =>
      Effect.flatMap(Clock.currentTimeMillis, (atMs) => historyFile.append([waitedRecord(entry, atMs, result)]))
    const recordLost = Effect.flatMap(logs.readEnd(launched.log), (end) =>
      record({ result: "lost", output: plainEnd(end, PROMPT_BYTES), log: launched.log }),
    )
    if (before.launched) return yield* recordLost
    // An interrupted command is recorded as lost, so that no Pi waits for it if its entry comes back.
    const result = yield* Effect.onInterrupt(runToEnd(entry, setup, launched, limit), () => recordLost)
    yield* record(result)
  })
})
