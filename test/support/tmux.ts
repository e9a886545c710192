// Real Pi's TUI in a private tmux server: types into it and reads its screen.
import { mkdtempSync } from "node:fs"
import { join } from "node:path"
import type { Sandbox, StartOptions } from "./pi.ts"
import { waitFor } from "./wait.ts"

export interface TuiOptions extends StartOptions {
  readonly width?: number
  readonly height?: number
  readonly tuiMode?: "fullscreen" | "regular"
  /** What shows that Pi has started. By default the model's name in the footer. */
  readonly ready?: string | RegExp
}

export interface Tui {
  readonly pid: number
  readonly type: (text: string) => Promise<void>
  /** By tmux's names: `Enter`, `Escape`, `Down`, `C-c`. */
  readonly press: (...keys: Array<string>) => Promise<unknown>
  /** Pastes a line and presses Enter. Unlike typing, pasting opens no completion list to take the Enter. */
  readonly submit: (text: string) => Promise<void>
  readonly screen: (options?: { readonly colours?: boolean; readonly history?: boolean }) => Promise<string>
  /** Gives the screen that matched. */
  readonly waitForText: (pattern: string | RegExp, timeoutMs?: number) => Promise<string>
  /** From now on, gives all that Pi has written to the terminal. */
  readonly record: () => Promise<() => string>
  readonly resize: (width: number, height: number) => Promise<unknown>
  readonly isRunning: () => Promise<boolean>
  /** Hangs up on Pi, as a closed terminal does, and waits for it to exit. */
  readonly close: () => Promise<void>
}

const CONFIG = `
set -g status off
set -g remain-on-exit on
set -g default-terminal screen-256color
set -s escape-time 0
set -sq extended-keys on
set -sq extended-keys-format csi-u
`

export async function startTui(sandbox: Sandbox, options: TuiOptions = {}): Promise<Tui> {
  const { width = 100, height = 30, tuiMode = "fullscreen", ready = /\bmain\b/ } = options
  const folder = mkdtempSync(join(sandbox.root, "tmux-"))
  const server = ["tmux", "-u", "-S", join(folder, "socket"), "-f", sandbox.write(join(folder, "conf"), CONFIG)]
  const tmux = (...args: Array<string>): Promise<string> => sandbox.exec([...server, ...args], { cwd: folder })

  const session = ["new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", String(width), "-y", String(height)]
  const command = [...server, ...session, ...sandbox.piCommand(options), "--tui-mode", tuiMode]
  const pid = Number(await sandbox.exec(command, { cwd: options.cwd, env: { COLORTERM: "truecolor", ...options.env } }))

  let isClosed = false
  const isRunning = async (): Promise<boolean> =>
    !isClosed && (await tmux("display-message", "-p", "#{pane_dead}")).trim() === "0"

  const close = async (): Promise<void> => {
    if (isClosed) return
    // Hanging up while tmux still lives lets it reap Pi, and tell us so. A container may have nothing else that does.
    if (await isRunning()) for (const signal of ["SIGCONT", "SIGHUP"]) process.kill(pid, signal)
    try {
      await waitFor(async () => !(await isRunning()), { timeoutMs: 10_000 })
    } catch (error) {
      process.kill(pid, "SIGKILL")
      throw error
    } finally {
      await tmux("kill-server")
      isClosed = true
    }
  }
  sandbox.defer(close)

  const screen: Tui["screen"] = ({ colours, history } = {}) =>
    tmux("capture-pane", "-p", ...(colours ? ["-e", "-N"] : []), ...(history ? ["-S", "-"] : []))

  // Through a file, because tmux gives a meaning to an argument that ends in a semicolon.
  const paste = async (text: string, ...flags: Array<string>): Promise<void> => {
    await tmux("load-buffer", sandbox.write(join(folder, "buffer"), text), ";", "paste-buffer", "-d", ...flags)
  }

  const tui: Tui = {
    pid,
    screen,
    isRunning,
    close,
    type: (text) => paste(text),
    press: (...keys) => tmux("send-keys", ...keys),
    submit: (text) => paste(text, "-p", ";", "send-keys", "Enter"),
    record: async () => {
      await tmux("pipe-pane", `cat > '${join(folder, "written")}'`)
      return () => sandbox.read(join(folder, "written"))
    },
    resize: (columns, rows) => tmux("resize-window", "-x", String(columns), "-y", String(rows)),
    waitForText: (pattern, timeoutMs) => {
      const matchingScreen = async (): Promise<string | false> => {
        const shown = await screen()
        return (typeof pattern === "string" ? shown.includes(pattern) : pattern.test(shown)) && shown
      }
      const context = async (): Promise<string> => `${String(pattern)} is not on the screen:\n${await screen()}`
      return waitFor(matchingScreen, { timeoutMs, context })
    },
  }
  await tui.waitForText(ready)
  return tui
}
