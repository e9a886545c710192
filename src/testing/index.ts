// `pi-rouse/testing`: the real services on a test clock, an in-memory disk and a scripted host.
export type { Request } from "../domain/wakeups/Request.ts"
export type { FileOperation, Observer } from "./Disk.ts"
export type { ErrorCode } from "./DiskError.ts"
export { type Harness, type HarnessOptions, HISTORY, makeHarness, PLAN, SETTINGS } from "./Harness.ts"
export { AGENT_DIR, type DiskScript, HOME, type Scripts } from "./Machine.ts"
export type { Pi, PiOptions, Screen } from "./Pi.ts"
export type { Delivery, ModelScript, ShellScript, Turn } from "./Script.ts"
export type { GitState } from "./ScriptedGit.ts"
