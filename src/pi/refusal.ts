// After pi-rouse has stopped a run in the chat, refuses those that extensions start: they would go on spending.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent"

/** It ends by itself when this long passes without such a turn. */
const REFUSAL_MS = 60_000

export interface Refusal {
  readonly begin: () => void
  readonly end: () => void
  readonly isOn: () => boolean
  /** Whether to refuse the request that Pi is about to make. The user is told of the first. */
  readonly refuses: () => boolean
}

export const makeRefusal = (
  context: () => ExtensionContext | undefined,
  isEnter: (key: string) => boolean,
  uptimeMs: () => number,
): Refusal => {
  let untilMs = 0
  let isTold = false
  let stopListening: (() => void) | undefined
  const isOn = (): boolean => uptimeMs() < untilMs
  const end = (): void => {
    stopListening?.()
    stopListening = undefined
    untilMs = 0
    isTold = false
  }
  const begin = (): void => {
    untilMs = uptimeMs() + REFUSAL_MS
    // Another extension's command raises no event, so the key that sends it is the only sign of the user.
    stopListening ??= context()?.ui.onTerminalInput((key) => {
      if (isEnter(key)) end()
      return undefined
    })
  }
  const refuses = (): boolean => {
    if (!isOn()) return false
    if (!isTold) context()?.ui.notify("A run was stopped, so no extension may start a turn until you type.", "warning")
    isTold = true
    begin()
    return true
  }
  return { begin, end, isOn, refuses }
}
