// `watch` fires when a quick check prints something that the model has not been given.
import { newsIn } from "../News.ts"
import { type CheckKind, checkPromise } from "../WaitKind.ts"

export const Watch: CheckKind = {
  work: "check",
  help: "A quick check: fire when its output changes",
  opensProse: true,
  promise: checkPromise("the output of its command changes"),
  waitsFor: "waits for news",
  timeoutNote: () => "The output of its command never changed, and the wait is over",
  hasBaseline: true,
  // A pipe hides a failure's exit code, and `curl -s` its message. Neither must look as if all the output had gone.
  isFaulty: ({ exitCode = 0, stdout, hasStderr }) =>
    stdout === "" ? hasStderr || exitCode > 1 : hasStderr && exitCode !== 0,
  find: ({ stdout }, known) => newsIn(known, stdout),
}
