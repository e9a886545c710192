// Builds the bundle for an install that skipped `prepare`. The entry loads this only when the bundle is missing.
import { execFile } from "node:child_process"
import { brief, printable } from "../domain/Text.ts"

/** What the user types waits for the bundle, so a build that hangs must end. */
const TIMEOUT_MS = 60_000
const REASON_CHARS = 400

/** In a process of its own, so that it neither takes Pi's thread nor writes to its terminal. */
export const build = (packageDir: string): Promise<void> =>
  new Promise((resolve, reject) => {
    // A compiled Pi is its own executable, and the variable makes it act as the Bun that it holds.
    const options = { cwd: packageDir, env: { ...process.env, BUN_BE_BUN: "1" }, timeout: TIMEOUT_MS }
    execFile(process.execPath, ["scripts/build.mjs", "--from-pi"], options, (error, _, stderr) => {
      if (!error) return resolve()
      const reason = brief(error.killed ? "it took too long" : stderr || error.message, REASON_CHARS)
      const advice = `Run "npm install && npm run build" in ${packageDir} as a user who may write there, then start Pi again.`
      reject(new Error(printable(`pi-rouse could not build itself: ${reason}\n${advice}`)))
    })
  })
