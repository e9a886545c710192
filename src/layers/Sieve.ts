// Sifts with bare file descriptors and a few reused buffers. Through `FileSystem`, 50,000 files grow Pi's heap by 30 MB.
import * as Fs from "node:fs"
import { promisify } from "node:util"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Sieve, type Sift } from "../services/Sieve.ts"

const LANES = 4
/** A longer file is kept unread. */
const BUFFER_BYTES = 64 * 1024
/** Opening a named pipe would otherwise wait for a writer. */
const FLAGS = Fs.constants.O_RDONLY | Fs.constants.O_NONBLOCK | Fs.constants.O_NOFOLLOW

const [open, read, close] = [promisify(Fs.open), promisify(Fs.read), promisify(Fs.close)]

const mayHold = async (path: string, words: ReadonlyArray<string>, buffer: Buffer): Promise<boolean> => {
  const fd = await open(path, FLAGS)
  try {
    const { bytesRead } = await read(fd, buffer, 0, buffer.length, 0)
    return bytesRead === buffer.length || words.some((word) => buffer.subarray(0, bytesRead).includes(word))
  } finally {
    await close(fd)
  }
}

const sift: Sift = (root, files, words) =>
  Effect.promise(async (signal) => {
    const kept: Array<string> = []
    const unread = files.values()
    const lane = async (): Promise<void> => {
      const buffer = Buffer.allocUnsafe(BUFFER_BYTES)
      for (const file of unread) {
        if (signal.aborted) return
        // A file that cannot be read is kept, and its proper read names the cause.
        if (await mayHold(`${root}/${file}`, words, buffer).catch(() => true)) kept.push(file)
      }
    }
    await Promise.all(Array.from({ length: LANES }, lane))
    return kept
  })

export const SieveLive = Layer.succeed(Sieve, sift)
