// Two projects: `fast`, and `pi`, which starts real Pi processes.
import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    globalSetup: "test/support/require-node.ts",
    projects: [
      {
        test: {
          name: "fast",
          include: ["test/**/*.test.ts"],
          exclude: ["test/pi/**"],
          testTimeout: 60_000,
          maxWorkers: availableParallelism(),
        },
      },
      {
        test: {
          name: "pi",
          include: ["test/pi/**/*.test.ts"],
          testTimeout: 120_000,
          hookTimeout: 120_000,
          expect: { poll: { timeout: 30_000 } },
          // A test may run several Pis, so these wait for the fast tests and take no more than the cores there are.
          sequence: { groupOrder: 1 },
          maxWorkers: Math.min(availableParallelism(), 4),
        },
      },
    ],
  },
})
