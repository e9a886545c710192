// Gathers the situation, and is the one path by which the plan and history change together.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Result from "effect/Result"
import type { Peer } from "../../domain/Peer.ts"
import { expandHome, type Place } from "../../domain/Place.ts"
import { readWakeupSettings, SETTINGS_FILE, wakeupDefaults } from "../../domain/Settings.ts"
import { adoptedBy } from "../../domain/wakeups/Adoption.ts"
import { entryAt, type Plan } from "../../domain/wakeups/Plan.ts"
import { needsRepair, repair, tidied } from "../../domain/wakeups/Repair.ts"
import { put } from "../../domain/wakeups/Revision.ts"
import type { Change, Situation } from "../../domain/wakeups/Situation.ts"
import { Environment } from "../../services/Environment.ts"
import { History } from "../../services/History.ts"
import { Peers } from "../../services/Peers.ts"
import { PiHost } from "../../services/PiHost.ts"
import { PlanError, PlanStore } from "../../services/PlanStore.ts"
import { Refused, Wakeups } from "../../services/Wakeups.ts"
import { capture } from "../capture.ts"
import { explain, orMissing, readJsonObject } from "../files.ts"
import { locate } from "../project.ts"

/** How long we go on believing where a project's path leads. */
const PLACE_TTL_MS = 2000
const MAX_REPAIRS = 8

export const orRefuse = <A>(result: Result.Result<A, string>): Effect.Effect<A, Refused> =>
  Effect.fromResult(Result.mapError(result, (message) => new Refused({ message })))

const make = Effect.gen(function* () {
  const provide = yield* capture<Environment | FileSystem.FileSystem | Path.Path>()
  const store = yield* PlanStore
  const history = yield* History
  const peers = yield* Peers
  const host = yield* PiHost
  const { agentDir, home, zone } = yield* Environment
  const settingsPath = (yield* Path.Path).join(agentDir, SETTINGS_FILE)

  // Pi's own view of the settings includes the project's, and a project must not raise the brakes.
  let settings = wakeupDefaults
  const readSettings = readJsonObject(settingsPath).pipe(
    Effect.match({
      // The last good ones stay, so that a slip in the file does not lift a limit.
      onFailure: (error) => [`${error.message}. Wake-ups keep the settings that they had.`],
      onSuccess: ({ wakeup }) => {
        const { values, problems } = readWakeupSettings(wakeup)
        settings = { ...wakeupDefaults, ...values }
        return problems
      },
    }),
  )

  let located = { atMs: -Infinity, places: new Map<string, Place | undefined>() }
  const placesOf = Effect.fnUntraced(function* (plan: Plan, nowMs: number) {
    if (Math.abs(nowMs - located.atMs) > PLACE_TTL_MS) located = { atMs: nowMs, places: new Map() }
    const { places } = located
    for (const index of plan.numbered.keys()) {
      const project = entryAt(plan, index)?.project
      if (project === undefined || places.has(project)) continue
      const folder = expandHome(project, home)
      // A folder that cannot be looked at is not gone, so its entries wait.
      places.set(project, yield* Effect.orElseSucceed(orMissing(locate(folder)), () => ({ folder, project: folder })))
    }
    return places
  })

  const gather = Effect.fnUntraced(function* (plan: Plan, live: ReadonlyArray<Peer>) {
    const problems = yield* readSettings
    const places = yield* placesOf(plan, yield* Clock.currentTimeMillis)
    // After the plan, so that history is at least as new as what it is compared with.
    const { past, warnings } = yield* history.read
    const nowMs = yield* Clock.currentTimeMillis
    return {
      plan,
      past,
      peers: live,
      me: peers.id,
      settings,
      warnings: [...problems, ...warnings],
      places,
      home,
      nowMs,
      zone,
    }
  }, provide)

  const look = Effect.gen(function* () {
    return yield* gather(yield* store.read, yield* peers.known)
  })

  const attempt = <A>(decide: (situation: Situation) => Result.Result<Change<A>, string>) =>
    store.update(
      Effect.fnUntraced(function* (read) {
        // After the plan too: a Pi that claimed an entry in it and is missing here is dead.
        const live = yield* Effect.mapError(
          peers.refresh,
          (error) => new PlanError({ message: `Cannot tell which Pis are open: ${explain(error)}` }),
        )
        const found = yield* gather(read, live)
        const repaired = repair(found)
        const isRepair = needsRepair(found, repaired)
        // A repair lands by itself, so that a decision always starts from a plan and a history that agree.
        const decided = isRepair ? undefined : yield* orRefuse(decide(found))
        const plan = decided ? put(read, decided.put ?? []) : repaired.plan
        const log = decided ? [...adoptedBy(found, decided.put ?? []), ...(decided.log ?? [])] : repaired.log
        const notify = Effect.forEach(repaired.notices, (notice) => host.notify(notice, "warning"))
        return {
          plan: plan === read ? read : tidied(plan, found),
          commit: history.append(log).pipe(Effect.andThen(notify), Effect.as(decided)),
        }
      }),
    )

  const change: Wakeups["Service"]["change"] = (decide) =>
    attempt(decide).pipe(
      Effect.repeat({ until: (decided) => decided !== undefined, times: MAX_REPAIRS }),
      Effect.flatMap((decided) =>
        decided
          ? Effect.succeed(decided.result)
          : new PlanError({ message: `Something keeps changing the plan ${store.path}.` }),
      ),
    )

  return Wakeups.of({ look, change, repair: Effect.asVoid(attempt(() => Result.succeed({ result: undefined }))) })
})

export const WakeupsLive = Layer.effect(Wakeups, make)
