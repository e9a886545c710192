// Swaps two files in one step: the only way to replace a file and still see a save that landed just before.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"

export class Exchange extends Context.Service<
  Exchange,
  {
    /** Both files must exist. Gives `false`, and changes nothing, where the system has no atomic swap. */
    readonly swap: (a: string, b: string) => Effect.Effect<boolean, PlatformError>
  }
>()("pi-rouse/services/Exchange") {}
