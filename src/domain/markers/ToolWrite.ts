// What a call of Pi's `edit` or `write` tool puts in a file.
import * as Schema from "effect/Schema"

export interface ToolWrite {
  /** As the model gave it. */
  readonly path: string
  readonly text: string
}

const isWrite = Schema.is(Schema.Struct({ path: Schema.String, content: Schema.String }))
const isEdit = Schema.is(
  Schema.Struct({ path: Schema.String, edits: Schema.Array(Schema.Struct({ newText: Schema.String })) }),
)
const hasPatch = Schema.is(Schema.Struct({ patch: Schema.String }))

/** `details` are those of the call's result, once it has one. */
export const toolWrite = (tool: string, input: unknown, details?: unknown): ToolWrite | undefined => {
  if (tool === "write" && isWrite(input)) return { path: input.path, text: input.content }
  if (tool !== "edit" || !isEdit(input)) return undefined
  // The patch has whole lines, where the call's own arguments may hold only part of one.
  const added = hasPatch(details)
    ? details.patch.split("\n").flatMap((line) => (line.startsWith("+") ? [line.slice(1)] : []))
    : input.edits.map(({ newText }) => newText)
  return { path: input.path, text: added.join("\n") }
}
