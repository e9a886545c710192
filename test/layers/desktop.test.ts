// What each desktop and each terminal is sent.
import { expect, it } from "@effect/vitest"
import { inhibitorFor, saysMains } from "../../src/layers/Power.ts"
import { notification } from "../../src/pi/terminal.ts"

const REASON = "A job of pi-rouse is at work"

it.each([
  ["darwin", undefined, ["/usr/bin/caffeinate", "-i"]],
  [
    "linux",
    "ubuntu:GNOME",
    ["gnome-session-inhibit", "--app-id", "pi-rouse", "--reason", REASON, "--inhibit", "suspend"],
  ],
  ["linux", "KDE", ["systemd-inhibit", "--what=idle", "--who=pi-rouse", `--why=${REASON}`]],
  ["linux", undefined, undefined],
  ["win32", "GNOME", undefined],
] as const)("%s with the desktop %s is kept awake by %j", (platform, desktop, command) => {
  expect(inhibitorFor(platform, { XDG_CURRENT_DESKTOP: desktop })).toEqual(command)
})

it.each([
  ["AC Power", true],
  ["Battery Power", false],
  ["UPS Power", false],
])("a Mac that draws from %s is on mains: %s", (source, isOnMains) => {
  expect(saysMains(`Now drawing from '${source}'\n`)).toBe(isOnMains)
})

it.each([
  ["vscode", "␛]99;i=rouse:d=0;Pi: #0 done␛\\␛]99;i=rouse:p=body;a, b␛\\␇"],
  ["zed", "␛]9;Pi: #0 done: a, b␛\\␇"],
])("the terminal of %s gets its own sequence, even if kitty has started it", (program, expected) => {
  const sent = notification("#0 done", "a; b", { TERM_PROGRAM: program, KITTY_WINDOW_ID: "1" })
  expect(sent.replaceAll("\u001b", "␛").replaceAll("\u0007", "␇")).toBe(expected)
})
