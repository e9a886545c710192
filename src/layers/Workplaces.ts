// Chooses where a job works. The two places are in `workplaces`.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { folderOf, Job } from "../domain/jobs/Job.ts"
import { decidedSince } from "../domain/proposals/Steps.ts"
import { decisionNote } from "../domain/proposals/Wording.ts"
import { History } from "../services/History.ts"
import { Repositories } from "../services/Repositories.ts"
import { type WorkOrder, WorkplaceError, Workplaces } from "../services/Workplaces.ts"
import { GitVariables } from "./git/program.ts"
import { makeCopies } from "./workplaces/copies.ts"
import { makeInCopy } from "./workplaces/inCopy.ts"
import { makeInPlace } from "./workplaces/inPlace.ts"

const make = Effect.gen(function* () {
  const history = yield* History
  const repositories = yield* Repositories
  const copies = yield* makeCopies
  const enterCopy = yield* makeInCopy(copies)
  const inPlace = yield* makeInPlace

  const choose = Effect.fnUntraced(function* (order: WorkOrder) {
    const repository = order.place === "copy" ? yield* repositories.find(order.folder) : undefined
    if (repository) return yield* enterCopy(repository, order)
    // What was set on a branch was meant for a copy, and must never fall back to the checkout.
    if (order.place === "copy" && (order.branch !== undefined || order.earlier?.work?.isCopy))
      return yield* new WorkplaceError({
        folder: order.folder,
        cause: "it is in no git repository. With --here a job runs in place",
      })
    return yield* inPlace.enter(order)
  })

  const enter: Workplaces["Service"]["enter"] = Effect.fnUntraced(function* (order) {
    const asTheJob = Effect.provideService(GitVariables, order.variables)
    const workplace = yield* Effect.mapError(asTheJob(choose(order)), (cause) =>
      cause._tag === "Misfit" || cause._tag === "WorkplaceError"
        ? cause
        : new WorkplaceError({ folder: order.folder, cause }),
    )
    const decided =
      order.place === "chat" ? undefined : decidedSince((yield* history.known).jobs, order.task, order.job)
    const notes = decided ? [...workplace.notes, decisionNote(decided)] : workplace.notes
    return { ...workplace, notes, leave: (isOver) => asTheJob(workplace.leave(isOver)) }
  })

  const rescue = (job: Job): Effect.Effect<void> => {
    const folder = job.work?.root ?? folderOf(job)
    if (job.subject.kind === "marker" || folder === undefined) return Effect.void
    return job.work?.isCopy ? copies.rescueAll : inPlace.rescue(job.id, folder)
  }

  return Workplaces.of({ enter, rescue, rescueCopies: copies.rescueAll, sweep: copies.sweep })
})

export const WorkplacesLive = Layer.effect(Workplaces, make)
