// Which tests each command runs: `npm test` has `mocked`, `pi` and `quick`, and `npm run test:long` the other two.
import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"

const inPi = (...names: Array<string>): Array<string> => names.map((name) => `test/pi/${name}.test.ts`)

const MOCKED = ["test/layers/no-addon.test.ts"]

/** The same thing for hundreds of seeds, texts, days or steps. */
const SWEEPS = [
  "test/sim/{sim,cuts}.test.ts",
  "test/wakeups/{years,properties,formatter}.test.ts",
  "test/proposals/faults.test.ts",
]

const PACKAGING = inPi("install", "harness", "upgrade", "hosts", "bun", "demo")
const GIT = inPi("repositories", "copies", "steps", "origins", "markers-git", "printed", "templates-in-workers")
const TERMINALS_AND_EDITORS = inPi("screen", "cards", "review", "away", "markers-typed", "markers-vim")
const SHELLS_AND_SYSTEM = inPi("waits", "hosting", "timer", "timer-again", "templates", "zones")
const SUBAGENTS_AND_SERVERS = inPi("children", "launch", "models")
const HUGE_INPUTS = inPi("limits", "markers-scan")
/** Real Pi among other programs. */
const WORLD = [
  ...PACKAGING,
  ...GIT,
  ...TERMINALS_AND_EDITORS,
  ...SHELLS_AND_SYSTEM,
  ...SUBAGENTS_AND_SERVERS,
  ...HUGE_INPUTS,
]

/** Node loads TypeScript by itself, which is faster than Vite's runner, and has no `vi.mock`. */
const NATIVE = { experimental: { viteModuleRunner: false, nodeLoader: false } }

export default defineConfig({
  test: {
    globalSetup: "test/support/require-node.ts",
    // Loading every module again for each file would take a fifth of the time.
    isolate: false,
    // One more than the cores, since a test of real Pi often waits. More would only slow each other down.
    maxWorkers: Math.min(availableParallelism() + 1, 4),
    // The harness makes many short-lived objects.
    execArgv: ["--max-semi-space-size=64"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    chaiConfig: { truncateThreshold: 0 },
    expect: { poll: { timeout: 30_000 } },
    // They start in the order of their names, so real Pi and the 400 seeds are not left for last.
    projects: [
      { extends: true, test: { name: "mocked", include: MOCKED, isolate: true } },
      { extends: true, test: { ...NATIVE, name: "pi", include: ["test/pi/**/*.test.ts"], exclude: WORLD } },
      {
        extends: true,
        test: {
          ...NATIVE,
          name: "quick",
          include: ["test/**/*.test.ts"],
          exclude: ["test/pi/**", ...MOCKED, ...SWEEPS],
        },
      },
      { extends: true, test: { ...NATIVE, name: "sweeps", include: SWEEPS } },
      { extends: true, test: { ...NATIVE, name: "world", include: WORLD } },
    ],
  },
})
