// Runs commands in Pi's shell, with the user's `shellPath` and `shellCommandPrefix`, and lets none outlive this Pi.
import { type ChildProcess, execFile, spawn } from "node:child_process"
import { once } from "node:events"
import { constants } from "node:os"
import { delimiter, join } from "node:path"
import { Duplex, type Readable } from "node:stream"
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent"
import * as NodeStream from "@effect/platform-node/NodeStream"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import { keepBothEnds, keepEnd } from "../domain/Output.ts"
import { expandHome } from "../domain/Peer.ts"
import { shellWord } from "../domain/Text.ts"
import { Environment } from "../services/Environment.ts"
import { Shell, ShellError, type ShellOptions } from "../services/Shell.ts"
import { CurrentSession, PiModules } from "./CurrentSession.ts"

const END_BYTES = 4000
const HALF_STDOUT_BYTES = 256 * 1024
/** How long a child that the command left behind may go on writing, and then how long its end may take. */
const LINGER_MS = 100
const LAST_OUTPUT_MS = 500
/** Past this much, each further piece of output is read after a pause, so that an endless one cannot take Pi's thread. */
const FLOOD_BYTES = 16 * 1024 * 1024
const FLOOD_PAUSE_MS = 2

const IS_WINDOWS = process.platform === "win32"

/**
 * Waits on a pipe from Pi, which closes even on `kill -9`, and then ends its own process group: at once if Pi has
 * written a line to say that the command is over, and otherwise after a second in which the command can clean up.
 * `pkill` also finds what has made a group of its own, as `timeout` does.
 */
const WATCHDOG = `( (trap '' TERM; read -r _ <&3 || { pkill -TERM -s 0 || kill -TERM 0; sleep 1; pkill -KILL -s 0; }; kill -KILL 0) & ) >/dev/null 2>&1; exec 3<&-`

/** The script and its input go by the environment, so that `pgrep -f` cannot find them in the shell's arguments. */
const scriptFor = (command: string, prefix: string | undefined, { input, isMerged }: ShellOptions): string =>
  [
    "unset PI_ROUSE_SCRIPT",
    !IS_WINDOWS && WATCHDOG,
    isMerged && "exec 2>&1",
    prefix,
    input === undefined
      ? `eval ${shellWord(command)}`
      : `printf %s ${shellWord(input)} | { eval ${shellWord(command)}; wait_code=$?; wait; exit $wait_code; }`,
  ]
    .filter(Boolean)
    .join("\n")

/** Ends what is left of the command's process group. */
const end = (child: ChildProcess): void => {
  const isOver = child.exitCode !== null || child.signalCode !== null
  const lifeline = child.stdio[3]
  if (lifeline instanceof Duplex && !lifeline.writableEnded) lifeline.end(isOver ? "\n" : "")
  // This fails only if the command has ended meanwhile.
  else if (IS_WINDOWS && !isOver) execFile("taskkill", ["/pid", String(child.pid), "/T", "/F"], () => {})
}

const make = Effect.gen(function* () {
  const { agent } = yield* PiModules
  const { home, agentDir } = yield* Environment
  const { onOpen } = yield* CurrentSession
  const fs = yield* FileSystem.FileSystem
  const oneAtATime = yield* Semaphore.make(1)
  let settings: ReturnType<ExtensionAPI["getSettings"]> = {}
  onOpen(({ pi }) => void (settings = pi.getSettings()))

  const spawnShell = async (script: string, cwd: string): Promise<ChildProcess> => {
    const { shell } = agent.getShellConfig(settings.shellPath && expandHome(settings.shellPath, home))
    // Pi keeps the programs that it has downloaded, such as ripgrep, in its own folder.
    const PATH = [join(agentDir, "bin"), process.env.PATH].filter(Boolean).join(delimiter)
    const child = spawn(shell, ["-c", 'eval "$PI_ROUSE_SCRIPT"'], {
      cwd,
      env: { ...process.env, PATH, PI_ROUSE_SCRIPT: script },
      stdio: ["ignore", "pipe", "pipe", IS_WINDOWS ? "ignore" : "pipe"],
      detached: !IS_WINDOWS,
      windowsHide: true,
    })
    // A child that could not start may lack its pipes, and its error ends Pi unless something listens at once.
    await once(child, "spawn")
    return child
  }

  /** Starting a process holds Pi's thread for a few milliseconds, so Pi gets it back between two. */
  const start = Effect.fnUntraced(function* (script: string, cwd: string) {
    yield* fs.access(cwd)
    const child = yield* Effect.acquireRelease(
      Effect.tryPromise(() => spawnShell(script, cwd)),
      (started) =>
        Effect.sync(() => {
          end(started)
          started.stdout?.destroy()
          started.stderr?.destroy()
        }),
    )
    // The watchdog is gone if the command has ended its own group, and then it needs no word from us.
    if (child.stdio[3] instanceof Duplex) child.stdio[3].on("error", () => {}).resume()
    return child
  }, Semaphore.withPermit(oneAtATime))

  const run = Effect.fn("Shell.run")(
    function* (command: string, cwd: string, options: ShellOptions = {}) {
      const child = yield* start(scriptFor(command, settings.shellCommandPrefix, options), cwd)
      const [output, stdout] = [keepEnd(END_BYTES), keepBothEnds(HALF_STDOUT_BYTES)]
      const take = Effect.fnUntraced(function* (bytes: Uint8Array, from: Readable) {
        output.add(bytes)
        if (from === child.stdout) stdout.add(bytes)
        if (options.onOutput) yield* options.onOutput(bytes)
        if (output.total() > FLOOD_BYTES) yield* Effect.sleep(FLOOD_PAUSE_MS)
      })
      const read = (from: Readable) =>
        Stream.runForEach(NodeStream.fromReadable<Uint8Array>({ evaluate: () => from }), (bytes) => take(bytes, from))
      const pipes = [child.stdout, child.stderr].filter(Predicate.isNotNull)
      const reading = yield* Effect.forkScoped(Effect.forEach(pipes, read, { concurrency: "unbounded" }), {
        startImmediately: true,
      })
      yield* Effect.tryPromise(() => once(child, "exit"))
      yield* Effect.timeoutOption(Fiber.join(reading), LINGER_MS)
      end(child)
      yield* Effect.timeoutOption(Fiber.join(reading), LAST_OUTPUT_MS)
      return {
        exitCode: child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"],
        output: output.text(),
        stdout: stdout.text(),
        hasStderr: output.total() > stdout.total(),
      }
    },
    Effect.scoped,
    (effect, command) => Effect.mapError(effect, (error) => new ShellError({ command, cause: error.cause ?? error })),
  )
  return Shell.of({ run })
})

export const ShellLive = Layer.effect(Shell, make)
