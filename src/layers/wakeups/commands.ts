// `/wakeup`, `/wakeup-start` and `/wakeup-stop`. Each gives its answer for the user.
import * as Effect from "effect/Effect"
import { runningJobs } from "../../domain/history/Jobs.ts"
import { inboxJobs, inboxSheet, openProposals } from "../../domain/jobs/InboxView.ts"
import type { Job } from "../../domain/jobs/Job.ts"
import { jobJson } from "../../domain/jobs/JobViews.ts"
import { shortenHome } from "../../domain/Paths.ts"
import { ownerOf } from "../../domain/Peer.ts"
import { undoable } from "../../domain/proposals/Choices.ts"
import { brief, firstFew, jsonText, plural } from "../../domain/Text.ts"
import { wakeupCompletions } from "../../domain/wakeups/requests/Completions.ts"
import { allFor, each, findOpen, liftBrakes, withinReach } from "../../domain/wakeups/requests/Edits.ts"
import { WAKEUP_HELP } from "../../domain/wakeups/requests/Help.ts"
import type { WakeupCommand } from "../../domain/wakeups/requests/Request.ts"
import { belongsTo } from "../../domain/wakeups/Routing.ts"
import { problemLine } from "../../domain/wakeups/shown/Notices.ts"
import { preview } from "../../domain/wakeups/shown/Preview.ts"
import { entryJson } from "../../domain/wakeups/shown/Report.ts"
import { agenda, historySheet, latestJobs } from "../../domain/wakeups/shown/Sheets.ts"
import type { Snapshot } from "../../domain/wakeups/Snapshot.ts"
import { statuses } from "../../domain/wakeups/Status.ts"
import type { CommandCall } from "../../services/Commands.ts"
import { Environment } from "../../services/Environment.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Peers } from "../../services/Peers.ts"
import type { Session } from "../../services/PiHost.ts"
import { PlanStore } from "../../services/PlanStore.ts"
import { type RequestError, Requests } from "../../services/Requests.ts"
import { Timer } from "../../services/Timer.ts"
import { Ui } from "../../services/Ui.ts"
import { Waits } from "../../services/Waits.ts"
import { orRefuse, Refused, Wakeups } from "../../services/Wakeups.ts"
import { inPieces } from "../internal/inPieces.ts"
import { makeBrowser } from "./browser.ts"
import { makeEntryActions } from "./entryActions.ts"
import type { Inbox } from "./inbox.ts"
import { makeReview } from "./review.ts"

export const makeWakeupCommands = Effect.fnUntraced(function* (
  goOn: (session: Session) => Effect.Effect<string, RequestError>,
  inbox: Inbox,
) {
  const { home } = yield* Environment
  const folders = yield* JobFolders
  const peers = yield* Peers
  const requests = yield* Requests
  const store = yield* PlanStore
  const timer = yield* Timer
  const ui = yield* Ui
  const waits = yield* Waits
  const wakeups = yield* Wakeups

  const actions = yield* makeEntryActions
  const review = yield* makeReview
  const { browse, showDiff } = yield* makeBrowser(actions, review, inbox)

  const editEach = Effect.fnUntraced(function* (
    { verb, indexes, until }: Extract<WakeupCommand, { action: "each" }>,
    { session, isInRun }: CommandCall,
  ) {
    const all = indexes === "all" ? allFor(verb, yield* wakeups.freshSnapshot, yield* requests.originOf(session)) : []
    const chosen = indexes === "all" ? all.map(({ index }) => index) : indexes
    if (isInRun) {
      const snapshot = yield* wakeups.snapshot
      const origin = yield* requests.originOf(session)
      for (const index of chosen) yield* orRefuse(withinReach(snapshot, index, origin))
    }
    if (verb === "cancel" && all.length > 0) {
      const lines = all.map(({ index, action }) => `#${index} ${brief(action, 60)}`)
      const list = firstFew(lines, 8).join("\n")
      const isSure = yield* ui.confirm(`Cancel ${plural(all.length, "entry", "entries")}?`, list, "No")
      if (isSure === undefined)
        return yield* new Refused({
          message: `Nobody can be asked here, so give the numbers: /wakeup cancel ${chosen.join(" ")}`,
        })
      if (!isSure) return "Nothing was cancelled."
    }
    return yield* wakeups.edit((snapshot) => each(snapshot, verb, chosen, until))
  })

  const asJson = Effect.fnUntraced(function* (
    { of, index }: Extract<WakeupCommand, { action: "json" }>,
    session: Session,
  ) {
    const snapshot = yield* wakeups.freshSnapshot
    const { history, plan } = snapshot
    if (of !== "check") {
      const jobs = of === "inbox" ? inboxJobs(history) : latestJobs(snapshot, index)
      const toJson = (job: Job) => Effect.map(folders.read(job), (texts) => jobJson(job, texts, snapshot, history))
      return jsonText({ runs: yield* Effect.forEach(jobs, toJson, { concurrency: 8 }) })
    }
    const origin = yield* requests.originOf(session)
    const open =
      index === undefined
        ? plan.open.filter((entry) => belongsTo(entry, origin, snapshot))
        : [yield* orRefuse(findOpen(snapshot, index))]
    const checks = yield* waits.lastChecks(open)
    const list = statuses(snapshot, open).map((status) => entryJson(status, snapshot, checks.get(status.entry.index)))
    return jsonText({ entries: list, problems: [...snapshot.warnings, ...plan.problems.map(problemLine)] })
  })

  /** An editor such as `code` returns at once, and its save is then taken like any other. */
  const editPlan = Effect.map(ui.edit(store.path), (hasOpened) => (hasOpened ? undefined : `The plan is ${store.path}`))

  const agendaSheet = Effect.fnUntraced(function* (snapshot: Snapshot) {
    const activities = new Map<number, string>()
    for (const job of runningJobs(snapshot.history.jobs)) {
      const activity = yield* folders.activityOf(job)
      if (activity !== undefined && job.subject.kind === "wakeup") activities.set(job.subject.index, activity)
    }
    return agenda(snapshot, { checks: yield* waits.lastChecks(snapshot.plan.open), activities })
  })

  const showPreview = Effect.fnUntraced(function* (spanMs: number) {
    const snapshot = yield* wakeups.freshSnapshot
    yield* ui.sheet(yield* inPieces(preview(snapshot, spanMs)))
  })

  const wakeup = Effect.fnUntraced(function* (command: WakeupCommand, call: CommandCall) {
    const { session } = call
    switch (command.action) {
      case "agenda":
        return yield* browse(agendaSheet, call)
      case "list":
        if (command.of === "history")
          return yield* browse((snapshot) => Effect.succeed(historySheet(snapshot, command.index)), call)
        yield* inbox.opened
        return yield* browse((snapshot, decided) => Effect.succeed(inboxSheet(snapshot, decided)), call)
      case "diff":
        return yield* showDiff(command.index, call)
      case "decide":
        return yield* review.decideEach(command.verb, command.indexes, command.name)
      case "reply":
        return yield* review.sendReply(command.index, command.text)
      case "clear":
        return yield* Effect.as(inbox.markSeen(), "All jobs are marked as seen.")
      case "json":
        return yield* asJson(command, session)
      case "help":
        return WAKEUP_HELP
      case "preview":
        return yield* showPreview(command.spanMs)
      case "edit":
        return yield* editPlan
      case "run":
        return yield* actions.runNow(command.index)
      case "snooze":
        return yield* actions.snooze(command.index, command.when, session, call.isInRun)
      case "skip":
        return yield* actions.skip(command.index)
      case "each":
        return yield* editEach(command, call)
      case "continue":
        return yield* goOn(session)
      case "timer":
        if (command.verb === "on") return yield* timer.turnOn(command.isSure)
        return yield* command.verb === "off" ? timer.turnOff : timer.status
      case "lift":
        return yield* wakeups.change(liftBrakes)
      default:
        return yield* actions.asUser(command, session, call.isInRun)
    }
  })

  const start = Effect.fnUntraced(function* (session: Session) {
    if (session.delivers !== "all")
      return yield* new Refused({ message: "Only a TUI or RPC Pi that you started can own delivery." })
    const owner = ownerOf(yield* peers.refresh)
    if (owner?.id === peers.id) return "This Pi already owns delivery."
    if (owner) {
      const question = `Pid ${owner.pid} in ${shortenHome(owner.cwd, home)} owns delivery now.`
      const isSure = yield* ui.confirm("Take over wake-ups?", question)
      if (!isSure) return `Pid ${owner.pid} still owns delivery.`
    }
    yield* peers.claim
    return "This Pi now owns delivery."
  })

  return {
    wakeup,
    start,
    stop: Effect.as(peers.stop, "This Pi delivers no wake-ups until /wakeup-start."),
    // A plan that cannot be read offers no entries, and the command itself then says what is wrong.
    complete: (typed: string) =>
      Effect.match(wakeups.snapshot, {
        onSuccess: ({ plan, history }) =>
          wakeupCompletions(typed, plan.open, (verb) =>
            verb === "undo" ? undoable(history.jobs) : openProposals(history),
          ),
        onFailure: () => wakeupCompletions(typed, [], () => []),
      }),
  }
})
