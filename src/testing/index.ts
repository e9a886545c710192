// `pi-rouse/testing`: the real services on a test clock, an in-memory disk and a scripted host.
export type { Request } from "../domain/wakeups/Request.ts"
export type { FileOperation } from "./Disk.ts"
export { type Harness, type HarnessOptions, makeHarness, PLAN } from "./Harness.ts"
export { AGENT_DIR, type DiskScript, HOME, type Scripts } from "./Machine.ts"
export type { Pi, PiOptions } from "./Pi.ts"
export type { Delivery, ModelScript, ShellScript, Turn } from "./Script.ts"
export type { Screen } from "./ScriptedHost.ts"
