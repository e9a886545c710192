// Our sections of Pi's settings as they are now. What is wrong or cannot be read keeps its last good value.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import type { MarkerConfig } from "../domain/markers/Settings.ts"
import type { WakeupSettings } from "../domain/Settings.ts"
import type { PiSettings } from "../domain/setup/PiSettings.ts"
import type { JsonFileError } from "./Files.ts"

export interface ProjectSettings extends MarkerConfig {
  /** Why nothing is watched, if nothing is. */
  readonly off: string | undefined
  /** A settings file could not be read, so it is worth reading again soon. */
  readonly isUnread: boolean
}

export class Settings extends Context.Service<
  Settings,
  {
    /** From the global file alone, so that no project can raise a limit. */
    readonly wakeup: Effect.Effect<WakeupSettings>
    /** What a Pi that started in this folder would have. */
    readonly piIn: (folder: string) => Effect.Effect<PiSettings>
    readonly markers: (root: string) => Effect.Effect<ProjectSettings>
    /** Adds globs to the project's own file, or removes them. In this Pi that counts even if the project is not trusted. */
    readonly setGlobs: (
      root: string,
      globs: ReadonlyArray<string>,
      isIncluded: boolean,
    ) => Effect.Effect<void, JsonFileError | PlatformError>
  }
>()("pi-rouse/services/Settings") {}
