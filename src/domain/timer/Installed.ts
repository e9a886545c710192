// What the timer installs: a script that starts Pi, and a crontab line or a launchd agent that starts the script.
import type { Variables } from "../setup/Variables.ts"
import { shellWord } from "../Text.ts"

const MAX_LOG_KILOBYTES = 1024

export interface TimerScript {
  /** The program that is Pi, and its first arguments. */
  readonly pi: ReadonlyArray<string>
  readonly path: string
  /** These hold where the system's scheduler gives none of its own. */
  readonly variables: Variables
  readonly log: string
}

/** An upgrade may move Node or Pi, and then a `pi` on the path serves. One older log is kept beside the present one. */
export const timerScript = ({ pi, path, variables, log }: TimerScript): string =>
  [
    "#!/bin/sh",
    "# Written by /wakeup timer on, and removed by /wakeup timer off.",
    `export PATH=${shellWord(path)}`,
    ...Object.entries(variables).map(([name, value = ""]) => `[ -n "$${name}" ] || export ${name}=${shellWord(value)}`),
    `log=${shellWord(log)}`,
    `[ -z "$(find "$log" -size +${MAX_LOG_KILOBYTES}k 2>/dev/null)" ] || mv -f "$log" "$log.1"`,
    `(umask 077; : >>"$log") && exec </dev/null >>"$log" 2>&1`,
    `set -- ${pi.map(shellWord).join(" ")}`,
    `for file in "$@"; do [ -e "$file" ] || set -- pi; done`,
    `cd && exec "$@" -p --no-session --wakeup-run-due`,
    "",
  ].join("\n")

/** Cron ends a command at a `%` that is not escaped, and takes the backslash off one that is. */
export const cronLine = (script: string): string =>
  `* * * * * /bin/sh ${shellWord(script).replaceAll("%", String.raw`\%`)} # pi-rouse`

export const hasLine = (crontab: string, line: string): boolean => crontab.split("\n").includes(line)

export const withoutLine = (crontab: string, line: string): string =>
  crontab
    .split("\n")
    .filter((other) => other !== line)
    .join("\n")

/** Cron refuses a last line that has no end. */
export const withLine = (crontab: string, line: string): string =>
  `${withoutLine(crontab, line).replace(/[^\n]$/, "$&\n")}${line}\n`

const xml = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")

export const launchAgent = (label: string, script: string): string => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>${xml(label)}</string>
  <key>ProgramArguments</key><array><string>/bin/sh</string><string>${xml(script)}</string></array>
  <key>StartInterval</key><integer>60</integer>
</dict>
</plist>
`
