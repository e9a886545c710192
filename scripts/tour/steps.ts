// What the tour says at each point.
import type { Progress, StepName } from "./progress.ts"
import { TYPED } from "./project.ts"

export interface Advice {
  /** What came of the last step. */
  readonly happened?: string
  readonly title: string
  readonly text: string
  /** The line to type. */
  readonly type?: string
  readonly more?: string
}

const ORDER: ReadonlyArray<StepName> = ["review", "build", "marker"]

const titleOf = (step: StepName): string => `Tour ${ORDER.indexOf(step) + 1}/${ORDER.length}`

const DECIDED: Record<Progress["proposal"], string | undefined> = {
  open: undefined,
  kept: "You kept it: the change is now in your files, uncommitted.",
  branched: "The change is now on a branch of its own, and your files are as they were.",
  discarded: `You discarded it, so your files are as they were. ${TYPED.keep} still works.`,
}

function happenedIn({ done, proposal }: Progress): string | undefined {
  const told: Record<StepName, string | undefined> = {
    review: DECIDED[proposal],
    build: "The build ended, and pi-rouse woke the agent and gave it the output.",
    marker: "A second Pi did what the comment asked. /llmiterate undo takes it back.",
  }
  const last = done.at(-1)
  return last && told[last]
}

/** `file` is the whole path of the file for the marker. */
export function adviceFor(progress: Progress, file: string): Advice {
  const { done, underWay } = progress
  if (underWay === "build") {
    const text =
      "The agent has booked a wake-up for when the build ends. Until then it costs no tokens, and the chat is yours. Wait a few seconds."
    return { title: titleOf(underWay), text }
  }
  if (underWay === "marker")
    return { title: titleOf(underWay), text: "pi-rouse saw the save, and a second Pi is at work on it." }

  const happened = happenedIn(progress)
  const step = ORDER.find((name) => !done.includes(name))
  switch (step) {
    case "review":
      return {
        happened,
        title: titleOf(step),
        text: "Review the night's work. While Pi was closed, a job worked in a copy of this project. Nothing reaches your files until you keep it.",
        type: TYPED.inbox,
        more: "Only the model is scripted. Ctrl+D leaves, and removes the scratch project.",
      }
    case "build":
      return { happened, title: titleOf(step), text: "Have the agent wait for a slow build.", type: TYPED.build }
    case "marker":
      return {
        happened,
        title: titleOf(step),
        text: "Save a request in a comment. pi-rouse watches src/ for such markers.",
        type: TYPED.marker,
        more: `Or add that comment in your own editor, to ${file}`,
      }
    case undefined:
      return {
        happened,
        title: "That was the tour.",
        text: "Ctrl+D leaves, and removes the scratch project.",
        more: 'Or stay, and try "/wakeup in 10s | Stretch" or "/wakeup help".',
      }
  }
}

/** One line, since a list takes nearly all of the screen. */
export function adviceInList({ proposal }: Progress): Advice {
  if (proposal !== "open") return { title: "Tour", text: "When you have finished here, press Esc to go on." }
  return { title: titleOf("review"), text: "In the inbox, press Enter to read the diff, and then k to keep it." }
}
