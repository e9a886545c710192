// The kernel's atomic swap: `renameat2` on Linux, `renameatx_np` on macOS.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type PlatformError, systemError } from "effect/PlatformError"
import { Exchange } from "../services/Exchange.ts"
import { errorCode } from "./errno.ts"

/** What a file system, a kernel or a container's call filter answers when it has no swap. */
const UNSUPPORTED = new Set(["EINVAL", "ENOSYS", "ENOTSUP", "EPERM", "EXDEV"])

const explainFailure = (path: string, cause: unknown): Effect.Effect<boolean, PlatformError> => {
  const code = errorCode(cause)
  if (UNSUPPORTED.has(code)) return Effect.succeed(false)
  const _tag = code === "ENOENT" ? "NotFound" : code === "EACCES" ? "PermissionDenied" : "Unknown"
  return Effect.fail(systemError({ _tag, module: "Exchange", method: "swap", pathOrDescriptor: path, cause }))
}

export const ExchangeLive: Layer.Layer<Exchange> = Layer.effect(
  Exchange,
  Effect.gen(function* () {
    const loadAddon = yield* Effect.tryPromise(() => import("fs-native-extensions")).pipe(
      Effect.catch((error) => Effect.as(Effect.logDebug(error), undefined)),
      Effect.cached,
    )

    const swap = Effect.fnUntraced(function* (a: string, b: string) {
      // On Windows the addon swaps by three renames, and for a moment the file is missing.
      const addon = process.platform === "win32" ? undefined : yield* loadAddon
      if (!addon) return false
      return yield* Effect.tryPromise(() => addon.swap(a, b)).pipe(
        Effect.as(true),
        Effect.catch(({ cause }) => explainFailure(b, cause)),
      )
    }, Effect.uninterruptible)

    return Exchange.of({ swap })
  }),
)
