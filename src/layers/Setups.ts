// Finds an entry's folder, checks its repository, and chooses its shell, its environment and its model.
import * as Cache from "effect/Cache"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { expandHome, type Place } from "../domain/Paths.ts"
import { dueMs, type Entry } from "../domain/plan/Entry.ts"
import { entryAt, type Plan } from "../domain/plan/Plan.ts"
import { awaited, type Obstacle, type Setup, type SetupTerms } from "../domain/setup/Setup.ts"
import { SECOND_MS } from "../domain/Time.ts"
import { isAt } from "../domain/wakeups/Routing.ts"
import type { Outlook, Survey } from "../domain/wakeups/Snapshot.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { PiHost } from "../services/PiHost.ts"
import { Settings } from "../services/Settings.ts"
import { Obstructed, Setups } from "../services/Setups.ts"
import { Worker } from "../services/Worker.ts"
import { makeCheckouts } from "./setups/checkouts.ts"
import { makeLogin } from "./setups/login.ts"
import { makeStartModels } from "./setups/startModels.ts"

/** How long we go on believing where a path leads. */
const PLACE_TTL_MS = 2000

/** An entry is claimed a moment before it is due. */
const isAboutDue = (entry: Entry, nowMs: number): boolean =>
  entry.status === "pending" && entry.paused === undefined && dueMs(entry) <= nowMs + SECOND_MS

const obstructed = (obstacle: Obstacle): Obstructed => new Obstructed({ awaited: awaited(obstacle) })

/** Where an entry's terms lead. */
interface Destination {
  readonly folder: string
  /** Whether this Pi was started for something else: another project, or the timer. */
  readonly isForeign: boolean
}

const make = Effect.gen(function* () {
  const { home } = yield* Environment
  const files = yield* Files
  const host = yield* PiHost
  const settings = yield* Settings
  const workers = yield* Worker
  const checkouts = yield* makeCheckouts
  const login = yield* makeLogin
  const startModels = yield* makeStartModels

  const places = yield* Cache.make({
    capacity: Number.MAX_SAFE_INTEGER,
    timeToLive: PLACE_TTL_MS,
    // A folder that cannot be looked at is not missing, and the run will say what is wrong with it.
    lookup: (folder: string) =>
      Effect.orElseSucceed(files.locate(folder, home), (): Place => ({ folder, project: folder })),
  })
  const placeAt = (path: string): Effect.Effect<Place | undefined> => Cache.get(places, expandHome(path, home))

  const requirePlace = Effect.fnUntraced(function* (path: string): Effect.fn.Return<Place, Obstacle> {
    return (yield* placeAt(path)) ?? (yield* Effect.fail<Obstacle>({ _tag: "FolderAway", path }))
  })

  const destinationOf = Effect.fnUntraced(function* (terms: SetupTerms): Effect.fn.Return<Destination, Obstacle> {
    const { cwd = home, delivers } = (yield* host.session) ?? {}
    const here = (yield* placeAt(cwd)) ?? { folder: cwd, project: undefined }
    const isTimer = delivers === "background"
    if (terms.project === undefined) return { folder: here.folder, isForeign: isTimer }
    const root = yield* requirePlace(terms.project)
    yield* checkouts.requireRepository(root.folder, terms.project, terms.repository)
    const { folder } = terms.folder === undefined ? root : yield* requirePlace(`${terms.project}/${terms.folder}`)
    return { folder, isForeign: isTimer || !isAt({ cwd: here.folder, project: here.project }, root) }
  })

  /** With this Pi's own environment. */
  const setupIn = Effect.fnUntraced(function* (folder: string): Effect.fn.Return<Setup> {
    const { shellPath, shellCommandPrefix } = yield* settings.piIn(folder)
    return { folder, shellPath, shellCommandPrefix }
  })

  const of = Effect.fnUntraced(function* (terms: SetupTerms) {
    const { folder, isForeign } = yield* destinationOf(terms)
    const setup = yield* setupIn(folder)
    return { ...setup, variables: isForeign ? yield* login.variables : undefined }
  }, Effect.mapError(obstructed))

  const ofWorker = Effect.fnUntraced(function* (terms: SetupTerms) {
    if (!(yield* workers.canStart)) return yield* obstructed({ _tag: "PiGone" })
    const setup = yield* of(terms)
    return { setup, model: terms.model ?? (yield* startModels.find(setup)) }
  })

  /** The timer's Pi takes the login shell's environment. If that fails it does without, so that it can still tell of it. */
  const own = Effect.fnUntraced(function* (folder: string) {
    const setup = yield* setupIn(folder)
    if ((yield* host.session)?.delivers !== "background") return setup
    return { ...setup, variables: yield* Effect.orElseSucceed(login.variables, () => undefined) }
  })

  const outlookOf = Effect.fnUntraced(
    function* (entry: Entry): Effect.fn.Return<Outlook, Obstacle> {
      const { folder, isForeign } = yield* destinationOf(entry)
      if (entry.background === "here") yield* checkouts.requireNoMerge(folder)
      if (entry.background && !(yield* workers.canStart)) return { obstacle: { _tag: "PiGone" } }
      if (isForeign && (entry.background || entry.wait)) yield* login.requireNoFault
      return { model: entry.background && entry.model === undefined ? yield* startModels.known(folder) : undefined }
    },
    Effect.catch((obstacle) => Effect.succeed<Outlook>({ obstacle })),
  )

  const survey = Effect.fnUntraced(function* (plan: Plan): Effect.fn.Return<Survey> {
    const found = new Map<string, Place | undefined>()
    for (const index of plan.numbered.keys()) {
      const project = entryAt(plan, index)?.project
      if (project !== undefined && !found.has(project)) found.set(project, yield* placeAt(project))
    }
    const nowMs = yield* Clock.currentTimeMillis
    // Thousands may be due at once, and nearly all of them are alike in what matters here.
    const groups = Map.groupBy(
      plan.open.filter((entry) => isAboutDue(entry, nowMs)),
      ({ project, folder, repository, model, background, wait }) =>
        `${project}\n${folder}\n${repository}\n${model}\n${background}\n${wait?.kind}`,
    )
    const outlooks = new Map<number, Outlook>()
    for (const alike of groups.values()) {
      const outlook = alike[0] ? yield* outlookOf(alike[0]) : {}
      for (const { index } of alike) outlooks.set(index, outlook)
    }
    return { places: found, outlooks }
  })

  const holds = (folder: string, repository: string | undefined): Effect.Effect<boolean> =>
    Effect.isSuccess(checkouts.requireRepository(folder, folder, repository))

  return Setups.of({ of, ofWorker, own, holds, survey })
})

export const SetupsLive = Layer.effect(Setups, make)
