// Locks on in-memory files: first come, first served.
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { PlatformError } from "effect/PlatformError"
import { explain } from "../domain/Text.ts"
import { ACQUIRE_POLL_MS, type Lock, LockError } from "../services/Lock.ts"
import type { Gate } from "./DiskGate.ts"
import type { Inode, Inodes } from "./Inodes.ts"

interface Ticket {
  readonly inode: Inode
  /** False for `awaitFree`, which only wants to see the line empty. */
  readonly takes: boolean
  readonly called: Deferred.Deferred<void>
}

/** Who waits on each file, across all processes. The first that `takes` holds the lock. */
export type LockLines = WeakMap<Inode, Array<Ticket>>

export const makeMemoryLock = (
  inodes: Inodes,
  lines: LockLines,
  gate: Gate,
): { readonly lock: Lock["Service"]; readonly dropLocks: () => void } => {
  const mine = new Set<Ticket>()
  const lineOf = (inode: Inode): Array<Ticket> => lines.get(inode) ?? []
  const holderOf = (inode: Inode): Ticket | undefined => lineOf(inode).find((ticket) => ticket.takes)
  const call = (ticket: Ticket): void => void Deferred.doneUnsafe(ticket.called, Effect.void)

  const advance = (inode: Inode, line: Array<Ticket>): void => {
    lines.set(inode, line)
    const holder = holderOf(inode)
    if (holder) call(holder)
    else line.forEach(call)
  }

  const leave = (ticket: Ticket): void => {
    if (!mine.delete(ticket)) return
    const others = lineOf(ticket.inode).filter((other) => other !== ticket)
    advance(ticket.inode, others)
    call(ticket)
  }

  const toLockError = (path: string) => (error: PlatformError) => new LockError({ path, reason: explain(error) })

  const waitInLine = Effect.fnUntraced(
    function* (path: string, takes: boolean, open: () => Inode | undefined) {
      const operation = { method: takes ? "lock" : "awaitFree", path, writes: false }
      const inode = yield* gate.perform(operation, open)
      if (!inode) return
      const ticket: Ticket = { inode, takes, called: Deferred.makeUnsafe() }
      const release = Effect.sync(() => leave(ticket))
      yield* Effect.acquireRelease(
        gate.resume(operation, () => {
          mine.add(ticket)
          advance(inode, [...lineOf(inode), ticket])
        }),
        () => release,
      )
      // The real `acquire` polls, and a test must be able to see what a long wait for it costs.
      const poll = Effect.forever(
        Effect.delay(
          gate.perform({ ...operation, method: "pollLock" }, () => {}),
          ACQUIRE_POLL_MS,
        ),
      )
      const called = Deferred.await(ticket.called)
      yield* Effect.onExit(takes && holderOf(inode) !== ticket ? Effect.raceFirst(called, poll) : called, (exit) =>
        Exit.isSuccess(exit) ? Effect.void : release,
      )
      // A ticket is also called when its process dies.
      yield* gate.resume(operation, () => undefined)
    },
    (effect, path) => Effect.mapError(effect, toLockError(path)),
  )

  return {
    lock: {
      acquire: (path) =>
        waitInLine(path, true, () => {
          inodes.makeFolders(path.slice(0, path.lastIndexOf("/")), 0o700)
          return inodes.open(path, "a+", 0o600)
        }),
      isLocked: (path) =>
        gate
          .perform({ method: "isLocked", path, writes: false }, () => {
            const inode = inodes.find(path)
            return inode !== undefined && holderOf(inode) !== undefined
          })
          .pipe(Effect.mapError(toLockError(path))),
      awaitFree: (path) => Effect.scoped(waitInLine(path, false, () => inodes.find(path))),
    },
    dropLocks: () => mine.forEach(leave),
  }
}
