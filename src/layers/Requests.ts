// Sends each request to its action, keeps the model to its own project, and adds the advice that only the model needs.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Result from "effect/Result"
import { explain } from "../domain/Text.ts"
import * as Edits from "../domain/wakeups/requests/Edits.ts"
import type { Asker } from "../domain/wakeups/requests/Edits.ts"
import type { ToolRequest } from "../domain/wakeups/requests/Request.ts"
import { isNone } from "../domain/wakeups/requests/Schedule.ts"
import { readToolCall } from "../domain/wakeups/requests/ToolCall.ts"
import type { Origin } from "../domain/wakeups/Routing.ts"
import { describeAll, describeOne } from "../domain/wakeups/shown/Report.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { PiHost, type Session } from "../services/PiHost.ts"
import { Repositories } from "../services/Repositories.ts"
import { type Caller, isFromModel, Requests } from "../services/Requests.ts"
import { Runner } from "../services/Runner.ts"
import { Waits } from "../services/Waits.ts"
import { orRefuse, Refused, Wakeups } from "../services/Wakeups.ts"
import { makeScheduling } from "./wakeups/scheduling.ts"

const make = Effect.gen(function* () {
  const { join } = yield* Path.Path
  const { home, packageDir } = yield* Environment
  const files = yield* Files
  const host = yield* PiHost
  const repositories = yield* Repositories
  const runner = yield* Runner
  const waits = yield* Waits
  const wakeups = yield* Wakeups
  const { schedule, allowResume } = yield* makeScheduling
  const recipes = `Recipes: ${join(packageDir, "docs", "recipes.md")}`

  const originOf = Effect.fnUntraced(
    function* ({ id, cwd }: Session): Effect.fn.Return<Origin, Error> {
      const { folder = cwd, project } = (yield* files.locate(cwd, home)) ?? {}
      const head = project === undefined ? undefined : yield* repositories.glance(project)
      const model = yield* host.modelInUse
      return { folder, project, session: id, branch: head?.branch, repository: head?.mark, model }
    },
    Effect.mapError((error) => new Refused({ message: `Cannot tell which project this is: ${explain(error)}` })),
  )

  /** The model may have given an index only because it must give one, so it gets the list too. */
  const report = Effect.fnUntraced(function* (index: number | undefined, origin: Origin, by: Asker) {
    const snapshot = yield* wakeups.freshSnapshot
    if (index === undefined) return describeAll(snapshot, origin)
    const checks = yield* waits.lastChecks(snapshot.plan.open.filter((entry) => entry.index === index))
    if (by === "user") return yield* orRefuse(describeOne(snapshot, index, checks, false))
    const one = Result.flatMap(Edits.withinReach(snapshot, index, origin), () =>
      describeOne(snapshot, index, checks, true),
    )
    // An index of 0 may be only a filler, so it is never refused.
    const text = index === 0 ? Result.merge(one) : yield* orRefuse(one)
    return `${text}\n\n${describeAll(snapshot, origin)}`
  })

  const reply = Effect.fnUntraced(function* (request: ToolRequest, caller: Caller) {
    const { action, index, until } = request
    const origin = yield* originOf(caller.session)
    if (action === "check") return yield* report(index, origin, caller.by)
    if (isFromModel(caller) && index !== undefined)
      yield* orRefuse(Edits.withinReach(yield* wakeups.snapshot, index, origin))

    if (action === "schedule") return yield* schedule(request, origin, caller)
    if (action === "done") return yield* wakeups.edit((snapshot) => Edits.done(snapshot, index, caller.by))
    if (index === undefined) {
      return yield* new Refused({
        message: `"${action}" needs the entry's index: {"action": "${action}", "index": 3}. "check" lists them.`,
      })
    }
    if (action === "change") return yield* schedule(request, origin, caller)
    const endsPause = action === "resume" || (action === "pause" && until !== undefined)
    if (endsPause && caller.by === "model") yield* allowResume(index)
    return yield* wakeups.edit((snapshot) => Edits[action](snapshot, index, caller.by, until))
  })

  const replyToModel = Effect.fnUntraced(
    function* (call: ToolRequest, caller: Caller) {
      const { request, note } = yield* orRefuse(readToolCall(call, yield* runner.hasChat))
      return [yield* reply(request, caller), note].filter(Boolean).join("\n")
    },
    Effect.catchTag("Refused", ({ message }) => new Refused({ message: `${message}\n${recipes}`, reply: message })),
  )

  const advice: Partial<Record<ToolRequest["action"], string>> = {
    schedule: "Do not do the work now, and do not wait for it: you will be prompted.",
    change: "Do not wait for it.",
    check: recipes,
  }

  const adviceFor = ({ action, watch, background }: ToolRequest): string | undefined => {
    const setsWatch = (action === "schedule" || action === "change") && watch?.trim() && !isNone(watch)
    // A watch never fires for what its command prints already.
    if (setsWatch) return "If its present output calls for the work, do that now. Do not wait for a change."
    if (action === "schedule" && background)
      return "Do not do the work yourself. Its report goes to the user, not to you."
    return advice[action]
  }

  const answer = Effect.fn("Requests.answer")(function* (request: ToolRequest, caller: Caller) {
    yield* Effect.annotateCurrentSpan("action", request.action)
    const text = yield* caller.by === "model" ? replyToModel(request, caller) : reply(request, caller)
    return { reply: text, text: [text, adviceFor(request)].filter(Boolean).join("\n") }
  })

  return Requests.of({ originOf, answer })
})

export const RequestsLive = Layer.effect(Requests, make)
