// The scratch machine that the tour and the README's picture share: a git project, and a night with Pi closed.
import { chmodSync } from "node:fs"
import { delimiter, join } from "node:path"
import type { Sandbox } from "../../test/support/pi.ts"
import { FILES } from "./project.ts"

const REFUSAL = `#!/bin/sh\necho "The tour installs no timer on your machine." >&2\nexit 1\n`

/** A crontab is outside any home, so `/wakeup timer on` would leave a line behind. */
function refuseTimers(sandbox: Sandbox): void {
  const folder = join(sandbox.root, "bin")
  for (const name of ["crontab", "launchctl", "systemctl"]) chmodSync(sandbox.write(join(folder, name), REFUSAL), 0o755)
  sandbox.env.PATH = folder + delimiter + sandbox.env.PATH
}

/** Makes the project, sets these jobs for the background, and runs them as the timer would. */
export async function playNight(sandbox: Sandbox, tasks: ReadonlyArray<string>): Promise<void> {
  refuseTimers(sandbox)
  // Pi keeps caches there.
  sandbox.env.TMPDIR = sandbox.root
  sandbox.configure({ quietStartup: true, fullscreenExitOutput: "resume-hint" })
  sandbox.project("app", FILES)
  await sandbox.exec(["sh", "-ec", "git init -q -b main; git add -A; git commit -qm Start"])
  const evening = tasks.map((task) => `/wakeup --background now | ${task}`)
  await sandbox.exec(sandbox.piCommand({ args: ["-p", ...evening] }))
  await sandbox.exec(sandbox.piCommand({ args: ["-p", "--wakeup-run-due"] }))
}
