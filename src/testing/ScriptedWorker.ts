// A worker whose model is a function, with the real one's turns, time-out and guard.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Path from "effect/Path"
import type { Outcome } from "../domain/Outcome.ts"
import { capture } from "../layers/capture.ts"
import { JOB_TIMEOUT_MS, takeTurn, TIMED_OUT } from "../layers/Worker.ts"
import type { Environment } from "../services/Environment.ts"
import type { Lock } from "../services/Lock.ts"
import { type Guard, Worker } from "../services/Worker.ts"

export interface ScriptedJob {
  readonly prompt: string
  readonly project: string
  readonly model: string
  readonly onCost: (usd: number) => Effect.Effect<void>
  /** A marker's job has these; a background entry's has not. */
  readonly guard?: Guard
  readonly tools?: ReadonlyArray<string>
}

/** Plays one job. It may sleep, or never return. */
export type WorkerScript = (job: ScriptedJob) => Effect.Effect<Outcome>

const failed = (error: string): Effect.Effect<Outcome> => Effect.succeed({ _tag: "Failed", error, costUsd: 0 })

export const scriptedWorker = (script: WorkerScript): Layer.Layer<Worker, never, Environment | Lock | Path.Path> =>
  Layer.effect(
    Worker,
    Effect.gen(function* () {
      const provide = yield* capture<Environment | Lock | Path.Path>()
      const turn: Worker["Service"]["turn"] = (project) => provide(takeTurn(project))
      const play: WorkerScript = (job) =>
        Effect.timeoutOrElse(script(job), { duration: JOB_TIMEOUT_MS, orElse: () => failed(TIMED_OUT) })

      return Worker.of({
        turn,
        background: (job) =>
          turn(job.project).pipe(
            Effect.andThen(() => play(job)),
            Effect.scoped,
            Effect.catch((error) => failed(error.message)),
          ),
        start: ({ project, model, tools }) =>
          Effect.succeed(({ prompt, guard, onCost, cancelled }) => {
            let costUsd = 0
            return Effect.raceFirst(
              play({ prompt, project, model, tools, guard, onCost: (usd) => onCost((costUsd = usd)) }),
              Effect.map(cancelled, (): Outcome => ({ _tag: "Aborted", costUsd })),
            )
          }),
      })
    }),
  )
