// What an entry waits for once it is due. All three are shell commands, so they are one type and have one guard.
import { hashOf } from "../Text.ts"

export const WAIT_KINDS = ["after", "if", "watch"] as const
export type WaitKind = (typeof WAIT_KINDS)[number]

/** `after` runs its command to the end. `if` and `watch` are quick checks: for an exit code of 0, and for new output. */
export interface Wait {
  readonly kind: WaitKind
  readonly command: string
}

export const isWaitKind = (name: string): name is WaitKind => WAIT_KINDS.some((kind) => kind === name)

export const waitText = ({ kind, command }: Wait): string => `${kind} ${command}`

/** Ties what is recorded about a wait to its command, so that it lapses when the command changes. */
export const waitMark = (wait: Wait): number => hashOf(waitText(wait))
