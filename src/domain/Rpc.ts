// The part of Pi's RPC protocol that a worker's host reads, and what the guard asks over it.
import * as Schema from "effect/Schema"

const amounts = { input: Schema.Finite, output: Schema.Finite, cacheRead: Schema.Finite, cacheWrite: Schema.Finite }
const Usage = Schema.Struct({
  ...amounts,
  totalTokens: Schema.Finite,
  cost: Schema.Struct({ ...amounts, total: Schema.Finite }),
})
export type Usage = typeof Usage.Type

const text = Schema.optional(Schema.String)

const Reply = Schema.Struct({
  role: Schema.Literal("assistant"),
  content: Schema.Array(Schema.Struct({ text })),
  stopReason: Schema.String,
  errorMessage: text,
  usage: Usage,
})
export type Reply = typeof Reply.Type

const event = <const Type extends string, Fields extends Schema.Struct.Fields>(type: Type, fields: Fields) =>
  Schema.Struct({ type: Schema.Literal(type), ...fields })

const RpcEvent = Schema.Union([
  event("response", {
    command: Schema.String,
    error: text,
    data: Schema.optional(
      Schema.Struct({
        model: Schema.optional(Schema.Struct({ provider: Schema.String, id: Schema.String })),
        sessionFile: text,
        disposition: text,
      }),
    ),
  }),
  event("message_end", { message: Reply }),
  event("compaction_end", { result: Schema.Struct({ usage: Usage }) }),
  event("extension_ui_request", {
    id: Schema.String,
    method: Schema.Literals(["select", "confirm", "input", "editor"]),
    title: text,
    placeholder: text,
  }),
  event("agent_settled", { aborted: Schema.Boolean }),
])
export type RpcEvent = typeof RpcEvent.Type

/** None for the many records that do not concern the host. */
export const decodeEvent = Schema.decodeOption(Schema.fromJsonString(RpcEvent))

/** The guard asks through an input dialog with this title, the one request that RPC lets an extension make. */
export const GUARD_TITLE = "pi-rouse guard"

const GuardRequest = Schema.Union([
  event("read", { path: Schema.String }),
  event("hidden", { paths: Schema.Array(Schema.String) }),
  event("write", { path: Schema.String, text: Schema.String, base: text }),
])
export type GuardRequest = typeof GuardRequest.Type
export type GuardReply = { readonly refused: string } | { readonly paths: ReadonlyArray<string> }

export const decodeGuardRequest = Schema.decodeUnknownEffect(Schema.fromJsonString(GuardRequest))
