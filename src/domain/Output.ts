// Keeps a bounded part of what a command prints, however much that is.
import { createHash } from "node:crypto"

export interface KeptOutput {
  readonly add: (bytes: Uint8Array) => void
  readonly total: () => number
  readonly text: () => string
}

/** Keeps the last `most` bytes. */
export const keepEnd = (most: number): KeptOutput & { readonly bytes: () => Buffer } => {
  const pieces: Array<Uint8Array> = []
  let total = 0
  let kept = 0
  const oldestLength = (): number => pieces[0]?.length ?? 0
  const end = (): Buffer => Buffer.concat(pieces).subarray(-most)
  return {
    add: (bytes) => {
      pieces.push(bytes)
      total += bytes.length
      kept += bytes.length
      while (kept - oldestLength() >= most) {
        kept -= oldestLength()
        pieces.shift()
      }
    },
    total: () => total,
    bytes: end,
    text: () => end().toString(),
  }
}

/** All of a short output. Of a long one, whole lines from its start and its end, around a line that changes if any of it does. */
export const keepBothEnds = (half: number): KeptOutput => {
  const start: Array<Uint8Array> = []
  const end = keepEnd(half)
  const hash = createHash("sha256")
  return {
    add: (bytes) => {
      if (end.total() <= 2 * half) start.push(bytes)
      end.add(bytes)
      hash.update(bytes)
    },
    total: end.total,
    text: () => {
      if (end.total() <= 2 * half) return Buffer.concat(start).toString()
      const first = Buffer.concat(start).subarray(0, half).toString()
      const last = end.text()
      const digest = hash.copy().digest("hex").slice(0, 12)
      const gap = `[the middle of ${end.total()} bytes is left out; their hash is ${digest}]`
      return `${first.slice(0, first.lastIndexOf("\n") + 1)}${gap}\n${last.slice(last.indexOf("\n") + 1)}`
    },
  }
}
