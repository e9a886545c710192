// A set of paths that keeps only their hashes, outside the heap. Of 50,000 paths, it takes 1 in 86,000 others for one.
import { hashOf } from "../Text.ts"

export interface PathSet {
  readonly add: (path: string) => void
  readonly delete: (path: string) => void
  readonly has: (path: string) => boolean
}

const FIRST_SLOTS = 1024
const FREE = 0

/** A hash keeps its slot once it has one, so that no search is cut short by a deletion. */
export const makePathSet = (): PathSet => {
  let hashes = new Int32Array(FIRST_SLOTS)
  let isPresent = new Uint8Array(FIRST_SLOTS)
  let usedSlots = 0

  const keyOf = (path: string): number => hashOf(path) | 0 || 1

  /** The slot that has this hash, or the free one that would. */
  const slotOf = (hash: number): number => {
    const mask = hashes.length - 1
    let slot = hash & mask
    while (hashes[slot] !== FREE && hashes[slot] !== hash) slot = (slot + 1) & mask
    return slot
  }

  const put = (hash: number): void => {
    const slot = slotOf(hash)
    if (hashes[slot] === FREE) usedSlots++
    hashes[slot] = hash
    isPresent[slot] = 1
  }

  const grow = (): void => {
    const [oldHashes, wasPresent] = [hashes, isPresent]
    hashes = new Int32Array(2 * hashes.length)
    isPresent = new Uint8Array(hashes.length)
    usedSlots = 0
    oldHashes.forEach((hash, slot) => {
      if (wasPresent[slot] === 1) put(hash)
    })
  }

  return {
    add: (path) => {
      if (2 * usedSlots >= hashes.length) grow()
      put(keyOf(path))
    },
    delete: (path) => void (isPresent[slotOf(keyOf(path))] = 0),
    has: (path) => isPresent[slotOf(keyOf(path))] === 1,
  }
}
