// A change set: files before and after. Keeping, undoing and starting from a proposal all merge one into a folder.
import { createHash } from "node:crypto"
import * as Schema from "effect/Schema"
import { Flag, optional } from "../history/Slice.ts"

/** What tells one state of a file from another. A link's bytes are its target. */
export const Identity = Schema.Struct({
  kind: Schema.Literals(["file", "executable", "link"]),
  hash: Schema.String.check(Schema.isPattern(/^[0-9a-f]{64}$/)),
  size: Schema.Int,
  /** Its permissions when it was read. They are no change of their own, and count only where the file is made anew. */
  mode: optional(Schema.Int),
})
export type Identity = typeof Identity.Type

export type Content =
  | { readonly _tag: "Bytes"; readonly bytes: Uint8Array }
  | { readonly _tag: "OnDisk"; readonly path: string }

export interface Version extends Identity {
  readonly content: Content
}

/** As a job's folder has it, beside the bytes. With no `before` the file is new, and with no `after` it is deleted. */
export const StoredChange = Schema.Struct({
  /** From the root, with `/` on every system. */
  file: Schema.String,
  before: optional(Identity),
  after: optional(Identity),
  /** Why the repository does not hold it, if it does not. */
  outside: optional(Schema.Literals(["ignored", "submodule"])),
  /** It came about while a command ran in the checkout, so it may be a save of the user's. */
  isUnsure: Flag,
})
export type StoredChange = typeof StoredChange.Type

export interface FileChange extends StoredChange {
  readonly before?: Version | undefined
  readonly after?: Version | undefined
}

/** Oldest first. A file comes again where somebody else changed it in between. */
export type ChangeSet = ReadonlyArray<FileChange>

const sha256 = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("hex")

export const isBytesOf = ({ hash }: Identity, bytes: Uint8Array): boolean => sha256(bytes) === hash

export const versionOf = (bytes: Uint8Array, kind: Identity["kind"] = "file"): Version => ({
  kind,
  hash: sha256(bytes),
  size: bytes.length,
  content: { _tag: "Bytes", bytes },
})

const identityOf = (version: Identity | undefined): Identity | undefined =>
  version && { kind: version.kind, hash: version.hash, size: version.size, mode: version.mode }

export const asStored = ({ file, before, after, outside, isUnsure }: StoredChange): StoredChange => ({
  file,
  before: identityOf(before),
  after: identityOf(after),
  outside,
  isUnsure,
})

export const isSameVersion = (a: Identity | undefined, b: Identity | undefined): boolean =>
  a?.hash === b?.hash && a?.kind === b?.kind

export const isRealChange = ({ before, after }: StoredChange): boolean => !isSameVersion(before, after)

/** What takes the changes back. */
export const inverted = (changes: ChangeSet): ChangeSet =>
  changes.map((change) => ({ ...change, before: change.after, after: change.before })).reverse()

export const filesOf = (changes: ReadonlyArray<Pick<StoredChange, "file">>): Array<string> => [
  ...new Set(changes.map(({ file }) => file)),
]

/** Joins each change to the one before it in the same file, if nothing came between them. */
export const joined = (changes: ChangeSet): ChangeSet => {
  const result: Array<FileChange> = []
  const latest = new Map<string, number>()
  for (const change of changes) {
    const at = latest.get(change.file) ?? -1
    const earlier = result[at]
    if (earlier && isSameVersion(earlier.after, change.before)) {
      result[at] = { ...earlier, after: change.after, isUnsure: earlier.isUnsure ?? change.isUnsure }
    } else {
      latest.set(change.file, result.length)
      result.push(change)
    }
  }
  return result.filter(isRealChange)
}
