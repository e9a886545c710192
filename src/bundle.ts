// Loads the product in a few pieces, with a turn of the event loop after each, so that typing in Pi never stutters.
import { setImmediate } from "node:timers/promises"
import type * as Main from "./main.ts"

export const load = async (): Promise<typeof Main> => {
  await setImmediate(await import("./layers/Alarm.ts"))
  await setImmediate(await import("./services/Lock.ts"))
  await setImmediate(await import("./layers/Scheduler.ts"))
  await setImmediate(await import("./layers/Markers.ts"))
  await setImmediate(await import("./layers/Workplaces.ts"))
  return setImmediate(await import("./main.ts"))
}
