// `after` runs a long command, and fires when that ends, with any exit code.
import { formatDuration } from "../../Time.ts"
import type { CommandKind } from "../WaitKind.ts"

export const After: CommandKind = {
  work: "command",
  help: "A shell command to run: fire when it ends",
  opensProse: true,
  promise: (isRepeat, until) => {
    const limit = until === undefined ? "after 24 h" : `at ${until}${isRepeat ? ", or after 24 h" : ""}`
    return `Its command starts then, and it fires when that ends. If need be, the command is ended ${limit}.`
  },
  waitsFor: "its command is about to start",
  timeoutNote: (tookMs) => `Its command was ended at its time limit, after ${formatDuration(tookMs, 2)}`,
}
