// Sifts many files by their bytes, with bare descriptors and reused buffers, which cost far less than `FileSystem`.
import * as Fs from "node:fs"
import { promisify } from "node:util"

type Test = (bytes: Buffer) => boolean

const READERS = 4
/** A longer file is kept unread. */
const BUFFER_BYTES = 64 * 1024
/** Opening a named pipe would otherwise wait for a writer. */
const FLAGS = Fs.constants.O_RDONLY | Fs.constants.O_NONBLOCK | Fs.constants.O_NOFOLLOW

const open = promisify(Fs.open)
const read = promisify(Fs.read)
const close = promisify(Fs.close)

const isKept = (buffer: Buffer, bytesRead: number, test: Test): boolean =>
  bytesRead === buffer.length || test(buffer.subarray(0, bytesRead))

const mayPass = async (path: string, test: Test, buffer: Buffer): Promise<boolean> => {
  const fd = await open(path, FLAGS)
  try {
    const { bytesRead } = await read(fd, buffer, 0, buffer.length, 0)
    return isKept(buffer, bytesRead, test)
  } finally {
    await close(fd)
  }
}

const mayPassSync = (path: string, test: Test, buffer: Buffer): boolean => {
  const fd = Fs.openSync(path, FLAGS)
  try {
    return isKept(buffer, Fs.readSync(fd, buffer, 0, buffer.length, 0), test)
  } finally {
    Fs.closeSync(fd)
  }
}

/** Reads in the background. A file that cannot be read is kept, and the full read that follows names the cause. */
export const containing = async (
  root: string,
  files: ReadonlyArray<string>,
  test: Test,
  signal: AbortSignal,
): Promise<Array<string>> => {
  const kept: Array<string> = []
  const unread = files.values()
  const reader = async (): Promise<void> => {
    const buffer = Buffer.allocUnsafe(BUFFER_BYTES)
    for (const file of unread) {
      if (signal.aborted) return
      if (await mayPass(`${root}/${file}`, test, buffer).catch(() => true)) kept.push(file)
    }
  }
  await Promise.all(Array.from({ length: Math.min(READERS, files.length) }, reader))
  return kept
}

/** The same for less processor time. It holds its thread, so it is not for Pi's. */
export const containingSync = (root: string, files: ReadonlyArray<string>, test: Test): Array<string> => {
  const buffer = Buffer.allocUnsafe(BUFFER_BYTES)
  return files.filter((file) => {
    try {
      return mayPassSync(`${root}/${file}`, test, buffer)
    } catch {
      return true
    }
  })
}
