// Routes the host's events and `/llmiterate` to the markers of the open session's project.
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as PubSub from "effect/PubSub"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { type Command, parseCommand, VERBS } from "../domain/markers/Command.ts"
import { placeOf, runnable, withStatus } from "../domain/markers/Ledger.ts"
import { globProblem } from "../domain/markers/Selection.ts"
import { brief, matching, printable } from "../domain/View.ts"
import { Markers } from "../services/Markers.ts"
import { PiHost } from "../services/PiHost.ts"
import { capture } from "./capture.ts"
import { explain, realPathToBe } from "./files.ts"
import { loop, UNTIL_NUDGED, UNTIL_RETRY } from "./loop.ts"
import { reset, run, scan } from "./markers/commands.ts"
import { type Current, makeFollower } from "./markers/follower.ts"
import { Project } from "./markers/Project.ts"
import { makeScreen } from "./markers/screen.ts"
import { addGlob } from "./markers/settings.ts"
import { undo } from "./markers/undo.ts"
import { noteWritten } from "./markers/watchers.ts"
import { why } from "./markers/why.ts"

/** Shows a command's answer, or its failure. */
const answer = Effect.fnUntraced(function* <R>(work: Effect.Effect<string | void, Error, R>) {
  const host = yield* PiHost
  yield* work.pipe(
    Effect.flatMap((text) => (text ? host.notify(text) : Effect.void)),
    Effect.catch((error) => host.notify(`llmiterate: ${explain(error)}`, "error")),
    Effect.catchDefect((defect) => host.notify(`llmiterate: ${String(defect)}`, "error")),
  )
})

const asWatcher = Effect.fnUntraced(function* ({ opened, off }: Current, { verb, argument }: Command) {
  if (opened === undefined) return off
  const board = yield* SubscriptionRef.get(opened.project.board)
  const { role } = board
  if (role._tag === "Off") return role.reason
  if (role._tag === "Starting") return "The watcher is still starting."
  if (role._tag === "Standby") return `This Pi is on standby: use /llmiterate ${verb} in the one with pid ${role.pid}.`
  const { jobs, saves } = yield* Deferred.await(opened.watching)
  return yield* Effect.gen(function* () {
    if (verb === "run") return yield* run(argument)
    if (verb === "reset") return yield* reset
    if (verb === "cancel") return (yield* jobs.cancel) ? undefined : "No job is running."
    if (verb === "undo") {
      const isBusy = withStatus(board.ledger, "running").length > 0
      return isBusy ? "A job is running. Wait for it, or end it with /llmiterate cancel." : yield* undo
    }
    if (board.scanned !== undefined) return "A scan is under way."
    // Pi takes no other input until a command returns.
    yield* Effect.forkIn(answer(scan(saves)), opened.scope, { startImmediately: true })
    return undefined
  }).pipe(Effect.provideService(Project, opened.project))
})

export const MarkersLive = Layer.effect(
  Markers,
  Effect.gen(function* () {
    const host = yield* PiHost
    const events = yield* host.subscribe
    const screen = yield* makeScreen
    const follower = yield* makeFollower(screen)

    const nudge = yield* Latch.make()
    const keepUp = Effect.gen(function* () {
      const session = yield* host.session
      const current = session && (yield* follower.follow(session, false))
      return current?.isUnread ? UNTIL_RETRY : UNTIL_NUDGED
    })
    yield* Effect.forkScoped(loop(nudge, keepUp))
    yield* Effect.gen(function* () {
      const event = yield* PubSub.take(events)
      if (event._tag === "Abandoned") yield* follower.close
      if (event._tag === "Opened") yield* nudge.open
    }).pipe(answer, Effect.forever, Effect.forkScoped)

    /** The nudge lets the loop try again if the settings could not be read. */
    const reread = (...args: Parameters<typeof follower.follow>) =>
      Effect.tap(follower.follow(...args), ({ isUnread }) => (isUnread ? nudge.open : Effect.void))

    const watch = Effect.fnUntraced(function* ({ root, session, settings }: Current, glob: string) {
      const problem = globProblem(glob)
      if (problem) return `Cannot watch "${brief(glob)}": ${problem}. Try /llmiterate watch src/**/*.ts`
      yield* addGlob(root, glob, settings.include)
      follower.grant(root, glob)
      const { off } = yield* reread(session, false)
      const trust = "Unless it already does, Pi will ask you to trust this folder at its next start."
      return `Added ${glob} to .pi/settings.json. ${off ?? trust}`
    })

    const command = Effect.fnUntraced(function* (args: string) {
      const parsed = parseCommand(args)
      const session = yield* host.session
      if (parsed === undefined) return `Unknown: ${brief(args)}. Try /llmiterate ${Object.keys(VERBS).join(", ")}.`
      if (session === undefined) return "No session is open."
      const current = yield* follower.reach(session)
      switch (parsed.verb) {
        case "toggle":
          return yield* screen.setPanel((was) => !was)
        case "show":
        case "status":
        case "hide":
          return yield* screen.setPanel(() => parsed.verb !== "hide")
        case "watch":
          return yield* watch(current, parsed.argument)
        case "reload": {
          const { off, settings } = yield* reread(session, true)
          return `Settings reread. ${off ?? `Included: ${settings.include.join(", ")}`}`
        }
        case "why":
          if (parsed.argument === "") return "Name a file: /llmiterate why src/main.ts"
          return current.off ?? (yield* why(parsed.argument, current, current.settings))
        default:
          return yield* asWatcher(current, parsed)
      }
    })

    const complete = Effect.fnUntraced(function* (args: string) {
      const ledger = yield* follower.peek()?.opened?.project.ledger ?? Effect.undefined
      const places = (ledger && args.startsWith("run ") ? runnable(ledger) : []).map((entry) => ({
        value: `run ${placeOf(entry)}`,
        label: printable(placeOf(entry)),
        description: printable(brief(entry.text)),
      }))
      const verbs = Object.entries(VERBS).map(([value, description]) => ({ value, label: value, description }))
      return matching(args, [...verbs, ...places])
    })

    const provide = yield* capture<Effect.Services<ReturnType<typeof command>>>()
    return Markers.of({
      command: (args) => provide(answer(command(args))),
      complete,
      // The user's edit must not fail because of this.
      toolWrites: (path, rewrite) =>
        realPathToBe(path).pipe(
          Effect.flatMap((real) => noteWritten(real, rewrite)),
          Effect.catch(Effect.logWarning),
          provide,
        ),
    })
  }),
)
