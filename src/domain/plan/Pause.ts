// A pause that ends by itself. The plan has its end as the reason: `paused: until 2027-03-08T09:00:00Z`.
import { iso } from "../Time.ts"
import { type Entry, movedOn } from "./Entry.ts"
import { isFixed } from "./When.ts"

export const pausedUntil = (endMs: number): string => `until ${iso(endMs)}`

export const pauseEndMs = ({ paused }: Entry): number | undefined => {
  const end = /^until (\S+)$/.exec(paused ?? "")?.[1]
  if (end === undefined || !isFixed(end)) return undefined
  return Date.parse(end) || undefined
}

/** The entry once its pause has ended at `endMs`. A repeat does not make up the slots that it was paused for. */
export const afterPause = (entry: Entry, endMs: number): Entry => {
  const resumed = { ...entry, paused: undefined, retry: undefined }
  if (entry.slotMs >= endMs) return resumed
  return entry.rule ? movedOn(resumed, endMs - 1, 0) : { ...resumed, slotMs: endMs }
}
