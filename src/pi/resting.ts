// Lets `--wakeup-run-due` exit without loading the bundle, while the plan is as a former run left it and nothing is due.
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { TIMER_STAMP, TIMER_TRIAL } from "../domain/timer/Names.ts"

const save = (path: string, text: string): void => {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  writeFileSync(path, text, { mode: 0o600 })
}

/** `runDue` gives the time until which nothing is due. The note of that is only a short cut, and may be deleted. */
export const unlessResting = async (agentDir: string, runDue: () => Promise<number>): Promise<void> => {
  const notePath = join(agentDir, "wakeup", "resting")
  try {
    save(join(agentDir, "wakeup", TIMER_STAMP), `${Date.now()}\n`)
    if (process.env[TIMER_TRIAL]) return
    const plan = statSync(join(agentDir, "WAKEUP.md"), { bigint: true, throwIfNoEntry: false })
    const stamp = plan ? `${plan.ino} ${plan.size} ${plan.mtimeNs} ${plan.ctimeNs}` : "missing"
    const [noted, untilMs, sinceMs] = existsSync(notePath) ? readFileSync(notePath, "utf8").split("\n") : []
    // A note from the future was made under a clock that was wrong.
    if (noted === stamp && Number(sinceMs) <= Date.now() && Date.now() < Number(untilMs)) return
    const restMs = await runDue()
    save(notePath, `${stamp}\n${restMs}\n${Date.now()}\n`)
  } catch (error) {
    // Pi would only print it, and tell cron that all went well.
    process.exitCode = 1
    throw error
  }
}
