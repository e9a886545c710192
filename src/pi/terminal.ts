// What we do with the terminal behind Pi's back: a desktop notification, a print run's output, and the user's editor.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { homedir } from "node:os"
import type { ExtensionContext } from "@earendil-works/pi-coding-agent"
import * as Effect from "effect/Effect"
import { constVoid } from "effect/Function"
import { brief, printable, shellWord } from "../domain/Text.ts"
import { EditorError } from "../services/Ui.ts"

const ESC = "\u001b"
const BELL = "\u0007"
const END = `${ESC}\\`

const sequenceFor = (env: NodeJS.ProcessEnv): 9 | 99 | 777 => {
  if (env.TERM_PROGRAM === "vscode") return 99
  if (env.TERM_PROGRAM === "zed" || env.TERM_PROGRAM === "iTerm.app" || env.LC_TERMINAL === "iTerm2") return 9
  return env.KITTY_WINDOW_ID ? 99 : 777
}

/** Terminals have three sequences for a notification. One that knows none of them ignores it, and has only the bell. */
export const notification = (title: string, text: string, env: NodeJS.ProcessEnv): string => {
  const plain = (words: string): string => printable(brief(words, 200)).replaceAll(";", ",")
  const [head, body] = [`Pi: ${plain(title)}`, plain(text)]
  const commands = {
    9: [`9;${head}: ${body}`],
    99: [`99;i=rouse:d=0;${head}`, `99;i=rouse:p=body;${body}`],
    777: [`777;notify;${head};${body}`],
  }[sequenceFor(env)]
  const sequence = commands.map((command) => `${ESC}]${command}${END}`).join("")
  return (env.TMUX ? `${ESC}Ptmux;${sequence.replaceAll(ESC, ESC + ESC)}${END}` : sequence) + BELL
}

/** In a print run Pi replaces `process.stdout.write` with one that goes to standard error, so this takes the original. */
const write = (data: string | Uint8Array, stream: NodeJS.WriteStream): Effect.Effect<void> =>
  Effect.callback((resume) => {
    const original: NodeJS.WriteStream = Object.getPrototypeOf(stream)
    // A reader that has gone, such as `head`, wants no more. One listener serves every line.
    stream.off("error", constVoid).on("error", constVoid)
    original.write.call(stream, data, "utf8", () => resume(Effect.void))
  })

export const printLine = (text: string, stream: NodeJS.WriteStream = process.stdout): Effect.Effect<void> =>
  write(`${printable(text)}\n`, stream)

/** Only a terminal could be driven by what the bytes hold. */
export const printBytes = (bytes: Uint8Array): Effect.Effect<void> =>
  write(process.stdout.isTTY ? printable(Buffer.from(bytes).toString()) : bytes, process.stdout)

/** Pi gives the terminal up for as long as the editor runs. */
export const runEditor = (
  ctx: ExtensionContext,
  configured: string | undefined,
  path: string,
): Effect.Effect<void, EditorError> => {
  const isWindows = process.platform === "win32"
  const command = configured?.trim() || process.env.VISUAL || process.env.EDITOR || (isWindows ? "notepad" : "nano")
  const edit = async (): Promise<unknown> => {
    const line = `${command} ${isWindows ? `"${path}"` : shellWord(path)}`
    // Windows looks for a program in the current folder first, so that must not be the project.
    const cwd = isWindows ? homedir() : undefined
    const child = spawn(line, { shell: true, stdio: "inherit", cwd })
    const [code] = await once(child, "exit")
    return code === 0 ? undefined : `it exited ${code}`
  }
  return Effect.promise(() =>
    ctx.ui.custom<unknown>((screen, _theme, _keys, done) => {
      screen.stop({ preserveScreen: true })
      process.stdout.write(`Pi goes on when ${printable(command)} exits.\n`)
      void edit()
        .catch((error: unknown) => error)
        .then((problem) => {
          screen.start()
          screen.requestRender(true)
          done(problem)
        })
      return { render: () => [], invalidate: () => {} }
    }),
  ).pipe(Effect.flatMap((cause) => (cause === undefined ? Effect.void : new EditorError({ command, cause }))))
}
