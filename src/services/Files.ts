// What several layers do with files beyond `FileSystem`, above all a replace that no crash or editor can tear.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import * as Schema from "effect/Schema"
import type * as Stream from "effect/Stream"
import type { MarkerSettings } from "../domain/markers/Settings.ts"
import type { Place } from "../domain/Paths.ts"
import { explain } from "../domain/Text.ts"

export class JsonFileError extends Schema.TaggedError<JsonFileError>()("JsonFileError", {
  path: Schema.String,
  cause: Schema.Defect(),
}) {
  override get message(): string {
    return `Cannot read ${this.path}: ${Schema.isSchemaError(this.cause) ? "it is not a valid JSON object" : explain(this.cause)}`
  }
}

export type JsonObject = Readonly<Record<string, unknown>>

export class SiftError extends Schema.TaggedError<SiftError>()("SiftError", { cause: Schema.Defect() }) {
  override get message(): string {
    return `The process that scans files failed, so Pi reads them itself: ${explain(this.cause)}`
  }
}

export interface Sifting {
  readonly root: string
  /** From `root`. Each ends in `/`, except the root, which is empty. */
  readonly folders: ReadonlyArray<string>
  readonly settings: Pick<MarkerSettings, "include" | "exclude" | "markers">
}

/** What is directly in the next `folderCount` folders. */
export interface Sifted {
  readonly folderCount: number
  /** The folders that could not be listed. */
  readonly unlisted: ReadonlyArray<string>
  /** The included files. */
  readonly files: ReadonlyArray<string>
  /** Those of them that may hold a marker. */
  readonly candidates: ReadonlyArray<string>
}

export type EntryType = "Directory" | "File"

/** The operations that need more of the system, or more speed, than `FileSystem` offers. */
export interface NativeFiles {
  /** Swaps two files in one step. Gives `false`, and changes nothing, where the system cannot. */
  readonly swap: (a: string, b: string) => Effect.Effect<boolean, PlatformError>
  /** Quickly gives the names of one type in each folder, or `undefined` for one that it could not list. */
  readonly namesIn: (
    root: string,
    folders: ReadonlyArray<string>,
    type: EntryType,
  ) => Effect.Effect<ReadonlyArray<ReadonlyArray<string> | undefined>>
  /** Quickly keeps each file, named from `root`, whose bytes may pass the test. It may keep others too. */
  readonly containing: (
    root: string,
    files: ReadonlyArray<string>,
    test: (bytes: Buffer) => boolean,
  ) => Effect.Effect<ReadonlyArray<string>>
  /** Lists and reads many folders outside Pi, in order. It may stop early, and leave the rest to the caller. */
  readonly sift: (sifting: Sifting) => Stream.Stream<Sifted, SiftError>
}

export class Files extends Context.Service<
  Files,
  NativeFiles & {
    /** Gives `undefined` for a file that is missing or empty, as it is for a moment while an editor saves it. */
    readonly readJson: (path: string) => Effect.Effect<JsonObject | undefined, JsonFileError>
    /** The real path of a file that may not exist yet. */
    readonly realPathToBe: (path: string) => Effect.Effect<string, PlatformError>
    /** Where a write to `path` must land to keep a symlink, even one whose target is missing. */
    readonly writeTarget: (path: string) => Effect.Effect<string, PlatformError>
    /** Replaces a file whole, keeping its mode and owner; a new one is private. Only one writer at a time may use it on a file. */
    readonly writeAtomically: (path: string, bytes: Uint8Array) => Effect.Effect<void, PlatformError>
    /**
     * Like `writeAtomically`, for a file that others write without a lock. Gives `false`, and leaves their version in
     * place, unless the file still holds `expected` (`undefined` for no file).
     */
    readonly replaceIfUnchanged: (
      path: string,
      expected: Uint8Array | undefined,
      bytes: Uint8Array,
    ) => Effect.Effect<boolean, PlatformError>
    /** Finds a folder's project, or gives `undefined` if the folder is gone. `home` and those above it are no project. */
    readonly locate: (folder: string, home: string) => Effect.Effect<Place | undefined, PlatformError>
  }
>()("pi-rouse/services/Files") {}
