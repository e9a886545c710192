// Finds what a refresh of the prompt cache has cost. Pi adds that to the session, and tells no extension.
import type { ExtensionAPI, SessionEntry } from "@earendil-works/pi-coding-agent"
import type { TokenUsage } from "../domain/runs/Outcome.ts"
import { type Entries, followEntries } from "./entries.ts"
import { REFRESH_USAGE } from "./protocol.ts"

const POLL_MS = 100
/** A refresh that fails leaves no entry. */
const GIVE_UP_MS = 120_000

export const isRefresh = (entry: SessionEntry): boolean => entry.type === "usage" && entry.kind === REFRESH_USAGE

/** Hands `charge` the cost of the refresh that Pi is about to make, once that is known. */
type ChargeRefresh = (session: Entries, charge: (usage: TokenUsage) => void) => void

/** Call this before adding a handler of `cache_warming_decision`, which then knows what the last refresh cost. */
export const trackRefreshCosts = (pi: ExtensionAPI): ChargeRefresh => {
  let look: (() => void) | undefined
  let timers: Array<NodeJS.Timeout> = []
  const forget = (): void => {
    timers.forEach(clearTimeout)
    look = undefined
  }
  pi.on("turn_start", () => look?.())
  pi.on("cache_warming_decision", () => {
    look?.()
    forget()
  })
  // A refresh goes on through a reload, so the search does too.
  pi.on("session_shutdown", () => look?.())

  return (session, charge) => {
    const added = followEntries(session)
    look = () => {
      const entry = added().find(isRefresh)
      if (entry?.type !== "usage") return
      forget()
      charge(entry.usage)
    }
    timers = [setInterval(look, POLL_MS).unref(), setTimeout(forget, GIVE_UP_MS).unref()]
  }
}
