// What a worker says on its standard output.
import * as Schema from "effect/Schema"
import { GUARD } from "./protocol.ts"

const optional = Schema.optional
const text = optional(Schema.String)
const amount = optional(Schema.Finite)
const amounts = { input: amount, output: amount, cacheRead: amount, cacheWrite: amount }
export const Tokens = Schema.Struct({
  ...amounts,
  totalTokens: amount,
  cost: optional(Schema.Struct({ ...amounts, total: amount })),
})
const HasUsage = Schema.Struct({ usage: Tokens })

const typed = <const Type extends string, Fields extends Schema.Struct.Fields>(type: Type, fields: Fields) =>
  Schema.Struct({ type: Schema.Literal(type), ...fields })

const id = Schema.Int
const Question = Schema.Union([
  typed("loaded", { id }),
  typed("failed", {
    id,
    status: amount,
    headers: optional(Schema.Record(Schema.String, Schema.String)),
    streamError: text,
  }),
  typed("readsOnly", { id, tool: Schema.String }),
  typed("done", { id, text: Schema.String }),
  typed("request", { id }),
  typed("refresh", { id }),
  typed("call", {
    id,
    call: Schema.Struct({
      id: Schema.String,
      kind: Schema.Literals(["read", "search", "edit", "write", "command"]),
      path: text,
      command: text,
    }),
  }),
  typed("called", { id, callId: Schema.String }),
  typed("read", { id, path: Schema.String }),
  typed("hidden", { id, paths: Schema.Array(Schema.String) }),
  typed("write", { id, path: Schema.String, text: Schema.String, base: text }),
  typed("move", { id, path: Schema.String, to: text }),
])
export type Question = typeof Question.Type

const AssistantMessage = Schema.Struct({
  role: Schema.Literal("assistant"),
  content: Schema.Array(Schema.Struct({ type: Schema.String, text })),
  stopReason: Schema.String,
  errorMessage: text,
  usage: Tokens,
})
const ToolResult = Schema.Struct({ role: Schema.Literal("toolResult"), usage: Tokens })
const model = Schema.Struct({ provider: Schema.String, id: Schema.String })

const Command = Schema.Struct({
  name: Schema.String,
  source: Schema.String,
  sourceInfo: Schema.Struct({ path: Schema.String }),
})

/** The few records of Pi's RPC protocol that concern us. */
const RpcRecord = Schema.Union([
  typed("response", {
    id: Schema.Literals(["state", "prompt", "commands"]),
    error: text,
    data: optional(
      Schema.Struct({ model: optional(model), disposition: text, commands: optional(Schema.Array(Command)) }),
    ),
  }),
  typed("message_end", { message: Schema.Union([AssistantMessage, ToolResult]) }),
  typed("tool_execution_start", { toolCallId: Schema.String, toolName: Schema.String, args: Schema.Unknown }),
  typed("tool_execution_end", { toolCallId: Schema.String, isError: Schema.Boolean, result: Schema.Unknown }),
  typed("compaction_end", { result: HasUsage }),
  typed("entry_appended", { entry: Schema.Struct({ usage: Tokens, kind: text }) }),
  typed("extension_ui_request", {
    method: Schema.Literal("setStatus"),
    statusKey: Schema.Literal(GUARD),
    statusText: Schema.fromJsonString(Question),
  }),
  typed("extension_ui_request", {
    id: Schema.String,
    method: Schema.Literals(["select", "confirm", "input", "editor"]),
  }),
  typed("agent_settled", { aborted: Schema.Boolean }),
])
export type RpcRecord = typeof RpcRecord.Type
export const decodeRpc = Schema.decodeOption(Schema.fromJsonString(RpcRecord))
