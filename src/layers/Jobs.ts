// Records a job's end, and tells of it: with a card if it ran in a worker, and with an event if it is news.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as PubSub from "effect/PubSub"
import * as Stream from "effect/Stream"
import { jobById } from "../domain/history/Jobs.ts"
import { finishedRecord } from "../domain/jobs/GoingOn.ts"
import type { Job } from "../domain/jobs/Job.ts"
import { endedAlert } from "../domain/jobs/JobAlert.ts"
import { jobCard, type JobReport } from "../domain/jobs/JobCard.ts"
import { Alerts } from "../services/Alerts.ts"
import { History } from "../services/History.ts"
import { JobFolders } from "../services/JobFolders.ts"
import { Jobs } from "../services/Jobs.ts"
import { Ui } from "../services/Ui.ts"

const make = Effect.gen(function* () {
  const alerts = yield* Alerts
  const folders = yield* JobFolders
  const historyFile = yield* History
  const ui = yield* Ui
  const finished = yield* PubSub.unbounded<Job>()

  const finish = Effect.fn("Jobs.finish")(function* (id: string, given: JobReport) {
    const before = jobById((yield* historyFile.known).jobs, id)
    if (!before) return
    const { ending, text, changes } = given
    const said = yield* folders.keepText(id, text)
    if (changes?.diff) yield* folders.setChange(id, { diff: changes.diff })
    const atMs = yield* Clock.currentTimeMillis
    yield* historyFile.append([{ ...finishedRecord(before, atMs, ending), ...said, files: changes?.files }])

    const history = yield* historyFile.known
    const job = jobById(history.jobs, id) ?? before
    const report = { ...given, text: text ?? (job.isLong ? (yield* folders.read(job)).text : job.detail) }
    const [card, alert] = [jobCard(job, report), endedAlert(job, report, history)]
    yield* PubSub.publish(finished, job)
    if (card) yield* ui.card(card)
    if (alert) yield* alerts.send(alert)
  }, Effect.uninterruptible)

  return Jobs.of({ finish, finished: Stream.fromPubSub(finished) })
})

export const JobsLive = Layer.effect(Jobs, make)
