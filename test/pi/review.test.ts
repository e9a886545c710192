// The evening and the morning, in the real TUI.
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { startTui } from "../support/tmux.ts"
import { waitFor } from "../support/wait.ts"
import { Repo, say, working } from "./repo-rig.ts"
import { never, records } from "./support.ts"

const LONG = Array.from({ length: 120 }, (_, n) => `old ${n}\n`).join("")

test("five tasks are queued, and decided with one key each, at 40 columns", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "long.txt": LONG, "mine.txt": "mine\n" })
  await repo.sh("git checkout -qb feature; echo wip >> mine.txt")
  const tasks = {
    Rename: ["sed -i s/old/new/ long.txt; git commit -qam all", say("## Summary\n\nRenamed 所有 of them.")],
    Second: ["echo 2 > two.txt"],
    Third: ["echo 3 > three.txt"],
    Fourth: ["echo 4 > four.txt"],
    Fifth: ["echo 5 > five.txt", say("Is five enough?\nNEEDS_YOU")],
  }
  sandbox.model.script = never
  const evening = await startTui(sandbox, { width: 40, ready: /wakeup/ })
  for (const [index, task] of Object.keys(tasks).entries()) {
    await evening.submit(`/wakeup --background now | ${task}`)
    await evening.waitForText(`Scheduled #${index}`)
  }
  await repo.sh("echo more >> mine.txt; git checkout -qb hotfix")
  const before = repo.fingerprint()
  await evening.close()
  sandbox.model.script = working({ ...tasks, "Make it six": ["echo 6 > five.txt"] })
  await repo.runDue()
  expect(repo.fingerprint()).toEqual(before)

  await repo.sh("git checkout -q feature")
  const tui = await startTui(sandbox, { width: 40, height: 24, ready: /While you were away/ })
  await tui.submit("/wakeup inbox")
  await tui.waitForText("k keep · b branch · d discard · r reply")
  await tui.press("r")
  await tui.waitForText("Reply to #4")
  await tui.submit("Make it six")
  await tui.waitForText("#4 goes on with your reply")
  // Keys that come faster than the list is drawn again must not reach the editor.
  await tui.press("d", "k", "k", "Enter")
  expect(await tui.waitForText("tab files")).toContain("Renamed 所有 of them.")
  await tui.press("Tab")
  await tui.waitForText(/Rename\n long.txt \+120 -120/)
  await waitFor(async () => (await tui.press("Right"), (await tui.screen()).includes("+120 new 119")))
  expect(await tui.screen({ colours: true })).toMatch(/\[38;[\d;]+m\+120 new 119/)
  await tui.press("k")
  await tui.waitForText("Kept #0")
  await tui.press("Escape")
  await waitFor(() => records(sandbox, "finished").length === 6)
  await repo.wakeup("keep 4")
  expect(await repo.sh("git status -s; cat five.txt mine.txt")).toBe(
    " M long.txt\n M mine.txt\n?? five.txt\n?? three.txt\n?? two.txt\n6\nmine\nwip\nmore\n",
  )
})

test("u takes back the keep before it, an answered question stays answered, and a removed line is shown as it was", async ({
  sandbox,
}) => {
  const repo = await Repo.create(sandbox, { "a.ts": "sum(items) // in cents\n" })
  sandbox.model.script = working({
    Here: ["echo here > here.txt"],
    Divide: ["echo 'sum(items) / 100' > a.ts"],
    Ask: [say("Which one?\nNEEDS_YOU")],
    Both: [say("Took both.")],
  })
  for (const task of ["--background now | Divide", "--here now | Here", "--background now | Ask"])
    await repo.wakeup(task)
  await repo.runDue()
  const tui = await startTui(sandbox, { width: 80, height: 40, ready: /While you were away/ })
  await tui.submit("/wakeup inbox")
  await tui.waitForText("r reply")
  await tui.press("r")
  await tui.waitForText("Reply to #2")
  await tui.submit("Both")
  const list = await tui.waitForText(/Inbox[^]*#2 done/)
  expect(list.slice(list.indexOf("Inbox"))).not.toContain("needs you")
  await tui.press("Enter")
  await tui.waitForText("-1 sum(items) // in cents")
  await tui.press("k")
  await tui.waitForText("Kept #0")
  await tui.press("u")
  await tui.waitForText("Undid #0")
  expect(await repo.sh("git status -s")).toBe("?? here.txt\n")
})
