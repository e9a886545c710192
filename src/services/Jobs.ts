// Finishes jobs. However many tries it took, a job has one card, one `ended` event and one place in the inbox.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Stream from "effect/Stream"
import type { Job } from "../domain/jobs/Job.ts"
import type { JobReport } from "../domain/jobs/JobCard.ts"
import type { HistoryError } from "./History.ts"

export class Jobs extends Context.Service<
  Jobs,
  {
    /** Records that no further try follows, and tells the user. It does nothing for a job that was never sent. */
    readonly finish: (id: string, report: JobReport) => Effect.Effect<void>
    /** For a job that any Pi could finish, so the caller holds the plan's lock. It fails rather than record that late. */
    readonly finishAbandoned: (job: Job) => Effect.Effect<void, HistoryError>
    /** The jobs whose end has been on this Pi's screen. */
    readonly shown: Stream.Stream<Job>
  }
>()("pi-rouse/services/Jobs") {}
