// Three projects: `quick`, `pi`, which starts real Pi processes, and `apart`, for what is long or mocks a module.
import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"

const APART = [
  "test/sim/*.test.ts",
  "test/wakeups/{years,properties,formatter,unattended}.test.ts",
  "test/layers/{Lock,no-addon}.test.ts",
]

export default defineConfig({
  test: {
    globalSetup: "test/support/require-node.ts",
    // Loading every module again for each file would take a fifth of the time.
    isolate: false,
    // A test may run several Pis, so more workers than cores only slow each other down.
    maxWorkers: Math.min(availableParallelism(), 4),
    // The harness makes many short-lived objects.
    execArgv: ["--max-semi-space-size=64"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    chaiConfig: { truncateThreshold: 0 },
    expect: { poll: { timeout: 30_000 } },
    projects: [
      { extends: true, test: { name: "apart", include: APART, isolate: true } },
      { extends: true, test: { name: "pi", include: ["test/pi/**/*.test.ts"] } },
      { extends: true, test: { name: "quick", include: ["test/**/*.test.ts"], exclude: ["test/pi/**", ...APART] } },
    ],
  },
})
