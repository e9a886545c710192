// `if` fires when a quick check exits 0.
import { type CheckKind, checkPromise, step } from "../WaitKind.ts"

export const If: CheckKind = {
  work: "check",
  help: "A quick check: fire when it exits 0",
  opensProse: false,
  promise: checkPromise("its condition exits 0"),
  waitsFor: "waits for its condition",
  timeoutNote: () => "Its condition never held, and the wait is over",
  hasBaseline: false,
  isFaulty: ({ exitCode, hasStderr }) => exitCode !== 0 && hasStderr,
  find: ({ exitCode, output }) => step(() => (exitCode === 0 ? { result: "held", text: output } : undefined)),
}
