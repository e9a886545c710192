// What an entry waits for once it is due. Every kind is a shell command, so they are one type and have one guard.
import * as Struct from "effect/Struct"
import { hashOf } from "../Text.ts"
import { After } from "../waits/kinds/After.ts"
import { If } from "../waits/kinds/If.ts"
import { Watch } from "../waits/kinds/Watch.ts"
import type { CheckKind, WaitKind } from "../waits/WaitKind.ts"

export const WAITS = { after: After, if: If, watch: Watch }
export type WaitName = keyof typeof WAITS
export const WAIT_KINDS = Struct.keys(WAITS)

export interface Wait {
  readonly kind: WaitName
  readonly command: string
}

export const kindOf = ({ kind }: Wait): WaitKind => WAITS[kind]

/** Its kind, if it is one that makes checks. */
export const checkKindOf = (wait: Wait | undefined): CheckKind | undefined => {
  const kind = wait && kindOf(wait)
  return kind?.work === "check" ? kind : undefined
}

export const isWaitKind = (name: string): name is WaitName => Object.hasOwn(WAITS, name)

/** Ties what is recorded about a wait to its command, so that it lapses when the command changes. */
export const waitMark = ({ kind, command }: Wait): number => hashOf(`${kind} ${command}`)
