// The events that go to the terminal, to `notifyCommand` and to other extensions. Their fields are a public format.
import { Proposal } from "../jobs/Work.ts"
import { expandHome } from "../Paths.ts"
import type { Entry } from "../plan/Entry.ts"
import { withoutStderr } from "../Stderr.ts"
import { brief, printable, shortened } from "../Text.ts"
import type { Brake } from "./Budget.ts"
import { type Ending, runName, Subject } from "./RunRecords.ts"

const MAX_TEXT_LENGTH = 2000

export interface Alert {
  readonly type: "ended" | "paused" | "held" | "waiting" | "due"
  readonly title: string
  readonly text: string
  readonly index?: number | undefined
  readonly project?: string | undefined
  readonly ending?: Ending
  readonly needsYou?: boolean
  readonly repeatEnded?: true
  readonly files?: ReadonlyArray<string>
  readonly usd?: number
  readonly branch?: string | undefined
  readonly proposal?: Proposal["state"] | undefined
}

/** A script may well print these to a terminal, so they hold no escape sequence. Nor do they hold a program's output. */
export const asText = (alert: Alert): Alert => ({
  ...alert,
  title: printable(brief(alert.title, 200)),
  text: printable(shortened(withoutStderr(alert.text), MAX_TEXT_LENGTH)),
  ...(alert.files && { files: alert.files.map(printable) }),
})

export const brakeAlert = ({ limit, reason }: Brake): Alert => ({
  type: "held",
  title: `Runs are held by ${limit}`,
  text: `Held: ${reason}.`,
})

export const dialogAlert = (subject: Subject, question: string): Alert => ({
  type: "waiting",
  title: `${runName(subject)} waits for your answer in Pi: ${subject.title}`,
  text: question,
  index: subject.kind === "wakeup" ? subject.index : undefined,
  project: subject.project,
  needsYou: true,
})

/** `what` completes "#3 …". */
export const entryAlert = (type: Alert["type"], entry: Entry, home: string, what: string, text: string): Alert => ({
  type,
  title: `#${entry.index} ${what}: ${brief(entry.action, 60)}`,
  text,
  index: entry.index,
  project: entry.project && expandHome(entry.project, home),
})
