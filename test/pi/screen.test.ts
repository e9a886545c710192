// What people see, in a real terminal. In regular mode a line that is too wide would end Pi.
import { expect } from "vitest"
import { posixTest } from "../support/fixture.ts"
import { startTui } from "../support/tmux.ts"
import { isCleared, plan, scheduleCall } from "./support.ts"

const HOSTILE = `会議のメモ👩‍👩‍👧 \u001b[2J\u001b]0;title\u0007${"幅".repeat(70)}\ttab`

for (const [tuiMode, width] of [
  ["regular", 40],
  ["fullscreen", 120],
] as const) {
  posixTest(
    `cards, the agenda, the preview, history and the footer at ${width} columns, ${tuiMode}`,
    async ({ sandbox }) => {
      sandbox.model.script = ({ last, model }) =>
        model === "cheap" ? HOSTILE : last.text === "Remind me" ? scheduleCall(`now | ${HOSTILE}`) : "OK"
      const tui = await startTui(sandbox, { width, height: 50, tuiMode })
      const close = async () => {
        await tui.press("Escape")
        await expect.poll(tui.screen).not.toContain("esc close")
      }

      await tui.submit("Remind me")
      await tui.waitForText(/⏰ Wakeup! #0 *\n 会議のメモ.* ␛\[2J/)
      await tui.submit("/wakeup --background --model scripted/cheap now | Nightly")
      await tui.waitForText(/#1 done · [^]*␛\[2J[^]*\$0\.0010/)
      await expect.poll(() => isCleared(sandbox)).toBe(true)

      await tui.submit(`/wakeup every 3h | ${"幅".repeat(70)}`)
      await tui.waitForText(/wakeup \[02:59:5\d\]/)
      await tui.submit("/wakeup preview 2d")
      await tui.waitForText(/Next 2d · UTC[^]*▮[^]*#2 幅+ ?…/)
      await close()
      await tui.submit("/wakeup history")
      await tui.waitForText(/✓ #1 done[^]*✓ #0 done/)
      await tui.type("night")
      await expect.poll(tui.screen).not.toContain("✓ #0 done")
      await tui.press("Enter")
      await tui.waitForText(/✓ #1 done · Nightly[^]*␛\[2J[^]*→ Discuss it here/)
      await tui.press("Escape")
      await tui.waitForText(/History · UTC *\n > night/)
      await close()

      await tui.submit("/wakeup")
      await tui.waitForText(/→ #2 in 2h 59m +幅[^]*every 3h[^]*Recent runs/)
      await tui.press("Enter")
      await tui.waitForText("→ Run now")
      await tui.press("Down", "Down", "Enter")
      await tui.waitForText("Paused #2")
      expect([plan(sandbox), await tui.isRunning()]).toEqual([expect.stringContaining("paused: by the user"), true])
    },
  )
}

posixTest(
  "Esc and /new spare a wake-up that waits, and a closed terminal pauses one that runs",
  async ({ sandbox }) => {
    sandbox.model.script = () => new Promise(() => {})
    const tui = await startTui(sandbox)
    await tui.submit("Work")
    await expect.poll(() => sandbox.model.requests.length).toBe(1)
    await tui.submit("/wakeup now | Look")
    await tui.waitForText("wakeup [00:00:00]")
    await tui.submit("/new")
    await tui.waitForText("⏰ Wakeup! #0")
    await expect.poll(() => sandbox.model.requests.length).toBe(2)
    await tui.close()
    expect(plan(sandbox)).toContain("- paused: interrupted")
  },
)
