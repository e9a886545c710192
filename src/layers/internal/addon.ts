// The one way to the native addon, which has the locks and the swap.
import * as Effect from "effect/Effect"
import type * as Addon from "fs-native-extensions"

const NO_BUILD = "fs-native-extensions cannot load (it has no build for Alpine or other musl systems)"
const NEEDS_NEW_BUN = 'pi-rouse needs Bun 1.5 or Node: run "bun upgrade", or install Pi with npm and run it on Node'

/** Fails with the reason why this system has no addon. */
export const loadAddon: Effect.Effect<typeof Addon, string> = Effect.suspend(() => {
  const { bun } = process.versions
  // An older Bun lacks parts of libuv, and ends the process when the addon calls one. No `try` catches that.
  if (bun !== undefined && bun.localeCompare("1.5", "en", { numeric: true }) < 0)
    return Effect.fail(`Pi runs on Bun ${bun}. ${NEEDS_NEW_BUN}`)
  return Effect.tryPromise(() => import("fs-native-extensions")).pipe(
    Effect.tapError(Effect.logDebug),
    Effect.mapError(() => NO_BUILD),
  )
})
