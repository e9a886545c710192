// `/wakeup`, `/wakeup-start` and `/wakeup-stop`. Each gives its answer for the user.
import * as Effect from "effect/Effect"
import { ownerOf, shortenHome } from "../../domain/Peer.ts"
import { busyFolders } from "../../domain/runs/Budget.ts"
import { brief } from "../../domain/Text.ts"
import { amended, findOpen, liftBrakes } from "../../domain/wakeups/Edits.ts"
import { preview } from "../../domain/wakeups/Preview.ts"
import { type ToolRequest, WAKEUP_HELP, type WakeupCommand, wakeupCompletions } from "../../domain/wakeups/Request.ts"
import { addressOf } from "../../domain/wakeups/Schedule.ts"
import { agenda, historySheet } from "../../domain/wakeups/Sheets.ts"
import { peerRunningEntry, placeOf } from "../../domain/wakeups/Status.ts"
import { Environment } from "../../services/Environment.ts"
import { Peers } from "../../services/Peers.ts"
import { PiHost, type Session } from "../../services/PiHost.ts"
import { PlanStore } from "../../services/PlanStore.ts"
import { type RequestError, Requests } from "../../services/Requests.ts"
import { Scheduler } from "../../services/Scheduler.ts"
import { Ui } from "../../services/Ui.ts"
import { Waits } from "../../services/Waits.ts"
import { orRefuse, Refused, Wakeups } from "../../services/Wakeups.ts"

export const makeWakeupCommands = Effect.fnUntraced(function* (
  goOn: (session: Session) => Effect.Effect<string, RequestError>,
) {
  const { home } = yield* Environment
  const host = yield* PiHost
  const peers = yield* Peers
  const requests = yield* Requests
  const scheduler = yield* Scheduler
  const store = yield* PlanStore
  const ui = yield* Ui
  const waits = yield* Waits
  const wakeups = yield* Wakeups

  const freshSnapshot = Effect.andThen(peers.refresh, wakeups.snapshot)
  const asUser = (request: ToolRequest, session: Session) =>
    Effect.map(requests.answer(request, { session, by: "user" }), ({ reply }) => reply)

  const runNow = Effect.fnUntraced(function* (index: number) {
    const snapshot = yield* freshSnapshot
    const entry = yield* orRefuse(findOpen(snapshot, index))
    if (!snapshot.self) return yield* new Refused({ message: "A print or JSON run delivers nothing." })
    if (peerRunningEntry(entry, snapshot)) return yield* new Refused({ message: `#${index} is running already.` })
    if (entry.background && entry.project !== undefined && !placeOf(entry, snapshot)) {
      return yield* new Refused({
        message: `#${index} runs in ${entry.project}, which is missing. Move it here from /wakeup.`,
      })
    }
    const folder = placeOf(entry, snapshot)?.folder ?? snapshot.self.project ?? snapshot.self.cwd
    const isFree = entry.background ? !busyFolders(snapshot, snapshot.peers).includes(folder) : yield* host.isIdle
    yield* scheduler.runNow(entry, snapshot.self)
    return isFree
      ? `Running #${index}.`
      : `#${index} runs as soon as ${entry.background ? "its project's worker is free" : "this turn ends"}.`
  })

  const moveHere = Effect.fnUntraced(function* (index: number, session: Session) {
    const origin = yield* requests.originOf(session)
    return yield* wakeups.change((snapshot) =>
      Effect.map(orRefuse(findOpen(snapshot, index)), (entry) =>
        amended({ ...entry, ...addressOf(origin, snapshot) }, snapshot, `#${index} now comes to this conversation.`),
      ),
    )
  }, Effect.scoped)

  const snooze = Effect.fnUntraced(function* (index: number, session: Session) {
    const input = yield* ui.ask(`Snooze #${index} until? (10m, 14:30, tomorrow 9am)`, "10m")
    if (input === undefined) return undefined
    return yield* asUser({ action: "change", index, input: input.trim() || "10m" }, session)
  })

  const browse = Effect.fnUntraced(function* (session: Session) {
    const snapshot = yield* freshSnapshot
    const picked = yield* ui.sheet(agenda(snapshot, yield* waits.lastChecks(snapshot.plan.open)))
    if (picked === undefined) return undefined
    const { index, action, paused } = yield* orRefuse(findOpen(snapshot, Number(picked)))
    const choices = [
      { label: "Run now", act: runNow(index) },
      { label: "Snooze", act: snooze(index, session) },
      paused === undefined
        ? { label: "Pause", act: asUser({ action: "pause", index }, session) }
        : { label: "Resume", act: asUser({ action: "resume", index }, session) },
      { label: "Move here", act: moveHere(index, session) },
      { label: "Cancel it", act: asUser({ action: "cancel", index }, session) },
    ]
    const rows = choices.map(({ label }) => ({ line: [label], value: label }))
    const chosen = yield* ui.sheet({ title: `#${index} ${brief(action, 200)}`, rows })
    return yield* choices.find(({ label }) => label === chosen)?.act ?? Effect.undefined
  })

  const wakeup = Effect.fnUntraced(function* (command: WakeupCommand, session: Session) {
    switch (command.action) {
      case "agenda":
        return yield* browse(session)
      case "help":
        return WAKEUP_HELP
      case "history":
        return yield* ui.sheet(historySheet(yield* freshSnapshot, command.index))
      case "preview":
        return yield* ui.sheet(preview(yield* freshSnapshot, command.spanMs))
      case "run":
        return yield* runNow(command.index)
      case "continue":
        return yield* goOn(session)
      case "lift":
        return yield* Effect.scoped(wakeups.change((snapshot) => Effect.succeed(liftBrakes(snapshot))))
      default:
        return yield* asUser(command, session)
    }
  })

  const start = Effect.fnUntraced(function* (session: Session) {
    if (session.delivers !== "all")
      return yield* new Refused({ message: "Only a TUI or RPC Pi that you started can own delivery." })
    const owner = ownerOf(yield* peers.refresh)
    if (owner?.id === peers.id) return "This Pi already owns delivery."
    const question = owner && `Pid ${owner.pid} in ${shortenHome(owner.cwd, home)} owns delivery now.`
    if (question && !(yield* ui.confirm("Take over wake-ups?", question)))
      return `Pid ${owner.pid} still owns delivery.`
    return yield* Effect.as(peers.claim, "This Pi now owns delivery.")
  })

  return {
    wakeup,
    start,
    stop: Effect.as(peers.stop, "This Pi delivers no wake-ups until /wakeup-start."),
    // A plan that cannot be read offers no entries, and the command itself then says what is wrong.
    complete: (typed: string) =>
      Effect.match(store.read, {
        onSuccess: ({ open }) => wakeupCompletions(typed, open),
        onFailure: () => wakeupCompletions(typed, []),
      }),
  }
})
