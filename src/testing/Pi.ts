// A simulated Pi as a test sees it: what its user can do, and what it has shown them.
import type * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import type { Alert } from "../domain/runs/Alert.ts"
import type { Card, FooterItem } from "../domain/View.ts"
import type { ToolRequest } from "../domain/wakeups/requests/Request.ts"
import type { RequestError } from "../services/Requests.ts"

/** What one Pi has shown its user, and how that user answers. */
export interface Screen {
  readonly notices: Array<string>
  /** The notices that were errors. */
  readonly errors: Array<string>
  readonly cards: Array<Card>
  /** What other extensions have heard as `rouse:event`. */
  readonly events: Array<Alert>
  /** The titles of the terminal's notifications. */
  readonly alerts: Array<string>
  /** What has been put in the model's context for the next message. */
  readonly context: Array<string>
  /** The text of each list and question. */
  readonly dialogs: Array<string>
  /** Taken from the front, one for each dialog: a row's value, a text, or yes or no. With none left, it is dismissed. */
  readonly answers: Array<string | boolean>
  readonly statuses: Map<string, FooterItem | undefined>
  readonly panels: Map<string, string | undefined>
  /** What workers have added to Pi's totals. */
  workerUsd: number
}

export interface PiOptions {
  /** By default `~/app`. A folder that does not exist is created, as a project. */
  readonly cwd?: string
  /** The id of a conversation to resume. */
  readonly session?: string
  /** A `child` is an RPC Pi that another Pi started. `run-due` is `pi -p --wakeup-run-due`, which quits by itself. */
  readonly mode?: "tui" | "child" | "print" | "run-due"
  /** Its chat's, by default `scripted/main`. */
  readonly model?: string
  /** Whether Pi trusts its projects, which it does by default. */
  readonly isTrusted?: boolean
  /** Whether a run has started it, so that its commands come from a model. */
  readonly isInRun?: boolean
}

export interface Pi {
  readonly pid: number
  readonly screen: Screen
  readonly session: () => string
  readonly footer: (key?: string) => string | undefined
  readonly isAlive: () => boolean
  /** The folders that it watches. */
  readonly watched: () => ReadonlyArray<string>
  /** Calls the `wakeup` tool as the model would, and gives what the model reads. */
  readonly tool: (request: ToolRequest) => Effect.Effect<string, RequestError>
  /** Types a command, slash included, and gives the lists and notices that it showed. */
  readonly command: (line: string) => Effect.Effect<string>
  /** Types a message. The chat is busy until the model's script has answered it. */
  readonly type: (text: string) => Effect.Effect<void>
  /** Writes a file as the model does with Pi's `write` tool. */
  readonly write: (path: string, text: string) => Effect.Effect<void, PlatformError>
  /** Esc. */
  readonly abort: Effect.Effect<void>
  /** `/new` or, with an id, `/resume`. Its own id makes it `/reload`. */
  readonly openSession: (options?: Pick<PiOptions, "cwd" | "session">) => Effect.Effect<void>
  /** The first half of that: Pi is between two sessions until `openSession`. */
  readonly closeSession: Effect.Effect<void>
  /** `SIGSTOP`: it keeps its locks, and does nothing until `thaw`. */
  readonly freeze: Effect.Effect<void>
  readonly thaw: Effect.Effect<void>
  readonly quit: Effect.Effect<void>
  readonly kill: Effect.Effect<void>
}
