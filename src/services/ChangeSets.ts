// Reads, stores and merges change sets. Every change that pi-rouse makes to a user's files for a past job goes through here.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { ChangeSet, FileChange, Version } from "../domain/changes/ChangeSet.ts"
import type { AtOverlap } from "../domain/changes/MergeText.ts"
import type { HistoryRecord } from "../domain/history/HistoryRecord.ts"
import type { HistoryError } from "./History.ts"
import type { LockError } from "./Lock.ts"

/** A file is not as it was when the merge was worked out. Nothing has been changed. */
export class InTheWay extends Schema.TaggedError<InTheWay>()("InTheWay", {
  file: Schema.String,
  reason: Schema.String,
}) {
  override get message(): string {
    return `${this.file}, which ${this.reason}`
  }
}

export class DamagedChanges extends Schema.TaggedError<DamagedChanges>()("DamagedChanges", { path: Schema.String }) {
  override get message(): string {
    return `The record of a job's changes is missing or damaged: ${this.path}`
  }
}

export interface Merged {
  /** From each file as it is, to what it becomes. Files that would stay as they are have none. */
  readonly steps: ChangeSet
  /** Such as `a.ts:3-4`, or `b.png, which has changed`. */
  readonly overlaps: ReadonlyArray<string>
  /** The file of each of those, in the same order. */
  readonly overlapping: ReadonlyArray<string>
}

export type LandError = InTheWay | DamagedChanges | PlatformError | HistoryError

/** A folder that no other Pi changes meanwhile. */
export interface OpenFolder {
  /** Makes all of the steps and commits the records, or does none of it. After a kill, the next Pi sees to that. */
  readonly land: (steps: ChangeSet, records?: ReadonlyArray<HistoryRecord>) => Effect.Effect<void, LandError>
}

export class ChangeSets extends Context.Service<
  ChangeSets,
  {
    /** A file as it is now. A folder is no file, and nor is what a link leads to. */
    readonly read: (root: string, file: string) => Effect.Effect<Version | undefined, PlatformError>
    /** Nothing for a version that is binary, or too large to merge by lines. */
    readonly bytesOf: (version: Version | undefined) => Effect.Effect<Buffer | undefined, PlatformError>
    /** Works out what the changes would make of the files in `root`, and writes nothing. */
    readonly merge: (root: string, changes: ChangeSet, how?: AtOverlap) => Effect.Effect<Merged, PlatformError>
    /** The same for one version of one file. */
    readonly mergeInto: (
      present: Version | undefined,
      change: FileChange,
      how: AtOverlap,
    ) => Effect.Effect<{ readonly version: Version | undefined; readonly overlap?: string }, PlatformError>
    /** One change for each file, which does what all of that file's changes do. */
    readonly combine: (changes: ChangeSet) => Effect.Effect<ChangeSet, PlatformError>
    /** Gives a scratch folder's files the versions that the changes end in, whatever they hold. */
    readonly writeOut: (folder: string, changes: ChangeSet) => Effect.Effect<void, PlatformError | DamagedChanges>
    /** Waits for the folder's lock, and mends what a killed Pi left there. */
    readonly open: (root: string) => Effect.Effect<OpenFolder, LockError | PlatformError | HistoryError, Scope.Scope>
    /** Stores the changes with their bytes in `folder`, in place of any of that name. Gives them as stored. */
    readonly save: (folder: string, name: string, changes: ChangeSet) => Effect.Effect<ChangeSet, PlatformError>
    readonly load: (
      folder: string,
      name: string,
    ) => Effect.Effect<ChangeSet | undefined, PlatformError | DamagedChanges>
  }
>()("pi-rouse/services/ChangeSets") {}
