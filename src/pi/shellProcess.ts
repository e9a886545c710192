// Starts a shell as Pi's own `bash` tool does, once the machine has room for it, and ends it with all that it has started.
import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { closeSync, openSync } from "node:fs"
import { devNull } from "node:os"
import { delimiter, join } from "node:path"
import { Duplex } from "node:stream"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import { constVoid } from "effect/Function"
import * as Result from "effect/Result"
import * as Schedule from "effect/Schedule"
import * as Semaphore from "effect/Semaphore"
import { expandHome } from "../domain/Paths.ts"
import { disguised, scriptFor } from "../domain/setup/Script.ts"
import type { Setup } from "../domain/setup/Setup.ts"
import type { Variables } from "../domain/setup/Variables.ts"
import { shellWord } from "../domain/Text.ts"
import { errorCode } from "../layers/Files.ts"
import { Environment } from "../services/Environment.ts"
import type { ShellOptions } from "../services/Shell.ts"
import { PiModules } from "./CurrentSession.ts"
import { RUN_VARIABLE } from "./protocol.ts"
import { endTree } from "./taskkill.ts"

const IS_WINDOWS = process.platform === "win32"
/** Where Pi's runner for Git Bash looks for the command. */
const COMMAND_VARIABLE = "PI_BASH_COMMAND"
/** Errors that say that the machine is short of something for now. */
const SHORTAGES = ["EMFILE", "ENFILE", "EAGAIN", "ENOMEM"]
/** A command starts only while this many files can still be opened, so that Pi keeps some for itself. */
const SPARE_FILES = 20

const requireSpareFiles = (): void => {
  const opened: Array<number> = []
  try {
    while (opened.length < SPARE_FILES) opened.push(openSync(devNull, "r"))
  } finally {
    opened.forEach((file) => closeSync(file))
  }
}

/** Gives the way to end what is left of a command. */
const enderOf = (child: ChildProcess): (() => void) => {
  const lifeline = child.stdio[3] instanceof Duplex ? child.stdio[3] : undefined
  let hasWatchdog = false
  let isEnded = false
  // The watchdog is gone if the command has ended its own group, and then it needs no word from us.
  lifeline?.on("error", constVoid).on("data", () => (hasWatchdog = true))
  const endUnwatched = (pid: number): void => {
    // This fails only if the group has ended meanwhile.
    if (!hasWatchdog) Result.try(() => process.kill(-pid, "SIGTERM"))
  }
  return () => {
    const { pid, exitCode, signalCode } = child
    if (isEnded || pid === undefined) return
    isEnded = true
    const isOver = exitCode !== null || signalCode !== null
    lifeline?.end(isOver ? "\n" : "")
    if (IS_WINDOWS && !isOver) endTree(pid)
    // The greeting may be in its pipe still, and is read within this turn of the event loop.
    if (!IS_WINDOWS) setImmediate(endUnwatched, pid)
  }
}

export const makeShellStarter = Effect.gen(function* () {
  const { agent } = yield* PiModules
  const { home, agentDir } = yield* Environment
  const fs = yield* FileSystem.FileSystem
  /** Starting a process holds Pi's thread for a few milliseconds, so Pi gets it back between two. */
  const oneAtATime = yield* Semaphore.make(1)
  let running = 0

  /** Pi keeps the programs that it has downloaded, such as ripgrep, in its own folder. A wait is no part of a run. */
  const variablesOf = ({ variables = process.env }: Setup): Variables => {
    const pathName = Object.keys(variables).find((name) => name.toUpperCase() === "PATH") ?? "PATH"
    const path = [join(agentDir, "bin"), variables[pathName]].filter(Boolean).join(delimiter)
    return { ...variables, [pathName]: path, [RUN_VARIABLE]: undefined }
  }

  const spawnShell = async (command: string, setup: Setup, { input, isMerged = false }: ShellOptions) => {
    const { shell, args, commandTransport } = agent.getShellConfig(setup.shellPath && expandHome(setup.shellPath, home))
    const hasInput = input !== undefined
    const script = scriptFor(command, {
      prefix: setup.shellCommandPrefix,
      hasWatchdog: !IS_WINDOWS,
      hasInput,
      isMerged,
    })
    const isArgument = commandTransport !== "env" && commandTransport !== "stdin"
    const fed = commandTransport === "stdin" ? `eval ${shellWord(script)}; exit\n${input ?? ""}` : input
    if (running > 0) requireSpareFiles()
    const child = spawn(shell, isArgument ? [...args, disguised(script)] : args, {
      cwd: setup.folder,
      env: { ...variablesOf(setup), [COMMAND_VARIABLE]: commandTransport === "env" ? script : undefined },
      stdio: [fed === undefined ? "ignore" : "pipe", "pipe", "pipe", IS_WINDOWS ? "ignore" : "pipe"],
      detached: !IS_WINDOWS,
      windowsHide: true,
    })
    // A child that could not start may lack its pipes, and its error ends Pi unless something listens at once.
    await once(child, "spawn")
    // A command need not read its input.
    child.stdin?.on("error", constVoid).end(fed)
    running++
    return { child, end: enderOf(child) }
  }

  return Effect.fnUntraced(
    function* (command: string, setup: Setup, options: ShellOptions) {
      yield* fs.access(setup.folder)
      return yield* Effect.acquireRelease(
        Effect.tryPromise(() => spawnShell(command, setup, options)),
        ({ child, end }) =>
          Effect.sync(() => {
            running--
            end()
            child.stdout?.destroy()
            child.stderr?.destroy()
          }),
      )
    },
    Effect.retry({ while: ({ cause }) => SHORTAGES.includes(errorCode(cause)), schedule: Schedule.spaced(250) }),
    Semaphore.withPermit(oneAtATime),
  )
})
