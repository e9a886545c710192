// Lets the user pick an entry or a run from a list, look at it, and act on it. Esc goes back to the list.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import { expandHome, shortenHome } from "../../domain/Peer.ts"
import type { Entry } from "../../domain/plan/Entry.ts"
import { actionOf, type PastRun } from "../../domain/runs/HistoryIndex.ts"
import { folderOf, pastRunCard, runForModel } from "../../domain/runs/PastRuns.ts"
import type { Card, Sheet } from "../../domain/View.ts"
import { parseIndex } from "../../domain/wakeups/Request.ts"
import { belongsTo, type Origin } from "../../domain/wakeups/Routing.ts"
import { entryCard } from "../../domain/wakeups/Sheets.ts"
import type { Snapshot } from "../../domain/wakeups/Snapshot.ts"
import type { CommandCall } from "../../services/Commands.ts"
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

export const makeBrowser = Effect.fnUntraced(function* (actions: EntryActions, inbox: Inbox) {
  const fs = yield* FileSystem.FileSystem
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

  /** Nothing if what the run was about is gone. `place` is where its marker is now. */
  const runAgain = (
    { start, end }: PastRun,
    place: string | undefined,
    origin: Origin,
    snapshot: Snapshot,
    session: Session,
  ): Act | undefined => {
    if (!start || !end) return undefined
    const isHere = start.project === undefined || start.project === (origin.project ?? origin.folder)
    if ("marker" in start)
      return isHere && place && end.ending !== "done"
        ? Effect.map(markers.command(`run ${place}`), (answer) => answer ?? "")
        : undefined
    const entry = snapshot.plan.open.find(({ index }) => index === start.index)
    if (entry) return runEntry(entry, origin, snapshot)
    const action = actionOf(start, snapshot.history)
    const elsewhere = isHere || start.worker !== undefined ? undefined : shortenHome(start.project ?? "", snapshot.home)
    return action === undefined ? undefined : afterAsking(elsewhere, actions.repeatRun(start, action, session))
  }

  const openConversation = Effect.fnUntraced(function* (
    file: string,
    folder: string | undefined,
    origin: Origin,
    call: CommandCall,
  ) {
    const effects = [
      !(yield* host.isIdle) && "The turn that is under way here ends.",
      folder !== undefined && folder !== (origin.project ?? origin.folder) && `This Pi moves to ${folder}.`,
    ].filter(Boolean)
    if (effects.length > 0 && !(yield* ui.confirm("Leave this conversation?", effects.join("\n")))) return undefined
    return yield* Effect.as(call.openConversation(file), "")
  })

  const openRun = Effect.fnUntraced(function* (id: string, snapshot: Snapshot, call: CommandCall) {
    const run = snapshot.history.runs.get(id)
    if (!run) return undefined
    if (snapshot.history.unseen.has(id)) yield* inbox.markSeen([id])
    const file = run.end?.sessionFile && expandHome(run.end.sessionFile, snapshot.home)
    const canOpen = file !== undefined && file !== call.session.file && (yield* fs.exists(file))
    const origin = yield* requests.originOf(call.session)
    const place =
      run.start && "marker" in run.start ? yield* markers.placeOf(run.start.marker, run.start.title) : undefined
    const again = runAgain(run, place, origin, snapshot, call.session)
    const card = pastRunCard(run, snapshot)
    return yield* choose(card.title, card, [
      [
        "Discuss it here",
        Effect.as(host.addContext(runForModel(run, snapshot)), "The model gets this run with your next message."),
      ],
      canOpen && ["Open its conversation", openConversation(file, folderOf(run), origin, call)],
      again && ["Run it again", again],
    ])
  })

  return Effect.fnUntraced(function* (list: (snapshot: Snapshot) => Effect.Effect<Sheet>, call: CommandCall) {
    for (let picked: string | undefined; ;) {
      picked = yield* ui.sheet({ ...(yield* Effect.flatMap(wakeups.freshSnapshot, list)), startAt: picked })
      if (picked === undefined) return undefined
      const snapshot = yield* wakeups.freshSnapshot
      const index = parseIndex(picked)
      const answer = yield* index === undefined ? openRun(picked, snapshot, call) : openEntry(index, snapshot, call)
      if (answer !== undefined) return answer
    }
  })
})
