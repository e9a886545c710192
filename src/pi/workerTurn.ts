// Turns what a worker says into the events of a turn, and answers its guard's questions.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { TurnEvent } from "../domain/runs/Outcome.ts"
import { type KnownErrors, type ProviderReply, responseEvent } from "../domain/runs/ProviderError.ts"
import type { Turn } from "../services/PiHost.ts"
import { type FileGuard, type Guards, WorkerError } from "../services/Worker.ts"
import { type FileQuestion, GUARD, type GuardReply, REFRESH_USAGE } from "./protocol.ts"
import { trackTools } from "./toolEvents.ts"
import type { Question, RpcRecord } from "./workerRecords.ts"

export interface Child {
  readonly write: (command: object) => Effect.Effect<void>
  readonly read: Effect.Effect<RpcRecord, WorkerError>
}

const AT_LIMIT: GuardReply = { refused: "A limit has been reached." }

/** The paths that the worker asked about: the real one of a file to read, or those that it may not see. */
const askGuard = (guard: FileGuard, question: FileQuestion): Effect.Effect<ReadonlyArray<string>, Error> => {
  switch (question.type) {
    case "read":
      return Effect.map(guard.read(question.path), (real) => [real])
    case "hidden":
      return guard.hidden(question.paths)
    case "write":
      return Effect.as(guard.write(question.path, question.text, question.base), [])
    case "move":
      return Effect.as(guard.move(question.path, question.to), [])
  }
}

const toReply = Effect.match({
  onSuccess: (paths: ReadonlyArray<string>): GuardReply => ({ paths }),
  onFailure: ({ message }: Error): GuardReply => ({ refused: message }),
})

export const turnIn = ({ write, read }: Child, { files, calls }: Guards, errors: KnownErrors): Turn => {
  const harmless = new Set<string>()
  const toolEvents = trackTools((tool) => harmless.has(tool))
  let requestId = 0
  let lastReply: ProviderReply = {}
  /** The answer, if the turn ends with no further request. */
  let lastWords: string | undefined
  const ahead: Array<TurnEvent> = []

  const reply = (id: number, answer: GuardReply): Effect.Effect<void> =>
    write({ type: "prompt", message: `/${GUARD} ${JSON.stringify({ id, ...answer })}` })

  const hear = Effect.fnUntraced(function* (question: Question): Effect.fn.Return<TurnEvent | undefined> {
    switch (question.type) {
      case "loaded":
        return undefined
      case "readsOnly":
        harmless.add(question.tool)
        return undefined
      case "done":
        lastWords = question.text
        return undefined
      case "request":
        lastWords = undefined
        requestId = question.id
        return { _tag: "Request" }
      case "refresh":
        requestId = question.id
        return { _tag: "Refresh" }
      case "failed":
        lastReply = question
        return undefined
      case "call":
      case "called": {
        const told = question.type === "call" ? calls?.begin(question.call) : calls?.end(question.callId)
        yield* reply(question.id, yield* toReply(Effect.as(told ?? Effect.void, [])))
        return undefined
      }
      default:
        if (files) yield* reply(question.id, yield* toReply(askGuard(files, question)))
        return undefined
    }
  })

  const eventOf = Effect.fnUntraced(function* (
    record: RpcRecord,
  ): Effect.fn.Return<TurnEvent | undefined, WorkerError> {
    switch (record.type) {
      case "message_end":
        if (record.message.role === "toolResult") return { _tag: "Usage", usage: record.message.usage }
        return responseEvent(record.message, lastReply, errors, yield* Clock.currentTimeMillis)
      case "tool_execution_start":
      case "tool_execution_end":
        return toolEvents(record)
      case "compaction_end":
        return { _tag: "Usage", usage: record.result.usage }
      case "entry_appended":
        return { _tag: "Usage", usage: record.entry.usage, isRefresh: record.entry.kind === REFRESH_USAGE }
      case "agent_settled":
        if (record.aborted) return yield* new WorkerError({ fault: "Exited", cause: "its turn was aborted" })
        if (lastWords === undefined) return { _tag: "Settled" }
        ahead.push({ _tag: "Settled" })
        return { _tag: "Response", stopReason: "stop", content: [{ type: "text", text: lastWords }], usage: {} }
      case "response":
        if (record.error === undefined && record.data?.disposition !== "handled") return undefined
        return yield* new WorkerError({ fault: "Rejected", cause: record.error ?? "an extension handled it instead" })
      case "extension_ui_request":
        return record.method === "setStatus" ? yield* hear(record.statusText) : undefined
    }
  })

  const next = Effect.gen(function* () {
    while (true) {
      const event = ahead.shift() ?? (yield* eventOf(yield* read))
      if (event) return event
    }
  })

  const allow: Turn["allow"] = (isAllowed) => reply(requestId, isAllowed ? { paths: [] } : AT_LIMIT)
  return {
    next: Effect.catchTag(next, "WorkerError", ({ message }) =>
      Effect.succeed<TurnEvent>({ _tag: "CutOff", outcome: { _tag: "Failed", reason: message } }),
    ),
    allow,
    allowRefresh: allow,
    abort: write({ type: "abort" }),
  }
}
