// Real login shells, with profiles as people write them.
import { spawnSync } from "node:child_process"
import * as NodeChildProcessSpawner from "@effect/platform-node/NodeChildProcessSpawner"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect, it, vi } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as TestClock from "effect/testing/TestClock"
import { parseVariables } from "../../src/domain/setup/Variables.ts"
import { makeLoginShell, PRINT_VARIABLES } from "../../src/layers/LoginShell.ts"
import { Environment } from "../../src/services/Environment.ts"

const platform = Layer.provideMerge(NodeChildProcessSpawner.layer, Layer.merge(NodeFileSystem.layer, Path.layer))
const pathOf = (shell: string) => spawnSync("sh", ["-c", `command -v ${shell}`], { encoding: "utf8" }).stdout.trim()

const loginWith = Effect.fnUntraced(
  function* (shell: string, files: Record<string, string>) {
    const fs = yield* FileSystem.FileSystem
    const home = yield* fs.makeTempDirectoryScoped()
    yield* fs.makeDirectory(`${home}/.config/fish`, { recursive: true })
    for (const [name, text] of Object.entries(files)) yield* fs.writeFileString(`${home}/${name}`, text)
    const host = {
      HOME: home,
      XDG_CONFIG_HOME: `${home}/.config`,
      XDG_DATA_HOME: home,
      DATABASE_URL: "production",
      https_proxy: "proxy",
    }
    yield* Effect.acquireRelease(
      Effect.sync(() => Object.entries(host).forEach(([name, value]) => vi.stubEnv(name, value))),
      () => Effect.sync(() => vi.unstubAllEnvs()),
    )
    const environment = { home } as Environment["Service"]
    const { variables } = yield* Effect.provideService(
      makeLoginShell(() => pathOf(shell) || shell),
      Environment,
      environment,
    )
    return yield* variables
  },
  Effect.scoped,
  Effect.provide(platform),
)

describe.skipIf(process.platform === "win32")("the login shell", () => {
  it.effect.each([
    [
      "bash",
      {
        ".bash_profile": ". ~/.bashrc",
        ".bashrc": `case $- in *i*) ;; *) return;; esac\necho Hi\nexport KEY=$'a=b\\nc'`,
      },
    ],
    ["bash", { ".bash_profile": `read -p "Update? [Y/n] " answer; [ "\${answer:-y}" = y ] || export KEY=$'a=b\\nc'` }],
    ["bash", { ".bash_profile": "exec zsh -i", ".zshrc": `export KEY=$'a=b\\nc'` }],
    ["zsh", { ".zshrc": `print -P "%F{red}Hi"; export KEY=$'a=b\\nc'` }],
    ["fish", { ".config/fish/config.fish": "status is-interactive; and set -x KEY a=b\\nc" }],
  ] as const)("%s gives what its profile sets, and nothing of the host's project: %j", ([shell, files]) =>
    Effect.map(loginWith(shell, files), (variables) => {
      expect(variables).toMatchObject({ KEY: "a=b\nc", https_proxy: "proxy" })
      expect([variables?.["DATABASE_URL"], variables?.["TERM"]]).toEqual([undefined, undefined])
    }),
  )

  it.effect("tcsh gives what both of its profiles set", () =>
    Effect.map(loginWith("tcsh", { ".tcshrc": "setenv FIRST 1\n", ".login": "setenv SECOND 2\n" }), (variables) =>
      expect(variables).toMatchObject({ FIRST: "1", SECOND: "2" }),
    ),
  )

  it("is listed where env has no -0", () => {
    const env = { KEY: "a=b\nc é", EMPTY: "" }
    const line = PRINT_VARIABLES.replace("env -0", "env -Z")
    expect(parseVariables(spawnSync("/bin/sh", ["-c", line], { env, encoding: "utf8" }).stdout)).toMatchObject(env)
  })

  it.effect.each([
    ["bash", "exit 1", "ended before it ran a command"],
    ["/no/such/shell", "", "could not start"],
  ] as const)("%s that does %j fails with the cause", ([shell, text, cause]) =>
    Effect.map(Effect.flip(loginWith(shell, { ".bash_profile": text })), ({ message }) =>
      expect(message).toContain(cause),
    ),
  )

  it.effect.each(["sleep 600", "yes"])("that hangs in %s is given up after 10 s", (text) =>
    Effect.gen(function* () {
      const login = yield* Effect.forkChild(Effect.flip(loginWith("bash", { ".bash_profile": text })))
      while (login.pollUnsafe() === undefined)
        yield* Effect.andThen(
          TestClock.adjust("1 second"),
          Effect.promise(() => new Promise(setImmediate)),
        )
      expect((yield* Fiber.join(login)).message).toContain("took over 10 s")
    }),
  )
})
