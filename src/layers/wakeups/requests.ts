// Answers a request, whether the model made it through the tool or the user through `/wakeup`.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as Path from "effect/Path"
import * as Result from "effect/Result"
import { brief } from "../../domain/View.ts"
import { book, conditionFolder, store } from "../../domain/wakeups/Booking.ts"
import { consentText } from "../../domain/wakeups/Receipt.ts"
import * as Edits from "../../domain/wakeups/Edits.ts"
import type { Entry } from "../../domain/wakeups/Entry.ts"
import { powersOf } from "../../domain/wakeups/Powers.ts"
import { describeAll, describeOne } from "../../domain/wakeups/Report.ts"
import { parseIndex, type Request, withKnownKeys } from "../../domain/wakeups/Request.ts"
import { type Origin, ownerOf } from "../../domain/wakeups/Routing.ts"
import type { Situation } from "../../domain/wakeups/Situation.ts"
import { Environment } from "../../services/Environment.ts"
import { Peers } from "../../services/Peers.ts"
import { PiHost, type Session } from "../../services/PiHost.ts"
import { Refused, Wakeups } from "../../services/Wakeups.ts"
import { explain } from "../files.ts"
import { placeOfPi } from "../project.ts"
import { orRefuse } from "./Wakeups.ts"

/** Runs a condition once through Pi's `bash` tool, so that the user's guards see it. */
export type Vet = (command: string, folder: string) => Effect.Effect<void, Refused>

export type Caller = { readonly session: Session } & (
  | { readonly by: "user" }
  | { readonly by: "model"; readonly vet: Vet }
)

const MAX_MODELS_NAMED = 8

export const originOf = Effect.fnUntraced(function* ({ id, cwd }: Session) {
  return { ...(yield* placeOfPi(cwd)), session: id } satisfies Origin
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

const allowBackground = Effect.fnUntraced(function* (entry: Entry, situation: Situation) {
  const isAllowed = yield* (yield* PiHost).confirm(
    "Let this run unwatched, in the background?",
    consentText(entry, situation),
  )
  if (isAllowed) return
  const cause =
    isAllowed === undefined ? "needs the user's consent, and nobody can be asked here" : "was declined by the user"
  return yield* new Refused({ message: `A background run ${cause}. Schedule it without "background".` })
})

/** Asks and vets, which take time and so come before the lock. Gives what was allowed. */
const approve = Effect.fnUntraced(function* (entry: Entry, origin: Origin, caller: Caller, situation: Situation) {
  if (caller.by === "model" && entry.condition !== undefined)
    yield* caller.vet(entry.condition, conditionFolder(entry, origin, situation))
  if (caller.by === "model" && entry.background) yield* allowBackground(entry, situation)
  return powersOf(entry)
})

const schedule = Effect.fnUntraced(function* (request: Request, origin: Origin, caller: Caller) {
  const peers = yield* Peers
  const askedMs = yield* Clock.currentTimeMillis
  const known = yield* peers.known
  const isStopped = known.some(({ id, stopped }) => id === peers.id && stopped)

  let approved: ReadonlyArray<string> = []
  if (request.if || request.background || request.model || request.index !== undefined || isStopped) {
    const before = yield* lookAfresh
    const { entry } = yield* orRefuse(book(request, origin, askedMs, before))
    if (request.model && entry.model) yield* checkModel(entry.model)
    approved = yield* approve(entry, origin, caller, before)
    if (isStopped && !ownerOf(before.peers)) yield* peers.claim
  }

  return yield* (yield* Wakeups).change((situation) =>
    book(request, origin, askedMs, situation).pipe(
      Result.filterOrFail(
        ({ entry }) => Equal.equals(powersOf(entry), approved),
        ({ entry }) => `#${entry.index} changed meanwhile. Check it, and ask again.`,
      ),
      Result.map((booking) => store(booking, origin, situation)),
    ),
  )
})

export const answer = Effect.fn("requests.answer")(
  function* (request: Request, caller: Caller) {
    const { change, look } = yield* Wakeups
    const { action } = request
    const origin = yield* originOf(caller.session)
    const index = request.index ?? (action === "schedule" ? undefined : parseIndex(request.input ?? ""))
    if (caller.by === "model" && index !== undefined) yield* orRefuse(Edits.withinReach(yield* look, index, origin))

    if (action === "schedule") return yield* schedule(request, origin, caller)
    if (action === "done") return yield* change((situation) => Edits.done(situation, index, caller.by))
    if (action === "check") {
      const situation = yield* lookAfresh
      return index === undefined ? describeAll(situation, origin) : yield* orRefuse(describeOne(situation, index))
    }
    if (index !== undefined) return yield* change((situation) => Edits[action](situation, index, caller.by))
    const message = `"${action}" needs the entry's index: {"action": "${action}", "index": 3}. "check" lists them.`
    return yield* new Refused({ message })
  },
  Effect.mapError((error) => new Refused({ message: explain(error) })),
)

/** A call of the `wakeup` tool. `reply` is for the user too, and `text` adds what only the model needs. */
export const callTool = Effect.fnUntraced(function* (
  request: Request,
  { session, vet }: { readonly session: Session; readonly vet: Vet },
) {
  const recipes = `Recipes: ${(yield* Path.Path).join((yield* Environment).packageDir, "docs", "recipes.md")}`
  const reply = yield* orRefuse(withKnownKeys(request)).pipe(
    Effect.andThen(answer(request, { session, by: "model", vet })),
    Effect.mapError(({ message }) => new Refused({ message: `${message}\n${recipes}` })),
  )
  const advice: Partial<Record<Request["action"], string>> = {
    schedule: "Do not do the work now, and do not wait for it: you will be prompted.",
    check: recipes,
  }
  return { reply, text: [reply, advice[request.action]].filter(Boolean).join("\n") }
})
