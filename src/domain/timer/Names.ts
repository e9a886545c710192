// What the timer's Pi and an open one agree on. Pi loads this unbundled, so it has no imports.

/** The file in `wakeup` that says when `--wakeup-run-due` last started. */
export const TIMER_STAMP = "timer-ran"
/** With this variable it only shows that it can start. */
export const TIMER_TRIAL = "PI_ROUSE_TRIAL"
/** The file in `wakeup` that the system's scheduler starts. The timer counts as on while it is there. */
export const TIMER_SCRIPT = "timer.sh"
