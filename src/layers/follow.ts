// Follows one folder for good, through a watch where it can and by polling where it cannot.
import * as Effect from "effect/Effect"
import * as Path from "effect/Path"
import * as Queue from "effect/Queue"
import { PiHost } from "../services/PiHost.ts"
import { Watcher } from "../services/Watcher.ts"

const POLL_MS = 1000

/** `onChange` gets the name that changed, or `undefined` when anything may have. It never returns. */
export const follow = Effect.fnUntraced(function* (
  folder: string,
  onChange: (name: string | undefined) => Effect.Effect<void>,
) {
  const host = yield* PiHost
  const watches = yield* (yield* Watcher).open
  const ownName = (yield* Path.Path).basename(folder)
  let hasWarned = false

  /** Until the watch breaks, or the folder itself is removed or replaced. */
  const watch = Effect.gen(function* () {
    yield* watches.add(folder)
    yield* onChange(undefined)
    while (true) {
      const event = yield* Queue.take(watches.events)
      if (event._tag === "Lost" || event.name === ownName) return
      yield* onChange(event.name)
    }
  })

  return yield* watch.pipe(
    Effect.catch((error) => {
      const isNews = !hasWarned && error.code !== "ENOENT"
      hasWarned ||= isNews
      return isNews
        ? host.notify(`${error.message}, so wake-ups look at it every second instead.`, "warning")
        : Effect.void
    }),
    Effect.andThen(() => onChange(undefined)),
    Effect.andThen(Effect.sleep(POLL_MS)),
    Effect.forever,
  )
}, Effect.scoped)
