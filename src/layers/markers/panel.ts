// What the footer and the panel show of a project's markers.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { type Board, offBoard } from "../../domain/markers/Board.ts"
import { makeSupervisor } from "../internal/supervisor.ts"
import { Project } from "./project.ts"

const MAX_PROBLEMS = 50

const make = Effect.gen(function* () {
  const project = yield* Project
  const { problems } = yield* SubscriptionRef.get(project.config)
  const board = yield* SubscriptionRef.make<Board>({ ...offBoard("", problems), role: { _tag: "Starting" } })

  const show = (patch: Partial<Board>): Effect.Effect<void> =>
    SubscriptionRef.update(board, (now) => ({ ...now, ...patch }))

  /** Lists a problem, until the watcher restarts. */
  const report = (problem: string): Effect.Effect<void> =>
    SubscriptionRef.update(board, (now) => ({
      ...now,
      problems: [...new Set([...now.problems, problem])].slice(0, MAX_PROBLEMS),
    }))

  return { board, show, report, supervisor: makeSupervisor(report) }
})

export class Panel extends Context.Service<Panel>()("pi-rouse/markers/Panel", { make }) {}

export const PanelLive = Layer.effect(Panel, make)
