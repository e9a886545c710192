// What the simulated Pis share: time, a disk, the scripts, and the record of what reached the model.
import type * as Effect from "effect/Effect"
import type { Disk, FileOperation } from "./Disk.ts"
import type { ErrorCode } from "./DiskError.ts"
import type { Delivery, ModelScript, ShellScript } from "./Script.ts"
import type { GitState } from "./ScriptedGit.ts"
import type { Time } from "./Time.ts"

export const HOME = "/home/user"
export const AGENT_DIR = `${HOME}/.pi/agent`

/** Runs before each file operation of a Pi. It may take time, and may fail the operation or kill that Pi. */
export type DiskScript = (operation: FileOperation, pid: number) => Effect.Effect<ErrorCode | "kill" | undefined>

/** A test may replace any of them at any time. */
export interface Scripts {
  model: ModelScript
  shell: ShellScript
  disk: DiskScript | undefined
}

export interface Machine {
  readonly time: Time
  readonly disk: Disk
  readonly zone: string
  readonly scripts: Scripts
  readonly git: GitState
  readonly deliveries: Array<Delivery>
}
