// The events about entries that wait. Each has a key that lasts as long as its cause, so that one Pi sends it once.
import type { Entry } from "../../plan/Entry.ts"
import { type Alert, brakeAlert, entryAlert } from "../../runs/Alert.ts"
import { awaited, obstacleText } from "../../setup/Setup.ts"
import type { Snapshot } from "../Snapshot.ts"
import type { EntryStatus } from "../Status.ts"
import { brakeAhead, stuckText } from "./Notices.ts"

type Keyed = readonly [key: string, alert: Alert]

export const dueKey = ({ index, slotMs }: Entry): string => `due ${index} ${slotMs}`

/** A reminder must reach the user on time, also when it cannot reach the model. One with a wait may not be due yet. */
const isHeldReminder = (status: EntryStatus): boolean => {
  const { background, rule, wait, follows, retry } = status.entry
  if (background || rule) return false
  if (status._tag === "Braked") return !wait && follows === undefined && !retry
  return status._tag === "Due" && status.backoff !== undefined && !status.isWaiting
}

const eventOf = (status: EntryStatus, home: string): Keyed | undefined => {
  const { entry } = status
  const { index, slotMs } = entry
  if (isHeldReminder(status)) return [dueKey(entry), entryAlert("due", entry, home, "is due, and held", entry.action)]
  if (status._tag === "Obstructed") {
    const { obstacle } = status
    const text = obstacleText(obstacle, index)
    if (text === undefined) return undefined
    return [
      `${obstacle._tag} ${index} ${slotMs}`,
      entryAlert("waiting", entry, home, `waits for ${awaited(obstacle)}`, text),
    ]
  }
  const text = stuckText(status)
  if (text === undefined) return undefined
  return [`${slotMs} ${text}`, entryAlert("waiting", entry, home, `waits for #${entry.follows}`, text)]
}

/** For the entries that this Pi delivers. */
export const waitingEvents = (mine: ReadonlyArray<EntryStatus>, snapshot: Snapshot): Array<Keyed> => {
  const brake = brakeAhead(mine, snapshot)
  const held: Array<Keyed> = brake ? [[brake.key, brakeAlert(brake)]] : []
  // A line with no id may yet be given another number, and would then be told of twice.
  const numbered = mine.filter(({ entry }) => entry.revision !== undefined)
  return [...held, ...numbered.map((status) => eventOf(status, snapshot.home)).filter((event) => event !== undefined)]
}
