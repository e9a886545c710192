// What a test says in place of the model, the shell and the disk.
import { isContextOverflow } from "@earendil-works/pi-ai/utils/overflow"
import { isRetryableAssistantError } from "@earendil-works/pi-ai/utils/retry"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import { type ModelResponse, type PlannedCall, toolActs, type TurnEvent } from "../domain/runs/Outcome.ts"
import { type ProviderReply, responseEvent } from "../domain/runs/ProviderError.ts"
import type { Refresh } from "../domain/runs/Warming.ts"
import type { Setup } from "../domain/setup/Setup.ts"
import { explain } from "../domain/Text.ts"
import type { ToolRequest } from "../domain/wakeups/requests/Request.ts"
import type { Turn } from "../services/PiHost.ts"
import type { RequestError } from "../services/Requests.ts"
import { type CallGuard, Denied, type FileGuard, type WorkerStart } from "../services/Worker.ts"
import type { ErrorCode, FileOperation } from "./DiskGate.ts"

/** A prompt that reached the model. */
export interface Delivery {
  /** A wake-up in the `chat` or in the `background`, a `marker`'s job, or what the `user` typed. */
  readonly kind: "chat" | "background" | "marker" | "user"
  readonly text: string
  /** A wake-up's `#N`. */
  readonly index: number | undefined
  readonly atMs: number
  readonly pid: number
  readonly cwd: string
  /** A worker is in no conversation. */
  readonly session: string | undefined
  readonly model: string
  /** What a worker was started with. */
  readonly lane?: WorkerStart
}

export interface ScriptedTurn extends Delivery {
  /** One model response that costs this much, or what a `tool` reports. It never returns if a limit refuses the request. */
  readonly spend: (usd: number, by?: "model" | "tool") => Effect.Effect<void>
  /** Pi wants to refresh the prompt cache at this cost, as it does during a slow tool. Gives whether it did. */
  readonly refresh: (usd: number) => Effect.Effect<boolean>
  /** A call of one of Pi's other tools, such as `read` or `edit`, that ends well. Nothing is really read or written. */
  readonly use: (tool: string, path?: string, diff?: string) => Effect.Effect<void>
  /** Calls `read`, `edit`, `write` or `bash` for a file, past the job's guard. All but `read` give it this text, or remove it. */
  readonly touch: (tool: "read" | "edit" | "write" | "bash", path: string, text?: string) => Effect.Effect<void, Denied>
  /** Another extension keeps a dialog open for as long as this effect takes. */
  readonly ask: (question: string, answer: Effect.Effect<unknown>) => Effect.Effect<void>
  /** Calls the `wakeup` tool, which a worker does not have. */
  readonly tool: (request: ToolRequest) => Effect.Effect<string, RequestError>
  /** How a marker's worker reaches files. */
  readonly guard: FileGuard | undefined
}

/**
 * Pi's error message, alone or with the provider's status and headers. It is judged as a real one would be. `partial` is
 * what had been streamed before it.
 */
export type ModelFailure = string | ({ readonly message: string; readonly partial?: string } & ProviderReply)

/** Gives the answer, or fails as a provider would. It may sleep, or never return. */
export type ModelScript = (turn: ScriptedTurn) => Effect.Effect<string, ModelFailure>

/** `output` is standard output. A script that sleeps can `print` meanwhile, into the log of an `after`. */
export type ShellScript = (
  command: string,
  cwd: string,
  call: {
    readonly pid: number
    readonly setup: Setup
    readonly input: string | undefined
    readonly print: (text: string) => Effect.Effect<void>
  },
) => Effect.Effect<{ readonly exitCode: number; readonly output: string; readonly stderr?: string }>

/** Runs before each file operation of a Pi. It may take time, and may fail the operation or kill that Pi. */
export type DiskScript = (operation: FileOperation, pid: number) => Effect.Effect<ErrorCode | "kill" | undefined>

/** The prompt cache of every chat. A turn's own refreshes are up to its script. */
export interface CacheScript extends Pick<Refresh, "lifetimeMs" | "warmUsd" | "missUsd"> {
  /** Whether Pi keeps an idle chat warm by itself, as it does a very long one. */
  readonly isPisChoice?: boolean | undefined
  /** Pi is about to ask whether to refresh it. */
  readonly onDue?: (pid: number) => void
  /** A refresh between turns reaches the provider. Gives its real cost. It `isOurs` if pi-rouse asked for it. */
  readonly send: (refresh: { readonly pid: number; readonly isOurs: boolean }) => number
}

/** A test may replace any of them at any time. */
export interface Scripts {
  model: ModelScript
  shell: ShellScript
  disk: DiskScript | undefined
  cache: CacheScript | undefined
}

/** Starts a script as a turn. Its answer is the text of its last response, and so needs no request of its own. */
export const playTurn = Effect.fnUntraced(function* (
  script: ModelScript,
  given: Omit<ScriptedTurn, "spend" | "refresh" | "use" | "touch" | "ask">,
  {
    calls,
    put,
  }: {
    readonly calls: CallGuard | undefined
    readonly put: (path: string, text: string | undefined) => Effect.Effect<void>
  },
): Effect.fn.Return<Turn, never, Scope.Scope> {
  const events = yield* Queue.unbounded<TurnEvent>()
  const answers = yield* Queue.unbounded<boolean>()
  const respond = Effect.fnUntraced(function* (message: ModelResponse, reply: ProviderReply = {}) {
    const nowMs = yield* Clock.currentTimeMillis
    yield* Queue.offer(events, responseEvent(message, reply, { isContextOverflow, isRetryableAssistantError }, nowMs))
  })
  const fail = (failure: ModelFailure): Effect.Effect<void> => {
    const { message, partial, ...reply } = typeof failure === "string" ? { message: failure, partial: "" } : failure
    const content = partial ? [{ type: "text", text: partial }] : []
    return respond({ stopReason: "error", content, errorMessage: message, usage: {} }, reply)
  }

  const spend: ScriptedTurn["spend"] = Effect.fnUntraced(function* (usd, by = "model") {
    if (by === "tool") {
      yield* Queue.offer(events, { _tag: "Usage", usage: { cost: { total: usd } } })
      return
    }
    yield* Queue.offer(events, { _tag: "Request" })
    if (!(yield* Queue.take(answers))) return yield* Effect.never
    yield* respond({ stopReason: "toolUse", content: [{ type: "toolCall" }], usage: { cost: { total: usd } } })
  })

  const refresh: ScriptedTurn["refresh"] = Effect.fnUntraced(function* (usd) {
    yield* Queue.offer(events, { _tag: "Refresh" })
    const isAllowed = yield* Queue.take(answers)
    if (isAllowed) yield* Queue.offer(events, { _tag: "Usage", usage: { cost: { total: usd } }, isRefresh: true })
    return isAllowed
  })

  const use: ScriptedTurn["use"] = (name, path, diff) =>
    Effect.asVoid(
      Queue.offerAll(
        events,
        [false, true].map((isDone) => ({ _tag: "Tool" as const, name, path, diff, acts: toolActs(name), isDone })),
      ),
    )

  let callCount = 0
  const touch: ScriptedTurn["touch"] = Effect.fnUntraced(function* (name, path, text) {
    const id = String(++callCount)
    const call: PlannedCall =
      name === "bash" ? { id, kind: "command", command: `change ${path}` } : { id, kind: name, path }
    if (calls) yield* calls.begin(call)
    if (name !== "read") yield* put(path.startsWith("/") ? path : `${given.cwd}/${path}`, text)
    if (calls) yield* calls.end(id)
    yield* use(name, call.path)
  })

  const tool: ScriptedTurn["tool"] = (request) =>
    Effect.andThen(
      Queue.offer(events, { _tag: "Tool", name: "wakeup", acts: toolActs("wakeup", request.action), isDone: false }),
      given.tool(request),
    )

  const ask: ScriptedTurn["ask"] = Effect.fnUntraced(function* (question, answer) {
    yield* Queue.offer(events, { _tag: "Dialog", question })
    yield* answer
    yield* Queue.offer(events, { _tag: "Dialog", question: undefined })
  })

  const playing = yield* Effect.suspend(() => script({ ...given, spend, refresh, use, touch, ask, tool })).pipe(
    Effect.matchCauseEffect({
      onSuccess: (text) => respond({ stopReason: "stop", content: [{ type: "text", text }], usage: {} }),
      onFailure: (cause) => fail(Option.getOrElse(Cause.findErrorOption(cause), () => explain(Cause.squash(cause)))),
    }),
    Effect.andThen(Queue.offer(events, { _tag: "Settled" })),
    Effect.forkScoped({ startImmediately: true }),
  )
  const allow: Turn["allow"] = (isAllowed) => Effect.asVoid(Queue.offer(answers, isAllowed))
  return {
    next: Queue.take(events),
    allow,
    allowRefresh: allow,
    abort: Effect.asVoid(
      Effect.andThen(Fiber.interrupt(playing), Queue.offer(events, { _tag: "CutOff", outcome: { _tag: "Aborted" } })),
    ),
  }
})
