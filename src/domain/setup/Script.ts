// The script that runs a command in the user's shell: it proves that the command began, and lets it not outlive Pi.
import { shellWord } from "../Text.ts"

/** Printed just before the command. A shell that exits without it has not run the command, whatever its code. */
export const BEGUN = "\u001erouse\u001e"

/** Lists a process and all below it, for a system whose `pkill` knows no sessions, as that of macOS does not. */
const TREE = `tree() { echo "$1"; for below in $(pgrep -P "$1"); do tree "$below"; done; }`
/** The command gets a second in which to clean up. Its session or its tree holds what has a group of its own, as `timeout` has. */
const END_ALL = `${TREE}; pkill -TERM -s 0 || { set -- $(tree $$); kill -TERM "$@" 0; }; sleep 1; pkill -KILL -s 0 || kill -KILL "$@"`

/**
 * Waits on a pipe from Pi, which closes even on `kill -9`, and then ends its own process group: at once if Pi has
 * written a line to say that the command is over. It stays away if a wrapper has closed the pipe. It greets Pi before the
 * command begins, since a Pi that has had no greeting ends the group itself, and would miss what has left the group.
 */
const WATCHDOG = `( echo >&3 || exit; (trap '' TERM; read -r _ <&3 || { ${END_ALL}; }; kill -KILL 0) & ) >/dev/null 2>&1; exec 3<&-`

export interface ScriptOptions {
  readonly prefix: string | undefined
  readonly hasWatchdog: boolean
  readonly hasInput: boolean
  readonly isMerged: boolean
}

export const scriptFor = (command: string, { prefix, hasWatchdog, hasInput, isMerged }: ScriptOptions): string =>
  [
    hasWatchdog && WATCHDOG,
    isMerged && "exec 2>&1",
    // The prefix may send standard output elsewhere.
    "exec 4>&1",
    prefix,
    String.raw`printf '\036rouse\036' >&4; exec 4>&-`,
    hasInput
      ? `eval ${shellWord(command)}; wait_code=$?; wait; exit $wait_code`
      : `eval ${shellWord(command)} </dev/null`,
  ]
    .filter(Boolean)
    .join("\n")

/** The same script with every character escaped, so that a check with `pgrep -f` cannot find itself in the shell's arguments. */
export const disguised = (script: string): string =>
  `eval ${script.replace(/./gsu, (char) => (char === "\n" ? "'\n'" : `\\${char}`))}`
