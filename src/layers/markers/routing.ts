// Takes a command to the part of an open project that carries it out.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { type MarkerCommand, quoteGlob } from "../../domain/markers/Command.ts"
import { dismissible, fileAndLine, runnable } from "../../domain/markers/Ledger.ts"
import { brief } from "../../domain/Text.ts"
import { showAnswer, Ui } from "../../services/Ui.ts"
import { makeMarkerCommands } from "./commands.ts"
import { Journal } from "./journal.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"
import { MarkerQueue } from "./queue.ts"
import { Undo } from "./undo.ts"
import { Watching } from "./watch.ts"

const FORCE = /^--force(\s+|$)|\s+--force$/

const make = Effect.gen(function* () {
  const scope = yield* Effect.scope
  const ledgerFile = yield* LedgerFile
  const panel = yield* Panel
  const project = yield* Project
  const ui = yield* Ui
  const { asWatcher, hasBegun } = yield* Watching
  const commands = yield* makeMarkerCommands

  const carryOut = Effect.fnUntraced(function* ({ verb, argument }: MarkerCommand) {
    if (verb === "run") return yield* commands.run(argument)
    if (verb === "dismiss") return yield* commands.dismiss(argument)
    if (verb === "reply") return yield* commands.reply(argument)
    if (verb === "reset") return yield* commands.reset
    if (verb === "cancel") return (yield* MarkerQueue.use((queue) => queue.cancel)) ? undefined : "No job is running."
    if (verb === "undo" || verb === "redo") {
      const place = argument.replace(FORCE, "")
      return yield* Undo.use((undo) => undo[verb](place, place !== argument))
    }
    const { scanned } = yield* SubscriptionRef.get(panel.board)
    if (scanned !== undefined) return "A scan is under way."
    // It is forked because Pi takes no other input until a command returns.
    yield* Effect.forkIn(showAnswer(ui, asWatcher(commands.scan)), scope, { startImmediately: true })
    return undefined
  })

  /** For the commands that only the watcher can carry out. */
  const command = Effect.fnUntraced(function* (parsed: MarkerCommand) {
    const { role } = yield* SubscriptionRef.get(panel.board)
    if (role._tag === "Off") return role.reason
    if (role._tag === "Starting") return "The watcher is still starting."
    if (role._tag === "Standby")
      return `This Pi is on standby: use /llmiterate ${parsed.verb} in the one with pid ${role.pid}.`
    return yield* asWatcher(carryOut(parsed))
  })

  /** What a verb can take. */
  const argumentsOf = Effect.fnUntraced(
    function* (verb: string) {
      const ledger = yield* ledgerFile.current
      if (verb === "unwatch")
        return (yield* project.settings).include.map((glob) => ({ word: quoteGlob(glob), about: "" }))
      if ((verb === "undo" || verb === "redo") && (yield* hasBegun)) {
        const jobs = yield* asWatcher(
          Journal.use((journal) => (verb === "undo" ? journal.undoable : journal.takenBack)),
        )
        const textOf = (id: number | undefined): string => ledger.entries.find((entry) => entry.id === id)?.text ?? ""
        return jobs.toReversed().map((job) => ({ word: fileAndLine(job), about: textOf(job.id) }))
      }
      const records = verb === "run" ? runnable(ledger) : verb === "dismiss" ? dismissible(ledger) : []
      return records.map((record) => ({ word: fileAndLine(record), about: record.text }))
    },
    // A key press is no place for an error. Nothing is offered, and the command can still be typed in full.
    Effect.orElseSucceed(() => []),
  )

  const placeOf = Effect.fnUntraced(function* (marker: string, title: string) {
    const records = runnable(yield* ledgerFile.current)
    const record = records.find(({ file, text }) => marker.startsWith(`${file}:`) && brief(text) === title)
    return record && fileAndLine(record)
  })

  return { command, argumentsOf, placeOf, count: commands.count, why: commands.why }
})

export class Routing extends Context.Service<Routing>()("pi-rouse/markers/Routing", { make }) {}

export const RoutingLive = Layer.effect(Routing, make)
