// One inhibitor of sleep for all of this Pi's work, while the setting allows it and the machine is on mains power.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as RcRef from "effect/RcRef"
import * as Schedule from "effect/Schedule"
import { Power } from "../services/Power.ts"
import { Settings } from "../services/Settings.ts"
import { Ui } from "../services/Ui.ts"
import { Vigil } from "../services/Vigil.ts"

/** Work that is over this soon is not worth a program's start. */
const FIRST_WAIT = "5 seconds"
/** Bridges the gap between one job and the next, in which a machine that has long been idle would sleep at once. */
const LINGER = "2 seconds"
const LOOK_AGAIN = Schedule.spaced("30 seconds")

const make = Effect.gen(function* () {
  const power = yield* Power
  const settings = yield* Settings
  const ui = yield* Ui
  let isTold = false

  const isWanted = Effect.gen(function* () {
    return (yield* settings.wakeup).keepAwake && (yield* power.isOnMains)
  })
  const untilWanted = (wanted: boolean): Effect.Effect<boolean> =>
    Effect.repeat(isWanted, { until: (is) => is === wanted, schedule: LOOK_AGAIN })

  const tellOnce = Effect.fnUntraced(function* ({ message }: Error) {
    if (isTold) return
    isTold = true
    yield* ui.notify(message, "warning")
  })

  const stayAwake = untilWanted(true).pipe(
    Effect.andThen(Effect.raceFirst(power.inhibitSleep, untilWanted(false))),
    Effect.forever,
    Effect.delay(FIRST_WAIT),
    Effect.catch(tellOnce),
  )
  const shared = yield* RcRef.make({ acquire: Effect.forkScoped(stayAwake), idleTimeToLive: LINGER })

  return Vigil.of({ keep: Effect.asVoid(RcRef.get(shared)) })
})

export const VigilLive = Layer.effect(Vigil, make)
