// Answers a request, whether the model made it through the tool or the user through `/wakeup`.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Path from "effect/Path"
import * as Result from "effect/Result"
import { brief } from "../../domain/View.ts"
import { book, confirm, type Origin } from "../../domain/wakeups/Booking.ts"
import * as Edits from "../../domain/wakeups/Edits.ts"
import type { Entry } from "../../domain/wakeups/Entry.ts"
import { describeAll, describeOne } from "../../domain/wakeups/Report.ts"
import { parseIndex, type Request } from "../../domain/wakeups/Request.ts"
import { ownerOf, placeOf } from "../../domain/wakeups/Routing.ts"
import type { Situation } from "../../domain/wakeups/Situation.ts"
import { formatBoth } from "../../domain/wakeups/Time.ts"
import { Environment } from "../../services/Environment.ts"
import { Peers } from "../../services/Peers.ts"
import { PiHost, type Session } from "../../services/PiHost.ts"
import { Refused, Wakeups } from "../../services/Wakeups.ts"
import { explain, orMissing } from "../files.ts"
import { locate } from "../project.ts"

export interface Caller {
  readonly session: Session
  /** Only for the model: runs a condition once through Pi's `bash` tool, so that the user's guards see it. */
  readonly vet?: (command: string, folder: string) => Effect.Effect<void, Refused>
}

const MAX_MODELS_NAMED = 8

export const orRefuse = <A>(result: Result.Result<A, string>): Effect.Effect<A, Refused> =>
  Effect.fromResult(Result.mapError(result, (message) => new Refused({ message })))

export const originOf = Effect.fnUntraced(function* ({ id, cwd }: Session) {
  const place = (yield* orMissing(locate(cwd))) ?? { folder: cwd, project: undefined }
  return { ...place, session: id } satisfies Origin
})

/** The situation with the peers as they are now, which a print run has never looked at. */
export const lookAfresh = Effect.gen(function* () {
  yield* (yield* Peers).refresh
  return yield* (yield* Wakeups).look
})

const checkModel = Effect.fnUntraced(function* (model: string) {
  const models = yield* (yield* PiHost).models
  if (models.includes(model)) return
  const known = models.slice(0, MAX_MODELS_NAMED).join(", ") + (models.length > MAX_MODELS_NAMED ? ", …" : "")
  return yield* new Refused({ message: `The model ${brief(model)} is unknown, or has no key. Available: ${known}` })
})

const allowBackground = Effect.fnUntraced(function* (entry: Entry, { zone }: Situation) {
  const when = entry.rule ? `every ${entry.rule.text}` : `at ${formatBoth(entry.slotMs, zone())}`
  const terms = `${when}, in ${entry.project ?? "the owner's folder"}, on ${entry.model ?? "the chat's model"}`
  const isAllowed = yield* (yield* PiHost).confirm(
    "Let this run in the background?",
    `${entry.action}\n\nIt runs unwatched ${terms}.`,
  )
  if (isAllowed) return
  const cause =
    isAllowed === undefined ? "needs the user's consent, and nobody can be asked here" : "was declined by the user"
  return yield* new Refused({ message: `A background run ${cause}. Schedule it without "background".` })
})

const schedule = Effect.fnUntraced(function* (request: Request, { session, vet }: Caller) {
  const wakeups = yield* Wakeups
  const peers = yield* Peers
  const askedMs = yield* Clock.currentTimeMillis
  const origin = yield* originOf(session)

  // Asking and vetting take time, so they come before the lock.
  if (request.if || request.background || request.model || request.index !== undefined) {
    const situation = yield* wakeups.look
    const { entry } = yield* orRefuse(book(request, origin, askedMs, situation))
    const folder = placeOf(entry, situation)?.folder ?? (entry.project && origin.project) ?? origin.folder
    if (request.model && entry.model) yield* checkModel(entry.model)
    if (vet && entry.condition !== undefined) yield* vet(entry.condition, folder)
    if (vet && entry.background) yield* allowBackground(entry, situation)
  }

  const known = yield* peers.known
  if (known.some(({ id, stopped }) => id === peers.id && stopped) && !ownerOf(known)) {
    // Only a request that will be met starts a stopped Pi.
    yield* orRefuse(book(request, origin, askedMs, yield* wakeups.look))
    yield* peers.claim
  }
  return yield* wakeups.change((situation) =>
    Result.map(book(request, origin, askedMs, situation), (booking) => confirm(booking, origin, situation)),
  )
})

export const answer = Effect.fn("requests.answer")(
  function* (request: Request, caller: Caller) {
    const { change } = yield* Wakeups
    const { action } = request
    if (action === "schedule") return yield* schedule(request, caller)
    const index = request.index ?? parseIndex(request.input ?? "")
    if (action === "check") {
      const situation = yield* lookAfresh
      if (index !== undefined) return yield* orRefuse(describeOne(situation, index))
      return describeAll(situation, yield* originOf(caller.session))
    }
    if (action === "done") return yield* change((situation) => Edits.done(situation, index))
    if (index === undefined) {
      return yield* new Refused({
        message: `"${action}" needs the entry's index: {"action": "${action}", "index": 3}. "check" lists them.`,
      })
    }
    if (action === "pause")
      return yield* change((situation) => Edits.pause(situation, index, caller.vet ? "by the agent" : "by the user"))
    return yield* change((situation) => Edits[action](situation, index))
  },
  Effect.mapError((error) => new Refused({ message: explain(error) })),
)

/** A call of the `wakeup` tool. `reply` is for the user too, and `text` adds what only the model needs. */
export const callTool = Effect.fnUntraced(function* (request: Request, caller: Required<Caller>) {
  const recipes = `Recipes: ${(yield* Path.Path).join((yield* Environment).packageDir, "docs", "recipes.md")}`
  const reply = yield* Effect.mapError(
    answer(request, caller),
    ({ message }) => new Refused({ message: `${message}\n${recipes}` }),
  )
  const advice: Partial<Record<Request["action"], string>> = {
    schedule: "Do not do the work now, and do not wait for it: you will be prompted.",
    check: recipes,
  }
  return { reply, text: [reply, advice[request.action]].filter(Boolean).join("\n") }
})
