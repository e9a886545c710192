// What a user sees of long Markdown answers, tables and CJK, in the real TUI.
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { startTui } from "../support/tmux.ts"
import { waitFor } from "../support/wait.ts"
import { Repo, say, working } from "./repo-rig.ts"

const TABLE =
  "| Package | From | To | Notes |\n|---|---|---|---|\n| `vite` | 6.1 | 7.0 | 需要 Node 22 |\n| `zod` | 3.2 | 4.1 | New error API |"
const DETAILS = Array.from({ length: 12 }, (_, n) => `- **Step ${n}**: ran \`npm test\` and read its output`).join("\n")
const NIGHT = {
  "Update the dependencies, and run the tests": [
    "echo 'vite 7' > deps.txt; echo 'zod 4' >> deps.txt",
    say(
      `# Report\n\n## Summary\n\nI updated **vite** and [zod](https://zod.dev), and all 212 tests pass.\n\n${TABLE}\n\n${DETAILS}`,
    ),
  ],
  "Move the sessions to Redis": [
    "echo redis > store.txt",
    say(
      `## Progress\n\nThe store is written.\n\n${DETAILS}\n\n## Question\n\nShall old sessions be **migrated**, or may users sign in again?\n\nNEEDS_YOU`,
    ),
  ],
  总结昨晚的持续集成失败: [
    say(`## 总结\n\n昨晚有三次构建失败，原因都是数据库连接超时。建议增加重试次数。\n\n${TABLE}`),
  ],
}

test("the morning says what was asked, what came of it and what is wanted, at 40 columns", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "deps.txt": "vite 6\n" })
  sandbox.model.script = working(NIGHT)
  for (const task of Object.keys(NIGHT)) await repo.wakeup(`--background now | ${task}`)
  await repo.runDue()
  const tui = await startTui(sandbox, { width: 40, height: 44, ready: /While you were away/ })
  const card = (await tui.screen()).replace(/\s+/g, " ")
  expect(card).toMatch(
    /#1 needs you, to review · Move the sessions to Redis · .* \$[\d.]+ Shall old sessions be migrated, or may users sign in again\?/,
  )
  expect(card).toMatch(
    /#0 .*Update the dependencies, and run the tests .*I updated vite and zod, and all 212 tests pass\..*deps\.txt \+2 -1/,
  )
  expect(card).toContain("昨晚有三次构建失败")
  expect(card).not.toMatch(/NEEDS_YOU|\*\*|## /)
})

test("an open list shows what a job is doing and then its end, and a watch's card its news", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "deps.txt": "vite 6\n", "feed.txt": "old\n" })
  const [task] = Object.keys(NIGHT)
  const waiting = `until [ -e ${sandbox.root}/go ]; do sleep 0.1; done`
  sandbox.model.script = working({
    ...NIGHT,
    [task]: [waiting, ...NIGHT[task]],
    Answer: [say("Answered her.\n\nNEEDS_YOU")],
  })
  const tui = await startTui(sandbox, { width: 40, height: 44, ready: /wakeup/ })
  await tui.submit(`/wakeup --background now | ${task}`)
  await tui.waitForText("Scheduled #0")
  await tui.submit("/wakeup ")
  await tui.waitForText("until [")
  sandbox.write(`${sandbox.root}/go`, "")
  await tui.waitForText("Wake-ups: 0 open")
  await tui.press("Escape")
  await waitFor(async () => !(await tui.screen()).includes("esc "))
  await tui.submit(`/wakeup --watch "cat feed.txt" every 1s | Answer`)
  await tui.waitForText("Scheduled #1")
  repo.write("feed.txt", "old\nAnn: 请改名\n")
  expect(await tui.waitForText("This needs you.")).toMatch(/Wakeup! #1\s+Answer\s+Ann: 请改名/)
})
