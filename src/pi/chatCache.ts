// Takes Pi's question before each refresh of the chat's prompt cache to whoever would pay for it.
import type { CacheWarmingDecisionEvent, ExtensionContext } from "@earendil-works/pi-coding-agent"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import { costOf, type TokenUsage } from "../domain/runs/Outcome.ts"
import type { Refresh, RefreshVerdict } from "../domain/runs/Warming.ts"
import { SECOND_MS } from "../domain/Time.ts"
import type { CacheEvent } from "../services/PiHost.ts"
import type { ChatTurn } from "./chatTurn.ts"
import { CurrentSession } from "./CurrentSession.ts"
import { trackRefreshCosts } from "./refreshCost.ts"

const lifetimeMsOf = ({ model }: ExtensionContext): number | undefined => {
  const seconds = model?.promptCache?.[process.env.PI_CACHE_RETENTION === "long" ? "long" : "short"]
  return seconds === undefined ? undefined : seconds * SECOND_MS
}

/** `payingRun` gives the run that has the chat, unless the user has joined its turn. */
export const makeChatCache = Effect.fnUntraced(function* (payingRun: () => ChatTurn | undefined) {
  const { onOpen } = yield* CurrentSession
  const clock = yield* Clock.Clock
  const events = yield* Queue.unbounded<CacheEvent>()
  let last: Pick<Refresh, "requestMs" | "isAfterRun" | "paidUsd"> = { requestMs: 0, isAfterRun: false, paidUsd: 0 }

  const askBetweenTurns = async (event: CacheWarmingDecisionEvent, ctx: ExtensionContext): Promise<RefreshVerdict> => {
    const lifetimeMs = lifetimeMsOf(ctx)
    if (lifetimeMs === undefined) return last.isAfterRun ? "stop" : "leave"
    const { warmCost: warmUsd, missCost: missUsd, action } = event
    const refresh = { ...last, warmUsd, missUsd, lifetimeMs, isPisChoice: action === "warm" }
    return new Promise((resolve) =>
      Queue.offerUnsafe(events, { _tag: "Due", refresh, answer: (verdict) => Effect.sync(() => resolve(verdict)) }),
    )
  }
  /** In a turn Pi knows as well as we do that a request will follow, so a run only says whether it can afford one. */
  const askInTurn = async ({ action }: CacheWarmingDecisionEvent, run?: ChatTurn): Promise<RefreshVerdict> => {
    if (!run) return "leave"
    return action === "warm" && (await run.mayRefresh()) ? "warm" : "stop"
  }
  /** A refresh can outlast the run that allowed it. */
  const charge = (usage: TokenUsage, run: ChatTurn | undefined): void => {
    if (run && run === payingRun()) return run.onRefreshed(usage)
    const usd = costOf(usage)
    last = { ...last, paidUsd: last.paidUsd + usd }
    if (usd > 0) Queue.offerUnsafe(events, { _tag: "Paid", usd })
  }

  onOpen(({ pi }) => {
    const chargeRefresh = trackRefreshCosts(pi)
    pi.on("cache_warming_decision", async (event, ctx) => {
      const { sessionManager } = ctx
      const isIdle = ctx.isIdle()
      const run = isIdle ? undefined : payingRun()
      const verdict = await (isIdle ? askBetweenTurns(event, ctx) : askInTurn(event, run))
      if (verdict === "warm") chargeRefresh(sessionManager, (usage) => charge(usage, run))
      // Pi takes the last answer. Where it would warm anyway we give none, so that another extension's `stop` stands.
      const isPisOwn = verdict === "leave" || (verdict === "warm" && event.action === "warm")
      return isPisOwn ? undefined : { action: verdict }
    })
  })

  const onRequest = (): void => {
    last = { requestMs: clock.currentTimeMillisUnsafe(), isAfterRun: payingRun() !== undefined, paidUsd: 0 }
  }
  return { onRequest, next: Queue.take(events) }
})
