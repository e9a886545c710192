// Commands in real shells, by each way in which Pi hands one over, and their end on a system like macOS.
import { spawnSync } from "node:child_process"
import { describe, expect, it } from "@effect/vitest"
import { Deferred, Effect, Fiber } from "effect"
import type { Setup } from "../../src/domain/setup/Setup.ts"
import { PiModules } from "../../src/pi/CurrentSession.ts"
import { ShellLive } from "../../src/pi/Shell.ts"
import { Environment } from "../../src/services/Environment.ts"
import { Shell, type ShellOptions } from "../../src/services/Shell.ts"
import { isAlive, machine, scratch, standIn } from "./machine.ts"

const WSL = { shell: "bash", args: ["-s"], commandTransport: "stdin" }
const GIT_BASH = { shell: "bash", args: ["-c", `eval -- "$PI_BASH_COMMAND"`], commandTransport: "env" }

/** `config` stands for what Pi's `getShellConfig` gives. */
const runIn = (config: object, command: string, setup: Setup, options?: ShellOptions) =>
  Effect.flatMap(Shell, (shell) => shell.run(command, setup, options)).pipe(
    Effect.provide(ShellLive),
    Effect.provideService(PiModules, { agent: { getShellConfig: () => config } } as PiModules["Service"]),
    Effect.provideService(Environment, { home: setup.folder, agentDir: setup.folder } as Environment["Service"]),
  )

describe.skipIf(process.platform === "win32")("a command", () => {
  describe.each([WSL, GIT_BASH])("that reaches its shell by $commandTransport", (config) => {
    it.live("runs whole, in its folder and after the prefix, with nothing to read", () =>
      Effect.gen(function* () {
        const setup = { folder: yield* scratch, shellCommandPrefix: "word=é" }
        const result = yield* runIn(config, `cat\npwd\necho "it's $word"\nexit 3`, setup)
        expect(result).toMatchObject({ exitCode: 3, stdout: `${setup.folder}\nit's é\n`, hasStderr: false })
      }).pipe(Effect.provide(machine)),
    )

    it.live.each([
      ["cat", "echo input\n", 0],
      ["false", "", 1],
    ] as const)("gets its input, which is never run: %s", ([command, output, exitCode]) =>
      Effect.gen(function* () {
        const result = yield* runIn(config, command, { folder: yield* scratch }, { input: "echo input\n" })
        expect(result).toMatchObject({ exitCode, output })
      }).pipe(Effect.provide(machine)),
    )
  })

  it.live.each(["bash", "zsh", "dash"])(
    "in %s is ended with a stubborn child in another group, where pkill knows no sessions",
    (shell) =>
      Effect.gen(function* () {
        const folder = yield* scratch
        yield* standIn(`${folder}/bin/pkill`, "exit 2")
        const printed = yield* Deferred.make<string>()
        const onOutput = (bytes: Uint8Array) =>
          bytes.length > 0 ? Effect.asVoid(Deferred.succeed(printed, String(bytes).trim())) : Effect.void
        const command = `perl -e '$SIG{TERM} = "IGNORE"; setpgrp; syswrite STDOUT, $$; sleep 600'; true`
        // In bash the watchdog is slow to greet, as on a busy machine.
        const variables = { ...process.env, "BASH_FUNC_echo%%": '() { sleep 0.2; builtin echo "$@"; }' }
        const run = runIn({ shell, args: ["-c"] }, command, { folder, variables }, { onOutput })
        const running = yield* Effect.forkChild(run)
        // A busy Pi finds the greeting and the command's output in their pipes together.
        const busy = setInterval(() => spawnSync("sleep", ["0.05"]))
        const pid = yield* Deferred.await(printed)
        clearInterval(busy)
        expect(isAlive(pid)).toBe(true)
        yield* Fiber.interrupt(running)
        yield* Effect.promise(() => expect.poll(() => isAlive(pid)).toBe(false))
      }).pipe(Effect.provide(machine)),
  )
})
