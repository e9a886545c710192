// Learns from the user's own turns how their provider is, and lets a turn that a usage limit ended go on after it.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import type { Plan } from "../../domain/plan/Plan.ts"
import { DAY_MS, formatLocal, fromNow } from "../../domain/Time.ts"
import { afterBeingAnswered, awaitsAnswer } from "../../domain/wakeups/deciding/AfterRun.ts"
import { continuations, continueAt } from "../../domain/wakeups/requests/Continue.ts"
import { belongsTo } from "../../domain/wakeups/Routing.ts"
import { Environment } from "../../services/Environment.ts"
import { type OwnResponse, PiHost, type Session } from "../../services/PiHost.ts"
import { PlanStore } from "../../services/PlanStore.ts"
import { Problems } from "../../services/Problems.ts"
import { Providers } from "../../services/Providers.ts"
import { Requests } from "../../services/Requests.ts"
import { Settings } from "../../services/Settings.ts"
import { showAnswer, Ui } from "../../services/Ui.ts"
import { Refused, Wakeups } from "../../services/Wakeups.ts"

const MAX_IN_A_ROW = 3

export const makeOwnTurns = Effect.gen(function* () {
  const host = yield* PiHost
  const problems = yield* Problems
  const providers = yield* Providers
  const requests = yield* Requests
  const settings = yield* Settings
  const store = yield* PlanStore
  const ui = yield* Ui
  const wakeups = yield* Wakeups
  const { zone } = yield* Environment
  /** A message must cancel the old entry before its own turn can fail and add a new one. */
  const inOrder = Semaphore.withPermit(yield* Semaphore.make(1))
  /** How often we have gone on since the user last typed. It stops a loop of turns that another extension starts. */
  let inARow = 0

  const goOn = Effect.fnUntraced(function* (session: Session) {
    const outage = yield* providers.outageOf(yield* host.model)
    if (!(yield* host.endsInError)) {
      return yield* new Refused({
        message: "Nothing was cut off in this conversation. To choose a time yourself: /wakeup in 3h | Go on",
      })
    }
    const origin = yield* requests.originOf(session)
    const resetMs = outage?.last.resetMs ?? 0
    return yield* wakeups.change((snapshot) =>
      continueAt(Math.max(snapshot.nowMs, resetMs), origin, session.file, snapshot),
    )
  })

  const afterResponse = Effect.fnUntraced(function* ({ session, model, response, isAborted }: OwnResponse) {
    const resetMs = response.unavailable?.resetMs
    // With no reset named, the runs find out for themselves.
    if (resetMs !== undefined || !response.unavailable) yield* providers.note(model, response)
    const nowMs = yield* Clock.currentTimeMillis
    if (resetMs === undefined || resetMs > nowMs + DAY_MS || session.delivers !== "all") return undefined
    const { continueAfterLimit } = yield* settings.wakeup
    if (continueAfterLimit && !isAborted && inARow < MAX_IN_A_ROW) {
      inARow++
      return yield* goOn(session)
    }
    return `The usage limit resets ${fromNow(resetMs, nowMs)} (${formatLocal(resetMs, zone())}).\nTo go on then: /wakeup continue`
  })

  /** A message answers the loops that have stopped for their question in this conversation's project. */
  const answerLoops = Effect.fnUntraced(function* ({ open }: Plan, session: Session) {
    if (session.delivers !== "all" || !open.some((entry) => !entry.background && awaitsAnswer(entry))) return
    const origin = yield* requests.originOf(session)
    yield* wakeups.change((snapshot) => {
      const here = snapshot.plan.open.filter((entry) => !entry.background && belongsTo(entry, origin, snapshot))
      const put = afterBeingAnswered(here, snapshot.nowMs)
      const notices = put.map(({ index }) => ({
        text: `Wake-up #${index} goes on, now that you have answered.`,
        isInfo: true,
      }))
      return { result: undefined, put, notices }
    })
  })

  const typed = Effect.fnUntraced(function* (session: Session) {
    inARow = 0
    const plan = yield* Effect.catch(store.read, problems.showAndUse(undefined))
    if (!plan) return undefined
    yield* answerLoops(plan, session)
    const [entry] = continuations(plan, session.id)
    if (!entry) return undefined
    const { reply } = yield* requests.answer({ action: "cancel", index: entry.index }, { session, by: "user" })
    return reply
  })

  yield* Effect.forkScoped(
    Stream.runForEach(host.ownResponses, (response) => inOrder(showAnswer(ui, afterResponse(response)))),
    { startImmediately: true },
  )
  return {
    goOn: (session: Session) => inOrder(goOn(session)),
    typed: (session: Session) => inOrder(showAnswer(ui, typed(session))),
  }
})
