// `npm start`, with a terminal and without.
import { mkdirSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { CHECKOUT } from "../support/pi.ts"
import { startTui } from "../support/tmux.ts"
import { waitFor } from "../support/wait.ts"

const DEMO = [process.execPath, join(CHECKOUT, "scripts", "demo.ts")]
/** The set-up starts three Pis in turn, with cold caches. */
const SET_UP_MS = 90_000

test("a user who types what the tour says reaches its end, and nothing is left", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ pi: DEMO })
  const scratch = join(sandbox.root, "tmp")
  mkdirSync(scratch)
  const tui = await startTui(sandbox, {
    width: 80,
    height: 24,
    env: { TMPDIR: scratch },
    ready: "Making a scratch project",
  })
  const follow = async (step: RegExp): Promise<void> => tui.submit(/Type: (.*)/.exec(await tui.waitForText(step))![1]!)

  await tui.waitForText("While you were away", SET_UP_MS)
  await tui.submit("Something else")
  await follow(/I am only a script[^]*Tour 1\/3/)
  await tui.waitForText("press Enter to read the diff")
  await tui.press("Enter")
  await tui.waitForText("+2   if (!name) throw")
  await tui.press("k")
  await tui.waitForText(/press Esc to go on[^]*Kept #0/)
  await tui.press("Escape")
  await follow(/You kept it[^]*Tour 2\/3/)
  await tui.waitForText("The agent has booked a wake-up")
  await follow(/exited with code 1[^]*\+1 import[^]*Tour 3\/3/)
  await tui.waitForText(/\+5 export const goodbye[^]*That was the tour/)
  await tui.press("C-d")
  await waitFor(async () => !(await tui.isRunning()))
  expect(readdirSync(scratch)).toEqual([])
})

test("without a terminal, the tour is printed", async ({ sandbox }) => {
  const { code, stdout, stderr } = await sandbox.run(DEMO)
  expect(stdout).toMatch(/While you were away[^]*Kept #0[^]*exited with code 1[^]*const goodbye[^]*That was the tour/)
  expect([code, stderr]).toEqual([0, ""])
})
