// The edits of a marker's job, as its journal has them.
import * as Schema from "effect/Schema"
import { type ChangeSet, versionOf } from "../changes/ChangeSet.ts"
import { gained } from "../Text.ts"
import { type Marker, requestLines, splitLines, squeeze } from "./Marker.ts"

/** What the worker's writes did to a file. If the user saves it in between, the later writes are another edit. */
export const FileEdit = Schema.Struct({
  file: Schema.String,
  /** Absent for a new file. Only valid UTF-8 is ever changed, so the text gives back the exact bytes. */
  before: Schema.optional(Schema.String),
  after: Schema.String,
})
export type FileEdit = typeof FileEdit.Type

export const asChangeSet = (edits: ReadonlyArray<FileEdit>): ChangeSet =>
  edits.map(({ file, before, after }) => ({
    file,
    before: before === undefined ? undefined : versionOf(Buffer.from(before)),
    after: versionOf(Buffer.from(after)),
  }))

/** Whether an editor that never loaded the edit has saved over it: the file is as before, but for the marker's lines. */
export const isOverwritten = ({ before = "" }: FileEdit, now: string, marker: Pick<Marker, "text">): boolean => {
  const linesOf = (text: string): Array<string> => splitLines(text).map(squeeze).filter(Boolean)
  const [old, present] = [linesOf(before), linesOf(now)]
  const request = requestLines(marker)
  /** What stands before the request on a line of the marker, such as `// LLM! `. */
  const leadOf = (line: string): string | undefined => {
    const own = request.find((one) => line.lastIndexOf(one) > 0)
    return own && line.slice(0, line.lastIndexOf(own))
  }
  const leads = gained(present, old).map(leadOf)
  return (
    leads.every(Boolean) && gained(old, present).every((line) => leads.some((lead) => lead && line.startsWith(lead)))
  )
}
