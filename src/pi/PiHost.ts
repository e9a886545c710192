// The real Pi behind `PiHost`, and whether it would trust a folder.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as PubSub from "effect/PubSub"
import { SETTINGS_FILE } from "../domain/Settings.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { PiHost } from "../services/PiHost.ts"
import { makeChat, modelName } from "./chat.ts"
import { WORKER_USAGE } from "./chatTurn.ts"
import { CurrentSession, PiModules } from "./CurrentSession.ts"
import { Launch } from "./Launch.ts"
import { makeResourceFinder } from "./resources.ts"
import { endsInError } from "./unanswered.ts"

const NO_TOKENS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }

const make = Effect.gen(function* () {
  const { current, whenOpen, onOpen, events } = yield* CurrentSession
  const { agent } = yield* PiModules
  const { agentDir } = yield* Environment
  const { join } = yield* Path.Path
  const files = yield* Files
  const launch = yield* Launch
  const chat = yield* makeChat
  let model: string | undefined
  onOpen(({ pi, ctx }) => {
    model = ctx.model && modelName(ctx.model)
    pi.on("model_select", (event) => {
      model = modelName(event.model)
      PubSub.publishUnsafe(events, { _tag: "ModelChanged" })
    })
  })

  // Between two sessions no list is there, which must not pass for an empty one.
  const commands = Effect.flatMap(
    Effect.sync(() => current()?.pi.getCommands()),
    Effect.fromNullishOr,
  )

  const trusts = Effect.fnUntraced(
    function* (folder: string) {
      const decided =
        (yield* launch.trustInThisPi(folder)) ??
        (yield* Effect.try(() => new agent.ProjectTrustStore(agentDir).get(folder)))
      // Pi takes this default from the global file alone. Its merged settings would let one project vouch for all.
      return decided ?? (yield* files.readJson(join(agentDir, SETTINGS_FILE)))?.defaultProjectTrust === "always"
    },
    Effect.catch((error) =>
      Effect.as(Effect.logWarning("A folder is not trusted, since Pi's decisions cannot be read", error), false),
    ),
  )

  return PiHost.of({
    ...chat,
    subscribe: PubSub.subscribe(events),
    session: Effect.sync(() => current()?.session),
    endsInError: Effect.sync(() => {
      const open = current()
      return open !== undefined && endsInError(open.ctx)
    }),
    model: Effect.sync(() => model),
    modelInUse: Effect.sync(() => {
      const open = current()
      return open?.ctx.model?.reasoning ? `${model}:${open.pi.getThinkingLevel()}` : model
    }),
    models: Effect.sync(() => current()?.ctx.modelRegistry.getAvailable().map(modelName) ?? []),
    findResource: (yield* makeResourceFinder)(commands),
    skills: launch.skills,
    contextFiles: launch.contextFiles,
    trusts,
    addContext: (content) =>
      whenOpen(({ pi }) =>
        pi.sendMessage({ customType: "rouse-run", content, display: false }, { deliverAs: "nextTurn" }),
      ),
    emit: (alert) => whenOpen(({ pi }) => pi.events.emit("rouse:event", { ...alert })),
    addUsage: (name, { totalTokens = 0, cost, ...tokens }) => {
      const [provider = "", ...id] = name.split("/")
      const usage = { ...NO_TOKENS, ...tokens, totalTokens, cost: { ...NO_TOKENS, ...cost, total: cost?.total ?? 0 } }
      if (totalTokens + usage.cost.total === 0) return Effect.void
      return whenOpen(({ pi }) => pi.appendUsage({ ...WORKER_USAGE, provider, model: id.join("/"), usage }))
    },
  })
})

export const PiHostLive = Layer.effect(PiHost, make)
