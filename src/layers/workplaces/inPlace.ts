// A job in the user's own folder. Its calls are recorded and, with nobody watching, kept from running over the user's work.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import * as Semaphore from "effect/Semaphore"
import { Identity, isSameVersion } from "../../domain/changes/ChangeSet.ts"
import type { PlannedCall } from "../../domain/runs/Outcome.ts"
import { explain } from "../../domain/Text.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { Problems } from "../../services/Problems.ts"
import { Repositories } from "../../services/Repositories.ts"
import { Denied } from "../../services/Worker.ts"
import type { WorkOrder, Workplace } from "../../services/Workplaces.ts"
import { modifiedMs, orMissing } from "../Files.ts"
import { makeRecorders } from "./recorder.ts"
import { makeToolPaths } from "./toolPaths.ts"

const SAVED_MEANWHILE = "the user has saved it since you read it. Read it again, and change it with the edit tool"

export const makeInPlace = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const changeSets = yield* ChangeSets
  const problems = yield* Problems
  const repositories = yield* Repositories
  const recorderFor = yield* makeRecorders
  const { realPathOf, fileIn } = yield* makeToolPaths

  const open = Effect.fnUntraced(function* (job: string, folder: string) {
    // Without git the job's edits can still be recorded.
    const repository = yield* Effect.catch(repositories.find(folder), problems.showAndUse(undefined))
    const root = repository?.root ?? (yield* fs.realPath(folder))
    return { repository, root, recorder: yield* recorderFor(job, root, repository) }
  })
  type Opened = Effect.Success<ReturnType<typeof open>>

  const showFault = Effect.catch((error: Error) => problems.show(`Cannot record what a job changes: ${explain(error)}`))

  const enter = Effect.fnUntraced(function* ({ job, earlier, project, folder, place }: WorkOrder) {
    const isWatched = place === "chat"
    const sinceMs = earlier?.startedMs ?? (yield* Clock.currentTimeMillis)
    const oneAtATime = Semaphore.withPermit(yield* Semaphore.make(1))
    /** The calls that have begun and not ended, each with the file that it writes. A command has none. */
    const underWay = new Map<string, string | undefined>()
    /** Each file as the worker last saw it whole. */
    const believed = new Map<string, Identity | undefined>()
    /** The branch at its last call. None before the first. */
    let branch: Option.Option<string | undefined> = Option.none()
    let opened: Opened | undefined
    /** A turn in the chat that calls no tool must cost nothing, so this waits for the first call. */
    const whenNeeded = Effect.gen(function* () {
      opened ??= yield* Effect.tap(open(job, project), ({ recorder }) => recorder.settle)
      return opened
    })
    const isCommanding = (): boolean => underWay.values().some((file) => file === undefined)

    /** Gives the branch that it was on at its last call, if it is on another now. */
    const lookAtBranch = Effect.fnUntraced(function* ({ repository }: Opened) {
      if (!repository || isWatched) return undefined
      const was = branch
      const { branch: now } = yield* repositories.headOf(repository)
      branch = Option.some(now)
      return Option.isSome(was) && was.value !== now ? { from: was.value, to: now } : undefined
    })

    /** Whether the file has been saved since the worker saw it. */
    const isStale = Effect.fnUntraced(function* (root: string, file: string) {
      if (believed.has(file)) return !isSameVersion(believed.get(file), yield* changeSets.read(root, file))
      // It may have read the file with a command, at any time since the job began.
      const info = yield* orMissing(fs.stat(join(root, file)))
      return info !== undefined && modifiedMs(info) > sinceMs
    })

    const begin = Effect.fnUntraced(function* ({ id, kind, path }: PlannedCall) {
      const now = yield* whenNeeded
      const { root, recorder } = now
      const moved = isCommanding() ? undefined : yield* lookAtBranch(now)
      if (moved) {
        const reason = `the user has switched from ${moved.from ?? "a detached HEAD"} to ${moved.to ?? "a detached HEAD"} since your last call. Go on only if your task belongs there`
        return yield* new Denied({ path: "this call", reason })
      }
      if (kind === "command") {
        underWay.set(id, undefined)
        return yield* recorder.beforeCommands
      }
      const file = path === undefined ? undefined : fileIn(root, yield* realPathOf(folder, path))
      if (file === undefined || kind === "search") return
      if (kind === "read") {
        if (!isWatched) believed.set(file, yield* changeSets.read(root, file))
        return
      }
      if (kind === "write" && !isWatched && (yield* isStale(root, file)))
        return yield* new Denied({ path: file, reason: SAVED_MEANWHILE })
      underWay.set(id, file)
      yield* recorder.beforeWrite(file)
    })

    const end = Effect.fnUntraced(function* (id: string) {
      if (!opened || !underWay.has(id)) return
      const file = underWay.get(id)
      underWay.delete(id)
      // Of the calls that write one file, and of commands, the last to end records for all.
      if (underWay.values().some((other) => other === file)) return
      if (file === undefined) {
        yield* lookAtBranch(opened)
        return yield* opened.recorder.afterCommands
      }
      const change = yield* opened.recorder.afterWrite(file)
      // An edit does not show the worker the whole file, so it knows the result only if it knew the file before.
      const knewIt = believed.has(file) ? isSameVersion(believed.get(file), change?.before) : !change?.before
      if (change && knewIt) believed.set(file, change.after)
    })

    if (!isWatched || earlier) yield* showFault(Effect.flatMap(whenNeeded, lookAtBranch))
    /** With nobody watching, a change that cannot be recorded is not made. */
    const refuseOrShow = (error: Error): Effect.Effect<void, Denied> => {
      if (error instanceof Denied) return Effect.fail(error)
      return isWatched
        ? showFault(Effect.fail(error))
        : new Denied({ path: "this call", reason: `what it changes cannot be recorded (${explain(error)})` })
    }
    return {
      cwd: folder,
      copy: undefined,
      notes: [],
      calls: {
        begin: (call) => oneAtATime(Effect.catch(begin(call), refuseOrShow)),
        end: (id) => oneAtATime(showFault(end(id))),
      },
      nameOf: (path) => Effect.map(realPathOf(folder, path), (real) => fileIn(opened?.root ?? project, real) ?? real),
      hasChanged: () => opened?.recorder.hasChanged() ?? false,
      leave: () => oneAtATime(Effect.suspend(() => showFault(opened?.recorder.close ?? Effect.void))),
    } satisfies Workplace
  })

  const rescue = (job: string, folder: string): Effect.Effect<void> =>
    showFault(Effect.flatMap(open(job, folder), ({ recorder }) => recorder.close))

  return { enter, rescue }
})
