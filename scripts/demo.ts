// `npm start`: a tour of pi-rouse in real Pi, in a scratch home, on a scripted model. Without a terminal, it is printed.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { Sandbox } from "../test/support/pi.ts"
import { printTour } from "./tour/printed.ts"
import { NIGHT_TASK } from "./tour/project.ts"
import { playNight } from "./tour/scene.ts"
import { script } from "./tour/script.ts"

const PI = { args: ["--no-session"], extensions: [join(import.meta.dirname, "tour", "guide.ts")] }
/** What describes the terminal, and the editor for Ctrl+G. The rest of the environment may hold keys. */
const PASSED_ON = /TERM|^TMUX|^(VISUAL|EDITOR)$/

async function inTerminal(sandbox: Sandbox): Promise<void> {
  const passedOn = Object.entries(process.env).filter(([name]) => PASSED_ON.test(name))
  const env = { ...Object.fromEntries(passedOn), ...sandbox.env }
  const [node, ...args] = sandbox.piCommand(PI)
  const pi = spawn(node!, args, { cwd: sandbox.project(), env, stdio: "inherit" })
  const exited = once(pi, "exit")
  sandbox.defer(() => {
    pi.kill()
    return exited
  })
  await exited
  process.exitCode = pi.exitCode ?? 1
}

// Ctrl+C, a closed terminal and a closed pipe must also leave nothing behind.
const stop = new AbortController()
const stopped = once(stop.signal, "abort")
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.abort())
process.stdout.on("error", () => stop.abort())

const sandbox = await Sandbox.create({ script, zone: new Intl.DateTimeFormat().resolvedOptions().timeZone })
try {
  console.log("Making a scratch project, and running one job in it with Pi closed…")
  await playNight(sandbox, [NIGHT_TASK])
  stop.signal.throwIfAborted()
  sandbox.configure({ llmiterate: { include: ["src/**"], debounceMs: 1000 } })
  const hasTerminal = process.stdin.isTTY && process.stdout.isTTY
  await Promise.race([hasTerminal ? inTerminal(sandbox) : printTour(sandbox, PI), stopped])
} catch (error) {
  // Ctrl+C also ends the programs of the set-up, which is no fault.
  if (!stop.signal.aborted) throw error
} finally {
  await sandbox.dispose()
}
console.log("The scratch project is removed. `pi install .` adds pi-rouse to your own Pi.")
