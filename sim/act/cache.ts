// The provider's prompt cache, which Pi offers to refresh while a chat is idle.
import type { CacheScript } from "../../src/testing/index.ts"
import { MINUTE, SECOND } from "../Trace.ts"
import type { World } from "../World.ts"

export const REFRESH_USD = 0.125
const MISS_USD = 1

export const cacheOf = ({ dice, note }: World): CacheScript => ({
  lifetimeMs: dice.pick([20 * SECOND, MINUTE]),
  warmUsd: REFRESH_USD,
  missUsd: MISS_USD,
  isPisChoice: dice.chance(0.2),
  onDue: (pid) => note({ type: "cooling", pid }),
  send: ({ pid, isOurs }) => {
    // A provider may drop a cache early, and the refresh then pays in full.
    const usd = REFRESH_USD + (dice.chance(0.1) ? MISS_USD : 0)
    note({ type: "refreshed", pid, usd, isOurs })
    return usd
  },
})
