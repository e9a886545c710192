// Brings a job into its repository's copy, with what it starts from or where its last try ended, and out again.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { filesOf } from "../../domain/changes/ChangeSet.ts"
import { jobById } from "../../domain/history/Jobs.ts"
import { CHANGE_SETS, changedRecord, hasEffect, Work } from "../../domain/jobs/Work.ts"
import { type Steps, stepsToStartFrom, tipsOf } from "../../domain/proposals/Steps.ts"
import { copyNotes, stepsNote } from "../../domain/proposals/Wording.ts"
import { explain } from "../../domain/Text.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { History } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Problems } from "../../services/Problems.ts"
import { type Filled, Repositories, type Repository, type Site } from "../../services/Repositories.ts"
import { Ui } from "../../services/Ui.ts"
import { Misfit, type WorkOrder, type Workplace, WorkplaceError } from "../../services/Workplaces.ts"
import { makeStepReader } from "../changes/steps.ts"
import type { Copies } from "./copies.ts"
import { makeCopyGuards } from "./copyGuard.ts"
import { makeReplaying } from "./replaying.ts"
import { makeToolPaths } from "./toolPaths.ts"

const AFRESH = "Its copy could not be brought back, so it has its changed files again, but not its commits."

interface Ready {
  readonly filled: Filled
  readonly work: Work
  readonly notes: ReadonlyArray<string>
}

export const makeInCopy = Effect.fnUntraced(function* (copies: Copies) {
  const fs = yield* FileSystem.FileSystem
  const { join, relative } = yield* Path.Path
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders
  const history = yield* History
  const problems = yield* Problems
  const repositories = yield* Repositories
  const ui = yield* Ui
  const { storedChanges, force } = yield* makeReplaying
  const { realPathOf, fileIn } = yield* makeToolPaths
  const guardFor = yield* makeCopyGuards
  const changesOf = yield* makeStepReader

  /**
   * Merges earlier steps into the copy, and marks that as the job's start. Files that overlap the user's work land only
   * after the mark, so that what the job makes of them counts as its own change to the user's version.
   */
  const bringSteps = Effect.fnUntraced(function* (site: Site, order: WorkOrder, steps: Steps) {
    const folder = yield* changeSets.open(site.root)
    const changes = yield* changesOf(steps)
    const toIgnored = changes.filter(({ outside }) => outside === "ignored")
    const toOthers = changes.filter(({ outside }) => outside !== "ignored")
    const seen = yield* changeSets.merge(site.root, toOthers, "marks")
    // The copy may lack the user's version of an ignored file, so nothing is known of an overlap there.
    const ignored = yield* changeSets.merge(site.root, toIgnored, "change")
    const { overlaps, overlapping } = seen
    if (overlaps.length > 0 && order.isRepeat) return yield* new Misfit({ task: order.task, overlaps })
    const marked = seen.steps.filter(({ file }) => overlapping.includes(file))
    if (ignored.steps.length > 0)
      yield* changeSets.save(folders.folderOf(order.job), CHANGE_SETS.brought, ignored.steps)
    yield* folder.land([...seen.steps.filter((step) => !marked.includes(step)), ...ignored.steps])
    yield* repositories.markStart(site)
    yield* folder.land(marked)
    const ties = {
      buildsOn: tipsOf(steps),
      ...(overlaps.length > 0 && { overlaps: overlapping, marked: filesOf(marked) }),
    }
    return { ties, note: stepsNote(filesOf(changes), overlaps) }
  }, Effect.scoped)

  const begin = Effect.fnUntraced(function* (site: Site, order: WorkOrder) {
    const { task, follows, branch, isRepeat } = order
    const { jobs } = yield* history.known
    const { root } = site.repository
    const steps = stepsToStartFrom(jobs, { task, follows, isReply: order.continues !== undefined }, root)
    const answered = steps?.all.find(({ id }) => id === order.continues)
    const filled = yield* repositories.fill(site, {
      branch,
      isRepeat,
      continues: answered && folders.gitFolderOf(answered.id),
    })
    const brought = steps && (yield* bringSteps(site, order, steps))
    const caveats = filled.caveats.length > 0 ? filled.caveats : undefined
    const work: Work = { root, isCopy: true, branch: filled.branch, count: 0, caveats, ...brought?.ties }
    return { filled, work, notes: [...filled.caveats, ...(brought ? [brought.note] : [])] } satisfies Ready
  })

  /** If git cannot bring the copy back, the job's stored changes still can be. */
  const goOn = Effect.fnUntraced(function* (site: Site, order: WorkOrder, work: Work) {
    const filled = yield* Effect.catch(repositories.refill(site), problems.showAndUse(undefined))
    const { own, ignored } = yield* storedChanges(order.job)
    if (filled) {
      yield* force(site.root, ignored, "change")
      // Git lacks them if an earlier try began afresh, and was cut off before it was stored.
      yield* force(site.root, own, "marks")
      return { filled, work, notes: work.caveats ?? [] } satisfies Ready
    }
    const fresh = yield* begin(site, order)
    if (work.count === 0) return fresh
    yield* force(site.root, own, "marks")
    const caveats = [...(fresh.work.caveats ?? []), AFRESH]
    return {
      ...fresh,
      work: { ...fresh.work, count: work.count, pushes: work.pushes, caveats },
      notes: [...fresh.notes, AFRESH],
    }
  })

  return Effect.fn("Workplaces.enterCopy")(function* (repository: Repository, order: WorkOrder) {
    const { job } = order
    const site = yield* copies.siteOf(repository, job)
    yield* copies.hold(site, job)
    // Read only now, since its last try may just have been rescued.
    const earlier = jobById((yield* history.known).jobs, job)
    const stored = earlier?.hasBegun && earlier.work?.isCopy ? earlier.work : undefined
    const { filled, work, notes } = yield* stored ? goOn(site, order, stored) : begin(site, order)
    const cwd = join(site.root, relative(repository.root, order.folder))
    if (!(yield* fs.exists(cwd)))
      return yield* new WorkplaceError({
        folder: order.folder,
        cause: `that folder is not on ${filled.branch ?? "the commit"}`,
      })
    const copy = { checkout: repository.root, root: site.root }
    const calls = yield* guardFor(job, cwd, copy)
    yield* history.commit([changedRecord(job, yield* Clock.currentTimeMillis, work)])
    yield* copies.occupy(site, job, work)
    if (filled.caveats.length > 0) yield* ui.notify([`Wake-up #${order.task}:`, ...filled.caveats].join(" "), "warning")

    let hasChanged = false
    const leave = Effect.fnUntraced(
      function* (isOver: boolean) {
        // Until the copy has been looked at, it may hold anything.
        hasChanged = true
        const left = yield* copies.vacate(site, job, work)
        hasChanged = hasEffect(left.work) || !left.isWhole
        if (isOver) yield* copies.shrink(site.stored, left.work)
      },
      Effect.catch((error) =>
        copies.tryLater(
          `The changes of #${order.task} cannot be stored yet: ${explain(error)}. They stay in ${site.root} until they can.`,
        ),
      ),
    )
    return {
      cwd,
      copy,
      notes: [...copyNotes({ copy, ...filled }), ...notes],
      calls,
      nameOf: (path) => Effect.map(realPathOf(cwd, path), (real) => fileIn(site.root, real) ?? real),
      hasChanged: () => hasChanged,
      leave,
    } satisfies Workplace
  })
})
