// The entry that tells the model to go on with the user's own turn, after a usage limit or an outage has ended it.
import { shortenHome } from "../../Paths.ts"
import type { Entry } from "../../plan/Entry.ts"
import type { Plan } from "../../plan/Plan.ts"
import { ceilToSecond, formatLocal, fromNow } from "../../Time.ts"
import type { Origin } from "../Routing.ts"
import { freeIndex, type PlanChange, type Snapshot } from "../Snapshot.ts"
import { addressOf } from "./Address.ts"
import { storeEntry } from "./Schedule.ts"

/** Such an entry is known by these first words, so one that the user rewords is like any other. */
const GO_ON = "Go on with the work that was cut off when the model became unavailable."

/** `transcript` is for the conversation that gets the entry if its own is closed by then. */
export const continueAt = (
  atMs: number,
  origin: Origin,
  transcript: string | undefined,
  snapshot: Snapshot,
): PlanChange<string> => {
  const where =
    transcript && `If it is not in this conversation, it is at the end of ${shortenHome(transcript, snapshot.home)}`
  const entry: Entry = {
    index: freeIndex(snapshot),
    status: "pending",
    slotMs: ceilToSecond(atMs),
    action: [GO_ON, where].filter(Boolean).join("\n"),
    ...addressOf(origin, snapshot),
  }
  const old = continuations(snapshot.plan, origin.session).find(({ status }) => status === "pending")
  const next = old ? { ...old, slotMs: entry.slotMs, paused: undefined } : entry
  const change = storeEntry(
    { entry: next, isRetimed: true, zone: undefined, askedMs: snapshot.nowMs },
    origin,
    snapshot,
    false,
  )
  const when = `${fromNow(next.slotMs, snapshot.nowMs)} (${formatLocal(next.slotMs, snapshot.zone())})`
  return { ...change, result: `Wake-up #${next.index} goes on ${when}. A message that you type here cancels it.` }
}

export const continuations = ({ open }: Plan, session: string): Array<Entry> =>
  open.filter((entry) => entry.session === session && entry.action.startsWith(GO_ON))
