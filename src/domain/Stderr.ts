// How an error quotes a program's standard error. That may hold a secret, so it bears a label by which an event leaves it out.
import { brief } from "./Text.ts"

const LABEL = "Its standard error:"
const QUOTE = new RegExp(`${LABEL}.*`, "g")

/** The quote comes last, and is one line. */
export const withStderr = (fault: string, stderr: string, max: number): string =>
  stderr.trim() ? `${fault}. ${LABEL} ${brief(stderr, max)}` : `${fault}.`

export const withoutStderr = (text: string): string => text.replace(QUOTE, "Pi shows what it printed.")
