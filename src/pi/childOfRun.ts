// In a Pi that a run has started: asks that run before each request, tells it each cost, and stops when it ends.
import { once } from "node:events"
import { connect } from "node:net"
import { createInterface } from "node:readline"
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"
import type { ChildCall } from "../services/Children.ts"
import { gateRequests, unlessAborted, workerKind } from "./protocol.ts"
import { trackRefreshCosts } from "./refreshCost.ts"

const STOPPED = "pi-rouse has stopped this Pi with the run that started it."

interface Line {
  /** Gives the run's answer, which is no once it has ended. */
  readonly tell: (event: ChildCall["event"]) => Promise<boolean>
  readonly isOpen: () => boolean
}

/** Gives nothing if the run has ended already. What it left running, such as a tmux server, still hands its address on. */
const callRun = async (address: string, onEnd: () => void): Promise<Line | undefined> => {
  const socket = connect(address)
  const isThere = await once(socket, "connect").then(
    () => true,
    () => false,
  )
  if (!isThere) return undefined
  const waiting: Array<(isAllowed: boolean) => void> = []
  createInterface({ input: socket })
    .on("error", () => socket.destroy())
    .on("line", (answer) => {
      waiting.shift()?.(answer === "true")
      // Only a question that is open keeps this Pi alive.
      if (waiting.length === 0) socket.unref()
    })
  socket.unref().once("close", () => {
    waiting.splice(0).forEach((answer) => answer(false))
    onEnd()
  })
  const tell: Line["tell"] = async (event) => {
    if (socket.destroyed) return false
    socket.ref().write(`${JSON.stringify(event)}\n`)
    return new Promise((resolve) => waiting.push(resolve))
  }
  return { tell, isOpen: () => !socket.destroyed }
}

/** Gives a test of whether this Pi is still part of that run. */
export const joinRun = (pi: ExtensionAPI, address: string): ((ctx: ExtensionContext) => Promise<boolean>) => {
  const isInRunsProcess = workerKind() !== undefined || address.includes(`pi-rouse-${process.pid}-`)
  let line: Promise<Line | undefined> | undefined
  let atWork: ExtensionContext | undefined

  /** In the run's own process, the session with a screen is the run's, and any other is a subagent. */
  const lineOf = async (ctx: ExtensionContext): Promise<Line | undefined> =>
    isInRunsProcess && ctx.hasUI ? undefined : (line ??= callRun(address, () => atWork?.abort()))
  const charge = async (ctx: ExtensionContext, event: ChildCall["event"]): Promise<void> => {
    await (await lineOf(ctx))?.tell(event)
  }

  pi.on("session_start", (_, ctx) => void lineOf(ctx))
  pi.on("agent_start", (_, ctx) => void (atWork = ctx))
  pi.on("agent_settled", () => (atWork = undefined))
  pi.on("session_shutdown", () => (atWork = undefined))
  gateRequests(pi, async (signal, ctx) => {
    const asked = (await lineOf(ctx))?.tell({ _tag: "Request" })
    const isAllowed = asked === undefined || (await unlessAborted(asked, signal, false))
    if (!isAllowed && ctx.hasUI) ctx.ui.notify(STOPPED, "warning")
    if (!isAllowed && !ctx.hasUI) process.stderr.write(`${STOPPED}\n`)
    return isAllowed
  })
  pi.on("message_end", async ({ message }, ctx) => {
    if (message.role === "assistant") await charge(ctx, { _tag: "Usage", usage: message.usage, isChilds: true })
    if (message.role === "toolResult" && message.usage) await charge(ctx, { _tag: "Usage", usage: message.usage })
  })
  pi.on("session_compact", async ({ compactionEntry: { usage } }, ctx) => {
    if (usage) await charge(ctx, { _tag: "Usage", usage, isChilds: true })
  })
  const chargeRefresh = trackRefreshCosts(pi)
  pi.on("cache_warming_decision", async ({ action }, ctx) => {
    const { sessionManager } = ctx
    const isWanted = action === "warm" && !ctx.isIdle()
    const run = await lineOf(ctx)
    if (!run) return undefined
    if (!isWanted || !(await run.tell({ _tag: "Refresh" }))) return { action: "stop" }
    chargeRefresh(sessionManager, (usage) => void run.tell({ _tag: "Usage", usage, isChilds: true, isRefresh: true }))
    return undefined
  })
  // A window that a run has opened is the user's once the run is over and they type in it.
  pi.on("input", async ({ source }, ctx) => {
    const isUsers = ctx.mode === "tui" && source === "interactive" && (await lineOf(ctx))?.isOpen() === false
    if (isUsers) line = Promise.resolve(undefined)
  })

  return async (ctx) => (await lineOf(ctx))?.isOpen() ?? false
}
