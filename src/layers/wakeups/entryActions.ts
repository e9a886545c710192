// What the user can do to one entry, by a command or from a list. Each gives its answer for the user.
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Job } from "../../domain/jobs/Job.ts"
import { entryLike } from "../../domain/jobs/PastWork.ts"
import { busyFolders } from "../../domain/runs/Budget.ts"
import { termsOf } from "../../domain/setup/Setup.ts"
import { addressOf, movedTo } from "../../domain/wakeups/requests/Address.ts"
import { amended, findOpen, skip, snoozedTo } from "../../domain/wakeups/requests/Edits.ts"
import type { ToolRequest } from "../../domain/wakeups/requests/Request.ts"
import { placeOf, workerFolder } from "../../domain/wakeups/Routing.ts"
import { runningPeers } from "../../domain/wakeups/Status.ts"
import { PiHost, type Session } from "../../services/PiHost.ts"
import { Requests } from "../../services/Requests.ts"
import { Scheduler } from "../../services/Scheduler.ts"
import { Setups } from "../../services/Setups.ts"
import { orRefuse, Refused, Wakeups } from "../../services/Wakeups.ts"

export const makeEntryActions = Effect.gen(function* () {
  const host = yield* PiHost
  const requests = yield* Requests
  const scheduler = yield* Scheduler
  const setups = yield* Setups
  const wakeups = yield* Wakeups

  const asUser = (request: ToolRequest, session: Session, isInRun?: boolean) =>
    Effect.map(requests.answer(request, { session, by: "user", isInRun }), ({ reply }) => reply)

  const runNow = Effect.fnUntraced(function* (index: number) {
    const snapshot = yield* wakeups.freshSnapshot
    const entry = yield* orRefuse(findOpen(snapshot, index))
    if (!snapshot.self) return yield* new Refused({ message: "A print or JSON run delivers nothing." })
    if (runningPeers(snapshot).has(index)) return yield* new Refused({ message: `#${index} is running already.` })
    if (entry.background && entry.project !== undefined && !placeOf(entry, snapshot)) {
      return yield* new Refused({
        message: `#${index} runs in ${entry.project}, which is missing. Move it here from /wakeup.`,
      })
    }
    if (entry.background)
      yield* Effect.mapError(
        setups.ofWorker(termsOf(entry)),
        ({ message }) => new Refused({ message: `#${index} cannot run: ${message}.` }),
      )
    const folder = workerFolder(entry, snapshot.self, snapshot)
    const isFree = entry.background ? !busyFolders(snapshot, snapshot.peers).includes(folder) : yield* host.isIdle
    yield* scheduler.runNow(entry, snapshot.self)
    return isFree
      ? `Running #${index}.`
      : `#${index} runs as soon as ${entry.background ? "its project's worker is free" : "this turn ends"}.`
  })

  const moveHere = Effect.fnUntraced(function* (index: number, session: Session) {
    const origin = yield* requests.originOf(session)
    return yield* wakeups.edit((snapshot) =>
      Result.map(findOpen(snapshot, index), (entry) =>
        amended(movedTo(entry, origin, snapshot), `#${index} now comes to this conversation.`),
      ),
    )
  })

  const snooze = Effect.fnUntraced(function* (index: number, when: string, session: Session, isInRun?: boolean) {
    const snapshot = yield* wakeups.snapshot
    const input = yield* orRefuse(
      Result.flatMap(findOpen(snapshot, index), (entry) => snoozedTo(entry, when, snapshot.nowMs)),
    )
    return yield* asUser({ action: "change", index, input }, session, isInRun)
  })

  const skipNext = (index: number) => wakeups.edit((snapshot) => skip(snapshot, index))

  /** Adds the work of a past job to the plan again, as a one-off that is due now. */
  const repeatRun = Effect.fnUntraced(function* (job: Job, action: string, session: Session) {
    const origin = yield* requests.originOf(session)
    return yield* wakeups.change((snapshot) => {
      const like = entryLike(job, action, snapshot)
      const entry = like.background ? like : { ...like, ...addressOf(origin, snapshot) }
      return { result: `It runs again as #${entry.index}.`, put: [entry] }
    })
  })

  return { asUser, runNow, moveHere, snooze, skip: skipNext, repeatRun }
})

export type EntryActions = Effect.Success<typeof makeEntryActions>
