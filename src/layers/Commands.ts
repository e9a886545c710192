// Sends each command to its part of the product, shows the answer, and notes that the user is there.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Result from "effect/Result"
import { unattendedRuns } from "../domain/history/Usage.ts"
import { parseWakeupCommand } from "../domain/wakeups/requests/Parse.ts"
import { isOpenToRuns, USERS_ONLY } from "../domain/wakeups/requests/Request.ts"
import { type CommandCall, type CommandName, Commands } from "../services/Commands.ts"
import { History } from "../services/History.ts"
import { Markers } from "../services/Markers.ts"
import type { Session } from "../services/PiHost.ts"
import { Problems } from "../services/Problems.ts"
import { Requests } from "../services/Requests.ts"
import { showAnswer, Ui } from "../services/Ui.ts"
import { orRefuse, Refused } from "../services/Wakeups.ts"
import { makeWakeupCommands } from "./wakeups/commands.ts"
import { makeInbox } from "./wakeups/inbox.ts"
import { makeOwnTurns } from "./wakeups/ownTurns.ts"

const make = Effect.gen(function* () {
  const scope = yield* Effect.scope
  const historyFile = yield* History
  const markers = yield* Markers
  const problems = yield* Problems
  const requests = yield* Requests
  const ui = yield* Ui
  const ownTurns = yield* makeOwnTurns
  const inbox = yield* makeInbox
  const wakeups = yield* makeWakeupCommands(ownTurns.goOn, inbox)

  /** Starts the project's count of unattended runs afresh. */
  const attend = Effect.fnUntraced(function* (session: Session) {
    // What reaches a print run or another Pi's child comes from a script or a model, and not from the user.
    if (session.delivers !== "all") return
    const { project = "" } = yield* requests.originOf(session)
    if (unattendedRuns((yield* historyFile.known).usage, project) === 0) return
    yield* historyFile.append([{ v: 1, type: "attended", atMs: yield* Clock.currentTimeMillis, project }])
  }, Effect.catch(problems.show))

  const performForRun = Effect.fnUntraced(function* (name: CommandName, args: string, call: CommandCall) {
    const command = name === "wakeup" ? yield* orRefuse(parseWakeupCommand(args)) : undefined
    if (!command || !isOpenToRuns(command)) return yield* new Refused({ message: USERS_ONLY })
    return yield* wakeups.wakeup(command, call)
  })

  const perform = Effect.fnUntraced(function* (name: CommandName, args: string, call: CommandCall) {
    const { session } = call
    if (call.isInRun) return yield* performForRun(name, args, call)
    const command = parseWakeupCommand(args)
    // `/wakeup resume` goes first, or it would find the brake lifted already and say that none was on.
    if (name === "wakeup" && Result.getOrUndefined(command)?.action === "lift") {
      return yield* Effect.tap(wakeups.wakeup({ action: "lift" }, call), attend(session))
    }
    yield* attend(session)
    // Whoever works only with markers may never send a message.
    if (name === "llmiterate") return yield* Effect.andThen(inbox.typed(session, "markers"), markers.command(args))
    if (name === "wakeup") return yield* wakeups.wakeup(yield* orRefuse(command), call)
    return yield* name === "wakeup-start" ? wakeups.start(session) : wakeups.stop
  })

  return Commands.of({
    run: (name, args, call) => Effect.withSpan(showAnswer(ui, perform(name, args, call)), `/${name}`),
    complete: (name, args) => {
      if (name === "llmiterate") return markers.complete(args)
      return name === "wakeup" ? wakeups.complete(args) : Effect.succeed([])
    },
    typed: (session) =>
      Effect.all([ownTurns.typed(session), attend(session), inbox.typed(session)]).pipe(
        Effect.forkIn(scope, { startImmediately: true }),
        Effect.asVoid,
      ),
  })
})

export const CommandsLive = Layer.effect(Commands, make)
