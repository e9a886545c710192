// Records a job's end, and tells of it: with a card if it ran in a worker, and with an event if it is news.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as PubSub from "effect/PubSub"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import { jobById } from "../domain/history/Jobs.ts"
import { abandonmentRecords, finishedRecord } from "../domain/jobs/GoingOn.ts"
import type { Job } from "../domain/jobs/Job.ts"
import { endedAlert } from "../domain/jobs/JobAlert.ts"
import { jobCard, type JobReport } from "../domain/jobs/JobCard.ts"
import type { Alert } from "../domain/runs/Alert.ts"
import { Alerts } from "../services/Alerts.ts"
import { History } from "../services/History.ts"
import { JobFolders } from "../services/JobFolders.ts"
import { Jobs } from "../services/Jobs.ts"
import { Ui } from "../services/Ui.ts"
import { makeLineCounter } from "./changes/counting.ts"

const make = Effect.gen(function* () {
  const alerts = yield* Alerts
  const folders = yield* JobFolders
  const historyFile = yield* History
  const ui = yield* Ui
  const countLines = yield* makeLineCounter
  const shown = yield* PubSub.unbounded<Job>()

  /**
   * If this Pi goes before the disk takes its record, the next one finishes the job, and sends the event.
   * `read` fails until all that was appended is in the file.
   */
  const sendWhenRecorded = (alert: Alert): Effect.Effect<void> =>
    historyFile.read.pipe(
      Effect.retry(Schedule.spaced("5 seconds")),
      Effect.orDie,
      Effect.andThen(alerts.send(alert)),
      alerts.fork,
    )

  const wholeAnswer = (job: Job): Effect.Effect<string | undefined> =>
    job.isLong ? Effect.map(folders.read(job), ({ text }) => text) : Effect.succeed(job.detail)

  const tell = Effect.fnUntraced(function* (
    id: string,
    given: JobReport,
    { hasRunHere }: { readonly hasRunHere: boolean },
  ) {
    const history = yield* historyFile.known
    const job = jobById(history.jobs, id)
    if (!job) return
    const report = { ...given, text: given.text ?? (yield* wholeAnswer(job)) }
    const card = jobCard(job, report, history)
    const alert = endedAlert(job, report, history)
    // A job in the chat has no card, and was on the screen only where it ran.
    if (card || hasRunHere) yield* PubSub.publish(shown, job)
    if (card) yield* ui.card(card)
    if (alert) yield* sendWhenRecorded(alert)
  })

  const finish = Effect.fn("Jobs.finish")(function* (id: string, report: JobReport) {
    const job = jobById((yield* historyFile.known).jobs, id)
    if (!job) return
    const { ending, text, changes } = report
    const said = yield* folders.keepText(id, text)
    if (changes?.diff) yield* folders.setChange(id, { diff: changes.diff })
    const lines = yield* countLines(job)
    const atMs = yield* Clock.currentTimeMillis
    const record = finishedRecord(job, atMs, ending)
    const isSeen = report.isSeen && !report.isAmiss && record.ending === "done"
    const unseen = isSeen ? undefined : record.unseen
    yield* historyFile.append([{ ...record, ...said, unseen, files: changes?.files, lines }])
    yield* tell(id, report, { hasRunHere: true })
  }, Effect.uninterruptible)

  const finishAbandoned = Effect.fnUntraced(function* (job: Job) {
    yield* historyFile.commit(abandonmentRecords(job, yield* Clock.currentTimeMillis))
    yield* tell(job.id, {}, { hasRunHere: false })
  }, Effect.uninterruptible)

  return Jobs.of({ finish, finishAbandoned, shown: Stream.fromPubSub(shown) })
})

export const JobsLive = Layer.effect(Jobs, make)
