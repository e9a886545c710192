// Runs the queued markers one at a time, and ends a job whose marker the user has changed.
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as SubscriptionRef from "effect/SubscriptionRef"
import type { Board } from "../../domain/markers/Board.ts"
import { held, type Verdict } from "../../domain/markers/Hold.ts"
import { cardFor, type Change, promptFor } from "../../domain/markers/Job.ts"
import { type Entry, mark, recognise, track, withJob, withStatus } from "../../domain/markers/Ledger.ts"
import { READING_TOOLS } from "../../domain/markers/Settings.ts"
import type { Outcome } from "../../domain/Outcome.ts"
import { tooDear } from "../../domain/wakeups/Brakes.ts"
import { PiHost } from "../../services/PiHost.ts"
import { type MarkerSetup, type RunMarker, Worker } from "../../services/Worker.ts"
import { explain } from "../files.ts"
import { makeGuard } from "./guard.ts"
import { Project, surviving } from "./Project.ts"
import { loadLimits } from "./settings.ts"
import { readJournal, rollBack } from "./undo.ts"

export interface Jobs {
  /** Gives `false` if no job runs. */
  readonly cancel: Effect.Effect<boolean>
  readonly onSave: (file: string) => Effect.Effect<void>
}

const BY_USER = "you cancelled it"
const SUPERSEDED = "its marker was changed or removed"

const nextQueued = (board: Board): Entry | undefined => withStatus(board.ledger, "queued")[0]

const setupFor = Effect.fnUntraced(function* (question: boolean) {
  const project = yield* Project
  const settings = yield* project.settings
  const model = settings.model ?? (yield* (yield* PiHost).model)
  const reading = settings.tools.filter((tool) => READING_TOOLS.includes(tool))
  const tools = !question ? settings.tools : reading.length > 0 ? reading : ["read"]
  const { extensions } = settings
  return model === undefined ? undefined : ({ project: project.root, model, tools, extensions } satisfies MarkerSetup)
})

const failure = (error: string): Outcome => ({ _tag: "Failed", error, costUsd: 0 })

const finish = Effect.fnUntraced(function* (
  job: Entry,
  outcome: Outcome,
  changes: ReadonlyArray<Change>,
  why = BY_USER,
) {
  const project = yield* Project
  const verdict: Verdict =
    outcome._tag === "Answered"
      ? { status: "done", reason: job.question || changes.length > 0 ? "" : "it changed nothing" }
      : outcome._tag === "Failed"
        ? { status: "failed", reason: outcome.error }
        : { status: "cancelled", reason: why }
  const nowMs = yield* Clock.currentTimeMillis
  yield* project.change((ledger) => withJob(mark(ledger, [job.id], verdict), nowMs, outcome.costUsd))
  const entry = (yield* project.ledger).entries.find(({ id }) => id === job.id) ?? { ...job, ...verdict }
  const present = entry.present && why !== SUPERSEDED
  yield* (yield* PiHost).card(cardFor({ ...entry, present }, outcome, changes))
})

/** Whether the user's last save changed or removed a running job's marker. */
const isSuperseded = Effect.fnUntraced(function* (job: Entry, changes: ReadonlyArray<Change>) {
  const project = yield* Project
  const first = yield* project.read(job.file)
  // An editor empties or removes a file for a moment as it saves.
  const { text, flaw, markers } = first.text ? first : yield* Effect.delay(project.read(job.file), "1 second")
  if ((text === undefined && flaw) || changes.some(({ after }) => after === text)) return false
  const ledger = yield* project.ledger
  const known = recognise(ledger, job.file, markers)
  const fresh = markers.filter((marker) => !known.has(marker))
  const entry = ledger.entries.find(({ id }) => id === job.id)
  // The worker has replaced it, but the user's editor never noticed, and they typed on.
  if (!entry?.present) return fresh.some((marker) => marker.anchor === job.anchor && marker.text !== job.text)
  // A worker with a shell can remove the marker without the guard knowing.
  const hasShell = (yield* project.settings).tools.includes("bash") && !job.question
  return ![...known.values()].includes(entry) && (fresh.length > 0 || !hasShell)
})

/** Checks the marker again, and gives it as it is now, marked as running. */
const claim = Effect.fnUntraced(function* ({ id, file }: Entry) {
  const project = yield* Project
  const source = yield* project.read(file)
  const found = [...recognise(yield* project.ledger, file, source.markers)].find(([, entry]) => entry.id === id)
  yield* project.change((ledger) => {
    const tracked = track(ledger, new Map([[file, source.markers]]))
    return found ? mark(tracked, [id], { status: "running", reason: "" }) : tracked
  })
  return found && { marker: found[0], job: { ...found[1], anchor: found[0].anchor }, source }
})

export const makeJobs = Effect.gen(function* () {
  const project = yield* Project
  const worker = yield* Worker
  let running: { file: string; stop: Deferred.Deferred<string>; check: Effect.Effect<unknown> } | undefined

  const carryOut = Effect.fnUntraced(function* (queued: Entry, run: RunMarker) {
    const claimed = yield* project.exclusive(claim(queued))
    if (claimed === undefined) return
    const { job, marker, source } = claimed
    // The next Pi would not know that it ran, and would run it again if an editor's undo brought it back.
    if (!(yield* project.isSaved))
      return yield* finish(job, failure("It was not started: the ledger cannot be saved."), [])
    const { text = "", flaw } = source
    if (flaw && !job.question) return yield* finish(job, failure(`${job.file} was left alone: ${flaw}.`), [])

    const stop = yield* Deferred.make<string>()
    const check: Effect.Effect<boolean> = Effect.suspend(() => isSuperseded(job, changes())).pipe(
      Effect.tap((is) => (is ? Deferred.succeed(stop, SUPERSEDED) : Effect.void)),
      Effect.provideService(Project, project),
    )
    const barred = job.question
      ? Effect.succeed("a question changes nothing")
      : Effect.map(check, (is) => (is ? SUPERSEDED : undefined))
    const { guard, changes } = yield* makeGuard({ file: job.file, text, barred })
    running = { file: job.file, stop, check }
    const { maxDailyUsd } = yield* loadLimits
    const onCost = (usd: number): Effect.Effect<void> =>
      usd > maxDailyUsd ? Effect.asVoid(Deferred.succeed(stop, tooDear(usd, maxDailyUsd))) : Effect.void
    // A journal that cannot be read cannot be undone either.
    const earlier = yield* Effect.orElseSucceed(readJournal, () => [])
    const outcome = yield* run({
      prompt: promptFor(job.file, text, marker),
      guard,
      onCost,
      cancelled: Deferred.await(stop),
    })

    // What made this job run away is likely to do the same to those behind it.
    if (outcome.costUsd > maxDailyUsd)
      yield* project.mark(
        withStatus(yield* project.ledger, "queued").map(({ id }) => id),
        held("brake"),
      )
    const why = (yield* Deferred.isDone(stop)) ? yield* Deferred.await(stop) : BY_USER
    if (why !== SUPERSEDED) return yield* finish(job, outcome, changes(), why)
    // Work done for a half-typed request must not outlive it.
    const staying = changes().length > 0 ? yield* rollBack(changes(), earlier) : []
    yield* finish(job, { ...outcome, _tag: "Aborted" }, staying, SUPERSEDED)
  })

  /** Starts a worker as soon as a marker is in sight, so that it is ready when the quiet time ends. */
  const pass = Effect.gen(function* () {
    yield* project.until((board) => (nextQueued(board) ?? board.waiting) !== undefined)
    const sighted = yield* SubscriptionRef.get(project.board)
    const setup = yield* setupFor((nextQueued(sighted) ?? sighted.waiting)?.question ?? false)
    const run: RunMarker = setup ? yield* worker.start(setup) : () => Effect.succeed(failure("No model is selected."))
    yield* project.until((board) => nextQueued(board) !== undefined || board.waiting === undefined)
    const next = nextQueued(yield* SubscriptionRef.get(project.board))
    if (next === undefined) return
    yield* Effect.gen(function* () {
      yield* worker.turn(project.root)
      if (Equal.equals(setup, yield* setupFor(next.question))) yield* carryOut(next, run)
    }).pipe(
      Effect.catch((error) => finish(next, failure(explain(error)), [])),
      Effect.catchDefect((defect) => finish(next, failure(String(defect)), [])),
      Effect.ensuring(Effect.sync(() => (running = undefined))),
    )
  })
  yield* surviving(Effect.scoped(pass)).pipe(Effect.forever, Effect.forkScoped)

  return {
    cancel: Effect.suspend(() => (running ? Deferred.succeed(running.stop, BY_USER) : Effect.succeed(false))),
    onSave: (file) => Effect.suspend(() => (running?.file === file ? project.exclusive(running.check) : Effect.void)),
  } satisfies Jobs
})
