// The commands that decide about a job's work, whether they are typed or come from a key in a list.
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { reply, toAnswer } from "../../domain/proposals/Reply.ts"
import { explain } from "../../domain/Text.ts"
import type { ReviewVerb } from "../../domain/View.ts"
import { Ui } from "../../services/Ui.ts"
import { orRefuse, Refused, Wakeups } from "../../services/Wakeups.ts"
import { Workplaces } from "../../services/Workplaces.ts"
import { makeKeeping } from "../proposals/keeping.ts"
import { makeRejecting } from "../proposals/rejecting.ts"
import { makeShowing } from "../proposals/showing.ts"

export const makeReview = Effect.gen(function* () {
  const ui = yield* Ui
  const wakeups = yield* Wakeups
  const workplaces = yield* Workplaces
  const deciding = { ...(yield* makeKeeping), ...(yield* makeRejecting) }
  const showing = yield* makeShowing

  const sendReply = (index: number, text: string) => wakeups.edit((snapshot) => reply(index, text, snapshot))

  /** Gives nothing if the user thinks better of it. */
  const askForReply = Effect.fnUntraced(function* (task: number) {
    const job = yield* orRefuse(toAnswer(task, yield* wakeups.freshSnapshot))
    const text = yield* ui.ask(
      [`Reply to #${task}: ${job.subject.title}`, job.last?.question].filter(Boolean).join("\n"),
      "",
    )
    return text?.trim() ? yield* sendReply(task, text) : undefined
  })

  const perform = Effect.fnUntraced(function* (
    verb: ReviewVerb,
    index: number,
    name?: string,
  ): Effect.fn.Return<string | undefined, Error> {
    // Changes that a job still has in its copy belong to its proposal. Stored later, they would miss this decision.
    yield* workplaces.rescueCopies
    switch (verb) {
      case "branch":
        return yield* deciding.keepAsBranch(index, name)
      case "reply":
        return yield* askForReply(index)
      default:
        return yield* deciding[verb](index)
    }
  })

  /** A fault of the disk does not say which proposal it met. */
  const decide: typeof perform = (verb, index, name) =>
    Effect.mapError(perform(verb, index, name), (error) =>
      Predicate.isTagged(error, "PlatformError")
        ? new Refused({ message: `Cannot ${verb} #${index}: ${explain(error)}` })
        : error,
    )

  /** One that is refused does not stop the rest, and the command fails if any is. */
  const decideEach = Effect.fnUntraced(function* (verb: ReviewVerb, indexes: ReadonlyArray<number>, name?: string) {
    const results = yield* Effect.forEach(indexes, (index) => Effect.result(decide(verb, index, name)))
    const message = results.map(Result.match({ onSuccess: (answer) => answer ?? "", onFailure: explain })).join("\n")
    return results.some(Result.isFailure) ? yield* new Refused({ message }) : message
  })

  return { ...showing, sendReply, decide, decideEach }
})

export type Review = Effect.Success<typeof makeReview>
