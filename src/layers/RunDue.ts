// Runs the scheduler's loop until what was due is over, and ends at a lasting fault that an open Pi would wait out.
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { senderOf } from "../domain/history/Told.ts"
import { entryAlert } from "../domain/runs/Alert.ts"
import { explain } from "../domain/Text.ts"
import { type DuePass, duePass, restsUntilMs } from "../domain/wakeups/deciding/RunDue.ts"
import { dueKey } from "../domain/wakeups/shown/Events.ts"
import type { EntryStatus } from "../domain/wakeups/Status.ts"
import { Alerts } from "../services/Alerts.ts"
import { Environment } from "../services/Environment.ts"
import { Peers } from "../services/Peers.ts"
import { RunDue } from "../services/RunDue.ts"
import { type Overseer, type Pass, Scheduler } from "../services/Scheduler.ts"
import { Ui } from "../services/Ui.ts"
import { Waits } from "../services/Waits.ts"
import { Refused } from "../services/Wakeups.ts"

/** Once work may be under way, a fault gets this long to pass. Leaving sooner would make the next Pi repeat that work. */
const PATIENCE = "1 minute"

const make = Effect.gen(function* () {
  const { home } = yield* Environment
  const alerts = yield* Alerts
  const peers = yield* Peers
  const scheduler = yield* Scheduler
  const ui = yield* Ui
  const waits = yield* Waits

  const tellOfChatEntries = Effect.fnUntraced(function* ({ all, snapshot }: Pass) {
    const isNews = ({ _tag, entry }: EntryStatus): boolean =>
      _tag === "Stranded" && !entry.background && senderOf(snapshot.history.told, dueKey(entry)) === undefined
    for (const { entry } of all.filter(isNews))
      yield* alerts.sendOnce(dueKey(entry), entryAlert("due", entry, home, "is due, and waits for Pi", entry.action))
  })

  const untilOver = Effect.gen(function* () {
    const scope = yield* Effect.scope
    const end = yield* Deferred.make<number, Refused>()
    let sinceMs: number | undefined

    const assess = ({ snapshot, all }: Pass): DuePass => {
      sinceMs ??= snapshot.nowMs
      return duePass(snapshot, all, sinceMs, waits.isBusy)
    }

    const overseer: Overseer = {
      mayStart: (pass) => assess(pass).mayStart,
      beforeRest: Effect.fnUntraced(function* (pass, hasRuns) {
        const { isStaying } = assess(pass)
        yield* tellOfChatEntries(pass)
        if (isStaying) return
        // Later Pis must not leave their work to this one, while it sees its last runs and events out.
        if (!pass.snapshot.self?.stopped) yield* peers.stop
        else if (!hasRuns) yield* Deferred.succeed(end, restsUntilMs(pass.all))
      }),
      onFault: (message, isLasting) => {
        const fail = Effect.asVoid(Deferred.fail(end, new Refused({ message })))
        const later = Effect.delay(Effect.when(fail, isLasting), PATIENCE)
        return sinceMs === undefined ? fail : Effect.asVoid(Effect.forkIn(later, scope))
      },
    }

    yield* peers.refresh
    return yield* Effect.raceFirst(Deferred.await(end), scheduler.runUnder(overseer))
  })

  return RunDue.of({
    run: untilOver.pipe(
      Effect.scoped,
      Effect.tap(alerts.awaitSent),
      Effect.catch((error) => Effect.as(ui.answer(explain(error), "error"), 0)),
    ),
  })
})

export const RunDueLive = Layer.effect(RunDue, make)
