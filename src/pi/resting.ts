// Lets `--wakeup-run-due` exit without loading the bundle, while the plan is as a former run left it and nothing is due.
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"

/** `runDue` gives the time until which nothing is due. The note of that is only a short cut, and may be deleted. */
export const unlessResting = async (agentDir: string, runDue: () => Promise<number>): Promise<void> => {
  const notePath = join(agentDir, "wakeup", "resting")
  try {
    const plan = statSync(join(agentDir, "WAKEUP.md"), { bigint: true, throwIfNoEntry: false })
    const stamp = plan ? `${plan.ino} ${plan.size} ${plan.mtimeNs} ${plan.ctimeNs}` : "missing"
    const [noted, untilMs] = existsSync(notePath) ? readFileSync(notePath, "utf8").split("\n") : []
    if (noted === stamp && Date.now() < Number(untilMs)) return
    const restMs = await runDue()
    mkdirSync(dirname(notePath), { recursive: true, mode: 0o700 })
    writeFileSync(notePath, `${stamp}\n${restMs}\n`, { mode: 0o600 })
  } catch (error) {
    // Pi would only print it, and tell cron that all went well.
    process.exitCode = 1
    throw error
  }
}
