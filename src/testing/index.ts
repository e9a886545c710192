// `pi-rouse/testing`: the real services on a test clock, an in-memory disk and a scripted host.
export type { Alert as RouseEvent } from "../domain/runs/Alert.ts"
export type { ToolRequest as Request } from "../domain/wakeups/requests/Request.ts"
export type { Observer } from "./Disk.ts"
export type { ErrorCode, FileOperation } from "./DiskGate.ts"
export { type Harness, type HarnessOptions, HISTORY, makeHarness, PLAN, SETTINGS } from "./Harness.ts"
export type { GitState } from "./ScriptedGit.ts"
export type { ScriptedRepository } from "./ScriptedRepositories.ts"
export type { Pi, PiOptions, Screen } from "./Pi.ts"
export { AGENT_DIR, HOME } from "./Process.ts"
export type {
  CacheScript,
  Delivery,
  DiskScript,
  ModelFailure,
  ModelScript,
  ScriptedTurn as Turn,
  Scripts,
  ShellScript,
} from "./Script.ts"
