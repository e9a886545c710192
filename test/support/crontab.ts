// A `crontab` that keeps its table in `~/table`, so that the machine's own is never touched.
import { chmodSync } from "node:fs"
import { delimiter, dirname } from "node:path"
import type { Sandbox } from "./pi.ts"

const LIST = `cat ~/table 2>/dev/null || { echo "no crontab for you" >&2; exit 1; }`

/** `list` is what `crontab -l` does. Gives the variables with which Pi finds it. */
export const standInCrontab = (sandbox: Sandbox, list = LIST): { PATH: string } => {
  const path = sandbox.write("bin/crontab", `#!/bin/sh\nif [ "$1" = -l ]; then ${list}; else cat > ~/table; fi\n`)
  chmodSync(path, 0o755)
  return { PATH: dirname(path) + delimiter + sandbox.env.PATH }
}
