// What a finished call of Pi's `edit` or `write` tool put in a file.
import * as Schema from "effect/Schema"

export interface ToolWrite {
  /** As the model gave it. */
  readonly path: string
  readonly text: string
}

const isWrite = Schema.is(Schema.Struct({ path: Schema.String, content: Schema.String }))
const isEdit = Schema.is(Schema.Struct({ path: Schema.String }))
const hasPatch = Schema.is(Schema.Struct({ patch: Schema.String }))

export const toolWrite = (tool: string, input: unknown, details: unknown): ToolWrite | undefined => {
  if (tool === "write" && isWrite(input)) return { path: input.path, text: input.content }
  if (tool !== "edit" || !isEdit(input) || !hasPatch(details)) return undefined
  // The patch has whole lines, where the call's own arguments may hold only part of one.
  const added = details.patch.split("\n").filter((line) => line.startsWith("+"))
  return { path: input.path, text: added.map((line) => line.slice(1)).join("\n") }
}
