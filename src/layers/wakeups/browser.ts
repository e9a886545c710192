// Lets the user pick an entry or a job from a list, look at it, and act on it. Esc goes back to the list.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import { jobById } from "../../domain/history/Jobs.ts"
import { folderOf, isFinished, Job } from "../../domain/jobs/Job.ts"
import { jobForModel, pastJobCard } from "../../domain/jobs/JobViews.ts"
import { actionOf } from "../../domain/jobs/PastWork.ts"
import { expandHome, shortenHome } from "../../domain/Peer.ts"
import type { Entry } from "../../domain/plan/Entry.ts"
import type { Card, Sheet } from "../../domain/View.ts"
import { belongsTo, type Origin } from "../../domain/wakeups/Routing.ts"
import { entryCard } from "../../domain/wakeups/shown/Sheets.ts"
import type { Snapshot } from "../../domain/wakeups/Snapshot.ts"
import type { CommandCall } from "../../services/Commands.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Markers } from "../../services/Markers.ts"
import { PiHost, type Session } from "../../services/PiHost.ts"
import { Requests } from "../../services/Requests.ts"
import { Ui } from "../../services/Ui.ts"
import { Wakeups } from "../../services/Wakeups.ts"
import type { EntryActions } from "./entryActions.ts"
import type { Inbox } from "./inbox.ts"

/** Gives the answer for the user, or nothing to go back to the list. */
type Act = Effect.Effect<string | undefined, Error>
type Choice = readonly [label: string, act: Act]

const AGAIN = "Run it again"

export const makeBrowser = Effect.fnUntraced(function* (actions: EntryActions, inbox: Inbox) {
  const fs = yield* FileSystem.FileSystem
  const folders = yield* JobFolders
  const host = yield* PiHost
  const markers = yield* Markers
  const requests = yield* Requests
  const ui = yield* Ui
  const wakeups = yield* Wakeups

  const choose = Effect.fnUntraced(function* (
    title: string,
    card: Card,
    offers: ReadonlyArray<Choice | false | undefined>,
  ) {
    const choices = offers.filter((offer) => typeof offer === "object")
    const chosen = yield* ui.sheet({ title, card, rows: choices.map(([label]) => ({ line: [label], value: label })) })
    return yield* choices.find(([label]) => label === chosen)?.[1] ?? Effect.undefined
  })

  /** A run in the chat works on this folder's files, whichever project its prompt was written for. */
  const afterAsking = (project: string | undefined, act: Act): Act =>
    project === undefined
      ? act
      : Effect.flatMap(
          ui.confirm("Run it here?", `It belongs to ${project}, and would work in this folder instead.`),
          (isSure) => (isSure ? act : Effect.undefined),
        )

  const runEntry = (entry: Entry, origin: Origin, snapshot: Snapshot): Act =>
    afterAsking(
      entry.background || belongsTo(entry, origin, snapshot) ? undefined : entry.project,
      actions.runNow(entry.index),
    )

  const openEntry = Effect.fnUntraced(function* (index: number, snapshot: Snapshot, { session }: CommandCall) {
    const entry = snapshot.plan.open.find((one) => one.index === index)
    // It has ended while the list was open.
    if (!entry) return undefined
    const snooze = Effect.flatMap(
      ui.ask(`Snooze #${index} for how long, or until when? (10m, 14:30, tomorrow 9am)`, "10m"),
      (when) => (when === undefined ? Effect.undefined : actions.snooze(index, when.trim() || "10m", session)),
    )
    const card = entryCard(entry, snapshot)
    return yield* choose(card.title, card, [
      ["Run now", runEntry(entry, yield* requests.originOf(session), snapshot)],
      ["Snooze", snooze],
      entry.paused === undefined
        ? ["Pause", actions.asUser({ action: "pause", index }, session)]
        : ["Resume", actions.asUser({ action: "resume", index }, session)],
      entry.rule && ["Skip the next run", actions.skip(index)],
      ["Move here", actions.moveHere(index, session)],
      ["Cancel it", actions.asUser({ action: "cancel", index }, session)],
    ])
  })

  const runMarker = (place: string): Act => Effect.map(markers.command(`run ${place}`), (answer) => answer ?? "")

  /** Nothing if what the job was about is gone. */
  const offerToRunAgain = Effect.fnUntraced(function* (
    job: Job,
    origin: Origin,
    snapshot: Snapshot,
    session: Session,
  ): Effect.fn.Return<Choice | undefined> {
    const { subject } = job
    if (job.run) return undefined
    const isHere = subject.project === undefined || subject.project === (origin.project ?? origin.folder)
    if (subject.kind === "marker") {
      const place = isHere && job.result !== "done" ? yield* markers.placeOf(subject.marker, subject.title) : undefined
      return place === undefined ? undefined : [AGAIN, runMarker(place)]
    }
    const entry = snapshot.plan.open.find(({ index }) => index === subject.index)
    if (entry) return [AGAIN, runEntry(entry, origin, snapshot)]
    const action = actionOf(subject, snapshot.history)
    const elsewhere =
      isHere || subject.worker !== undefined ? undefined : shortenHome(subject.project ?? "", snapshot.home)
    if (action === undefined) return undefined
    return [AGAIN, afterAsking(elsewhere, actions.repeatRun(job, action, session))]
  })

  const openConversation = Effect.fnUntraced(function* (file: string, job: Job, origin: Origin, call: CommandCall) {
    const folder = folderOf(job)
    const effects = [
      !isFinished(job) &&
        "The job has not finished, and goes on without you. You get a copy of what it has said so far.",
      !(yield* host.isIdle) && "The turn that is under way here ends.",
      folder !== undefined && folder !== (origin.project ?? origin.folder) && `This Pi moves to ${folder}.`,
    ].filter(Boolean)
    if (effects.length > 0 && !(yield* ui.confirm("Leave this conversation?", effects.join("\n")))) return undefined
    // A worker's conversation goes with its job's folder, so the user goes on in a copy among their own.
    const isWorkers = job.subject.kind === "marker" || job.subject.worker !== undefined
    return yield* Effect.as(call.openConversation(file, isWorkers ? folder : undefined), "")
  })

  const openJob = Effect.fnUntraced(function* (id: string, snapshot: Snapshot, call: CommandCall) {
    const job = jobById(snapshot.history.jobs, id)
    if (!job) return undefined
    if (isFinished(job)) yield* inbox.markSeen([id])
    const file = job.conversation && expandHome(job.conversation, snapshot.home)
    const canOpen = file !== undefined && file !== call.session.file && (yield* fs.exists(file))
    const origin = yield* requests.originOf(call.session)
    const again = yield* offerToRunAgain(job, origin, snapshot, call.session)
    const texts = yield* folders.read(job)
    const card = pastJobCard(job, texts, snapshot)
    return yield* choose(card.title, card, [
      [
        "Discuss it here",
        Effect.as(
          host.addContext(jobForModel(job, texts, snapshot)),
          "The model gets this run with your next message.",
        ),
      ],
      canOpen && ["Open its conversation", openConversation(file, job, origin, call)],
      again,
    ])
  })

  return Effect.fnUntraced(function* (list: (snapshot: Snapshot) => Effect.Effect<Sheet>, call: CommandCall) {
    let startAt: string | undefined
    while (true) {
      const sheet = yield* Effect.flatMap(wakeups.freshSnapshot, list)
      const picked = yield* ui.sheet({ ...sheet, startAt })
      const opens = picked && sheet.rows.find(({ value }) => value === picked)?.opens
      if (!opens) return undefined
      const snapshot = yield* wakeups.freshSnapshot
      const open = opens._tag === "Entry" ? openEntry(opens.index, snapshot, call) : openJob(opens.id, snapshot, call)
      const answer = yield* open
      if (answer !== undefined) return answer
      startAt = picked
    }
  })
})
