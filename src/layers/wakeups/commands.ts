// `/wakeup`, `/wakeup-start` and `/wakeup-stop`.
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { shortenHome } from "../../domain/Place.ts"
import { brief, type Completion } from "../../domain/View.ts"
import { addressOf } from "../../domain/wakeups/Booking.ts"
import { completions } from "../../domain/wakeups/Completion.ts"
import { amended, findOpen, lift } from "../../domain/wakeups/Edits.ts"
import { preview } from "../../domain/wakeups/Preview.ts"
import { type Command, HELP, parseCommand, type Request } from "../../domain/wakeups/Request.ts"
import { ownerOf, placeOf, selfIn } from "../../domain/wakeups/Routing.ts"
import { agenda, history } from "../../domain/wakeups/Sheets.ts"
import { liveRunner } from "../../domain/wakeups/Standing.ts"
import { Environment } from "../../services/Environment.ts"
import { Peers } from "../../services/Peers.ts"
import { PiHost, type Session } from "../../services/PiHost.ts"
import { PlanStore } from "../../services/PlanStore.ts"
import { Scheduler } from "../../services/Scheduler.ts"
import { Refused, Wakeups } from "../../services/Wakeups.ts"
import { explain } from "../files.ts"
import { answer, lookAfresh, originOf } from "./requests.ts"
import { orRefuse } from "./Wakeups.ts"

const asUser = (request: Request, session: Session) => answer(request, { session, by: "user" })

const runNow = Effect.fnUntraced(function* (index: number) {
  const situation = yield* lookAfresh
  const entry = yield* orRefuse(findOpen(situation, index))
  const self = selfIn(situation)
  if (!self) return yield* new Refused({ message: "A print or JSON run delivers nothing." })
  if (liveRunner(entry, situation)) return yield* new Refused({ message: `#${index} is running already.` })
  if (entry.background && entry.project !== undefined && !placeOf(entry, situation)) {
    return yield* new Refused({
      message: `#${index} runs in ${entry.project}, which is gone. Move it here from /wakeup.`,
    })
  }
  const isFree = entry.background || (yield* (yield* PiHost).isIdle)
  yield* (yield* Scheduler).runNow(entry, self)
  return isFree ? `Running #${index}.` : `#${index} runs as soon as this turn ends.`
})

const moveHere = Effect.fnUntraced(function* (index: number, session: Session) {
  const origin = yield* originOf(session)
  return yield* (yield* Wakeups).change((situation) =>
    Result.map(findOpen(situation, index), (entry) =>
      amended({ ...entry, ...addressOf(origin, situation) }, situation, `#${index} now comes to this conversation.`),
    ),
  )
})

const snooze = Effect.fnUntraced(function* (index: number, session: Session) {
  const input = yield* (yield* PiHost).ask(`Snooze #${index} until? (10m, 14:30, tomorrow 9am)`, "10m")
  return input === undefined
    ? undefined
    : yield* asUser({ action: "schedule", index, input: input.trim() || "10m" }, session)
})

const browse = Effect.fnUntraced(function* (session: Session) {
  const host = yield* PiHost
  const situation = yield* lookAfresh
  const picked = yield* host.sheet(agenda(situation))
  if (picked === undefined) return undefined
  const { index, action, paused } = yield* orRefuse(findOpen(situation, Number(picked)))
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
  const chosen = yield* host.sheet({ title: `#${index} ${brief(action, 200)}`, rows })
  return yield* choices.find(({ label }) => label === chosen)?.act ?? Effect.undefined
})

const perform = Effect.fnUntraced(function* (command: Command, session: Session) {
  const host = yield* PiHost
  switch (command.action) {
    case "agenda":
      return yield* browse(session)
    case "help":
      return HELP
    case "history":
      return yield* host.sheet(history(yield* lookAfresh, command.index))
    case "preview":
      return yield* host.sheet(preview(yield* lookAfresh, command.spanMs))
    case "run":
      return yield* runNow(command.index)
    case "lift":
      return yield* (yield* Wakeups).change((situation) => Result.succeed(lift(situation)))
    default:
      return yield* asUser(command, session)
  }
})

/** Commands answer through a notice, whether they succeed or fail. */
const noticed = Effect.fnUntraced(function* <R>(
  reply: Effect.Effect<string | undefined, { readonly message: string }, R>,
) {
  const { notify } = yield* PiHost
  yield* Effect.matchEffect(reply, {
    onSuccess: (text) => (text === undefined ? Effect.void : notify(text)),
    onFailure: (error) => notify(explain(error), "error"),
  })
})

export const wakeupCommand = Effect.fnUntraced(function* (args: string, session: Session) {
  return yield* perform(yield* orRefuse(parseCommand(args)), session)
}, noticed)

export const startCommand = Effect.fnUntraced(function* (session: Session) {
  const peers = yield* Peers
  if (session.delivers !== "all")
    return yield* new Refused({ message: "Only a TUI or RPC Pi that you started can own delivery." })
  const owner = ownerOf(yield* peers.refresh)
  if (owner?.id === peers.id) return "This Pi already owns delivery."
  if (owner) {
    const where = shortenHome(owner.cwd, (yield* Environment).home)
    const isWanted = yield* (yield* PiHost).confirm(
      "Take over wake-ups?",
      `Pid ${owner.pid} in ${where} owns delivery now.`,
    )
    if (!isWanted) return `Pid ${owner.pid} still owns delivery.`
  }
  yield* peers.claim
  return "This Pi now owns delivery."
}, noticed)

export const stopCommand = noticed(
  Effect.as(
    Effect.flatMap(Peers, (peers) => peers.stop),
    "This Pi delivers no wake-ups until /wakeup-start.",
  ),
)

export const completeWakeup = (typed: string): Effect.Effect<Array<Completion>, never, PlanStore> =>
  Effect.flatMap(PlanStore, (store) => store.read).pipe(
    // The command itself says what is wrong with the plan.
    Effect.match({ onSuccess: (plan) => completions(typed, plan.open), onFailure: () => completions(typed, []) }),
  )
