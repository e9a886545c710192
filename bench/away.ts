// Measures what a user does around an absence: the lists in the TUI, the command line, and `--wakeup-run-due`.
import { setTimeout as sleep } from "node:timers/promises"
import { CHECKOUT, type Sandbox } from "../test/support/pi.ts"
import { startTui } from "../test/support/tmux.ts"
import { median, PROBE } from "./probe.ts"
import { adopt, fillHistory, typePlan } from "./stored.ts"
import { inSandbox, inTurn, ROUSE } from "./wakeups.ts"

const PRINTS = 15

/** Three in five are cron, each with a pattern of its own. */
function fillPlan(sandbox: Sandbox, count: number): void {
  const due = `${new Date(Date.now() + 86_400_000).toISOString().slice(0, 19)}Z`
  const lines = Array.from({ length: count }, (_, n) => {
    const cron =
      n % 5 < 3
        ? `      - every: ${n % 60} ${Math.floor(n / 60) % 24},${n % 23} * * *\n      - zone: America/New_York\n`
        : ""
    return `${1000 + n}. [ ] ${due} | Check the build of branch ${n}\n${cron}      - project: ~/app\n`
  })
  typePlan(sandbox, lines.join(""))
}

export const LISTS = { "": "esc close", inbox: "esc close", history: "esc close", preview: "Next 7d" }

/** The longest stall in the TUI while each list opens, and a word is typed into it. History holds a busy month. */
export const listStallsMs = (count: number): Promise<Array<number>> =>
  inSandbox(async (sandbox) => {
    await fillHistory(sandbox)
    fillPlan(sandbox, count)
    await adopt(sandbox)
    const tui = await startTui(sandbox, { extensions: [sandbox.write("probe.js", PROBE), CHECKOUT], width: 200 })
    await tui.waitForText("wakeup [")
    await sleep(2000)
    const stalls: Array<number> = []
    for (const [list, shown] of Object.entries(LISTS)) {
      await tui.submit("/probe-reset")
      await tui.submit(`/wakeup ${list}`)
      await tui.waitForText(shown)
      for (const key of "branch") await Promise.all([tui.press(key), sleep(50)])
      await tui.press("Escape")
      await sleep(300)
      await tui.submit("/probe")
      await sleep(300)
      stalls.push(Number([...(await tui.screen()).matchAll(/"stallMs":([\d.]+)/g)].at(-1)![1]))
    }
    return stalls
  })

export const PRINT_RUNS = {
  "pi -p, without pi-rouse": [],
  "--wakeup-run-due, nothing due": ["-e", CHECKOUT, "--wakeup-run-due"],
  '"/wakeup check --json"': ["-e", CHECKOUT, "/wakeup check --json"],
}

/** From spawn to exit. */
export const printMs = (count: number, hasMonth = false): Promise<Array<number>> =>
  inSandbox(async (sandbox) => {
    if (hasMonth) await fillHistory(sandbox)
    await ROUSE.fill(sandbox, count)
    const times = await inTurn(Object.values(PRINT_RUNS), PRINTS, async (args) => {
      const beganMs = performance.now()
      await sandbox.exec(sandbox.piCommand({ args: ["-p", ...args] }))
      return performance.now() - beganMs
    })
    return times.map(median)
  })

/** From spawn to exit, with one of the entries due in the background, on a model that answers at once. */
export const runDueMs = (count: number, hasMonth = false): Promise<number> =>
  inSandbox(async (sandbox) => {
    if (hasMonth) await fillHistory(sandbox)
    await ROUSE.fill(sandbox, count)
    const print = (arg: string): Promise<string> =>
      sandbox.exec(sandbox.piCommand({ args: ["-p", "-e", CHECKOUT, arg] }))
    const [times] = await inTurn([ROUSE], 5, async () => {
      await print("/wakeup --background now | Look")
      const beganMs = performance.now()
      const card = await print("--wakeup-run-due")
      if (!card.includes(" done · ")) throw new Error(`Nothing ran: ${card}`)
      return performance.now() - beganMs
    })
    return median(times!)
  })
