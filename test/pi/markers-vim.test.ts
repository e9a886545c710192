// Real vim beside real Pi, in a repository with unfinished work: no typed line is lost, and no finished job's work.
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import type { Reply } from "../support/model.ts"
import type { Sandbox } from "../support/pi.ts"
import { startTui } from "../support/tmux.ts"
import { waitFor } from "../support/wait.ts"
import { markerProject, never, requestOf } from "./markers-rig.ts"

const AUTOREAD = ["set autoread", "call timer_start(200, {-> &modified ? 0 : execute('checktime')}, {'repeat': -1})"]
const AUTOSAVE = "autocmd TextChanged,TextChangedI * silent update"

const edit = (path: string, oldText: string, newText: string, done?: string) => ({
  name: "edit",
  args: { path, edits: [{ oldText, newText }], done },
})

/** Pi and vim, each in its own terminal. `wip()` is in no commit. */
const desk = async (sandbox: Sandbox, vimrc: ReadonlyArray<string>, settings: object = {}) => {
  const files = { "a.ts": "top()\nmid()\nend()\n", "b.ts": "mid()\n", "c.ts": "mid()\n" }
  const project = await markerProject(sandbox, files, settings)
  project.save("a.ts", `${files["a.ts"]}wip()\n`)
  const pi = await startTui(sandbox, { cwd: project.root, width: 120, height: 70 })
  await pi.waitForText("[watching]")
  const rc = sandbox.write("vimrc", ["set nocompatible noswapfile", ...vimrc].join("\n"))
  // `startTui` starts whatever `piCommand` gives, and the shell drops the flags that are meant for Pi.
  const editor = Object.assign(Object.create(sandbox), {
    piCommand: () => ["sh", "-c", `exec vim -u ${rc} -i NONE a.ts`],
    exec: sandbox.exec.bind(sandbox),
    defer: sandbox.defer.bind(sandbox),
  })
  const vim = await startTui(editor, { cwd: project.root, ready: "wip()" })
  const context = async () => `${await pi.screen()}${await vim.screen()}${project.read("a.ts")}`
  const until = (condition: () => unknown) => waitFor(condition, { context })
  return {
    ...project,
    pi,
    vim,
    until,
    holds: (file: string, text: string) => until(() => project.read(file) === text),
    /** Saves a buffer that is older than its file. */
    overwrite: async () => {
      await vim.press("Escape", ":w", "Enter")
      await vim.waitForText("Do you really want to write to it")
      await vim.press("y", "Enter")
    },
    /** Has the model give these replies in turn. */
    replies: (...replies: Array<Reply | Promise<Reply>>) => {
      sandbox.model.script = () => replies.shift() ?? "Done."
    },
  }
}

test("with no autoread, a save over a rename in three files is told of, and redo and undo keep what was typed", async ({
  sandbox,
}) => {
  const { pi, vim, read, holds, overwrite, replies, jobs } = await desk(sandbox, [])
  const marked = "mid() // LLM! call it centre"
  replies({
    calls: [
      edit("b.ts", "mid", "centre"),
      edit("c.ts", "mid", "centre"),
      { name: "rename", args: { path: "c.ts", to: "centre.ts" } },
      edit("a.ts", marked, "centre()", "Renamed it."),
    ],
  })
  await vim.press("jA // LLM! call it centre", "Escape", ":w", "Enter", "Gomine()")
  await pi.waitForText("Renamed it.")
  await overwrite()
  await pi.waitForText("a.ts was saved over")
  const texts = () => ["b.ts", "c.ts", "centre.ts"].map(read)
  await pi.submit("/llmiterate redo")
  await holds("a.ts", "top()\ncentre()\nend()\nwip()\nmine()\n")
  await pi.submit("/llmiterate undo")
  await pi.waitForText("Undid the job")
  expect([read("a.ts"), ...texts()]).toEqual([`top()\n${marked}\nend()\nwip()\nmine()\n`, "mid()\n", "mid()\n", ""])
  await pi.submit("/llmiterate redo")
  await pi.waitForText("Put back the job at a.ts:2, in a.ts, b.ts, c.ts, centre.ts")
  expect([...texts(), jobs().length]).toEqual(["centre()\n", "", "centre()\n", 1])
})

test("with autosave and autoread, a finished sentence that goes on is one job, and a reply to a question edits", async ({
  sandbox,
}) => {
  const { pi, vim, until, holds, jobs, replies } = await desk(sandbox, [...AUTOREAD, AUTOSAVE], {
    debounceMs: 3000,
  })
  sandbox.model.script = async (request) => {
    const { text } = requestOf(request)
    if (text !== "Use console.log") return never
    return { calls: [edit("a.ts", `// LLM! ${text}`, `did("${text}")`, "Logged it.")] }
  }
  await vim.press("o// LLM! Use console.")
  await until(() => jobs().length === 1)
  for (const key of "log") await vim.press(key)
  await vim.press("Escape", "Gomine()")
  // A write between two of these keys would make vim ask, and take the next keys for its answer.
  while (jobs().length < 2) await vim.press("x", "BSpace")
  for (let keys = 0; keys < 50; keys++) await vim.press("x", "BSpace")
  await vim.press("Escape")
  await vim.waitForText(`did("Use console.log")`)
  expect(jobs()).toEqual(["Use console.", "Use console.log"])

  replies({ text: "It is unused." }, { calls: [edit("a.ts", " // LLM? Why?", "\nused()", "Used it.")] })
  await vim.press("A // LLM? Why?", "Escape")
  await pi.waitForText("It is unused.")
  await pi.submit("/llmiterate reply then use it")
  await vim.waitForText("used()")
  await vim.press("Gomore()", "Escape")
  await holds("a.ts", `top()\ndid("Use console.log")\nmid()\nend()\nwip()\nmine()\nused()\nmore()\n`)
  expect(await pi.waitForText("Used it.")).not.toMatch(/saved over|held/)
})

test("a buffer that has loaded a job's first edit and not its second is saved, and redo mends it", async ({
  sandbox,
}) => {
  const { pi, vim, holds, overwrite, replies } = await desk(sandbox, ["set autoread"])
  const second = Promise.withResolvers<Reply>()
  replies({ calls: [edit("a.ts", "// LLM! go", "first()")] }, second.promise)
  await vim.press("o// LLM! go", "Escape", ":w", "Enter")
  await holds("a.ts", "top()\nfirst()\nmid()\nend()\nwip()\n")
  await vim.press(":checktime", "Enter", "Gomine()")
  await vim.waitForText(/first\(\)[^]*mine\(\)/)
  second.resolve({ calls: [edit("a.ts", "mid()", "mid()\nsecond()", "Did both.")] })
  await pi.waitForText("Did both.")
  await overwrite()
  await pi.waitForText("a.ts was saved over")
  await pi.submit("/llmiterate redo")
  await holds("a.ts", "top()\nfirst()\nmid()\nsecond()\nend()\nwip()\nmine()\n")
})

test("git stash and another branch in mid-job leave that branch clean, and the stash whole", async ({ sandbox }) => {
  const { pi, vim, git, read, holds, replies } = await desk(sandbox, AUTOREAD)
  const second = Promise.withResolvers<Reply>()
  replies({ calls: [edit("b.ts", "mid", "centre")] }, second.promise)
  await vim.press("o// LLM! go", "Escape", ":w", "Enter")
  await holds("b.ts", "centre()\n")
  await git("stash")
  await git("switch", "--create", "hotfix")
  second.resolve({ calls: [edit("c.ts", "mid", "centre", "Did both.")] })
  await pi.waitForText("cancelled")
  expect(await git("status", "--short")).toBe("")
  await git("switch", "main")
  await git("stash", "pop")
  await vim.waitForText("wip()")
  expect(["a.ts", "b.ts", "c.ts"].map(read)).toEqual([
    "top()\n// LLM! go\nmid()\nend()\nwip()\n",
    "centre()\n",
    "mid()\n",
  ])
})
