// What people really type, and what they do about the result: with real Pi, real git, and real editors.
import { appendFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect } from "vitest"
import { client, fill, filled, GUIDE, NOTES } from "../markers/prose.ts"
import { posixTest as test } from "../support/fixture.ts"
import { CHECKOUT } from "../support/pi.ts"
import { startTui } from "../support/tmux.ts"
import { cardNumber, cardsOf, markerProject, panelOf } from "./markers-rig.ts"
import { lastConversation } from "./support.ts"

const PRETTIER = [process.execPath, join(CHECKOUT, "node_modules/prettier/bin/prettier.cjs"), "--write"]

const editing = (...edits: Array<[path: string, oldText: string, newText: string]>) => ({
  calls: edits.map(([path, oldText, newText]) => ({ name: "edit", args: { path, edits: [{ oldText, newText }] } })),
})

test("notes in three files and one ! are one job, verified and replied to in one conversation", async ({ sandbox }) => {
  const files = { "a.ts": "a()\n", "b.py": "b()\n", "c.sql": "select c\n", "d.ts": "// Adds up.\nsum()\n" }
  const verify = "! grep broken d.ts"
  const project = await markerProject(sandbox, files, { include: ["**"], verify })
  const typed = {
    "a.ts": "a() // LLM rename this\n",
    "b.py": "# LLM and this\nb()\n",
    "c.sql": "select c -- LLM this too\n",
    "d.ts": "// LLM! rename them\n// to x\n// Adds up.\nsum()\n",
  }
  sandbox.model.script = ({ last }) => {
    if (last.role === "tool") return "Done."
    if (last.text.includes("check failed")) return editing(["d.ts", "broken", "mended"])
    if (last.text.includes("The user replies")) return editing(["a.ts", "x()", "y()"])
    return editing(
      ...Object.entries(typed).map(([file, text]): [string, string, string] => [
        file,
        text,
        file === "d.ts" ? "broken()\n" : "x()\n",
      ]),
    )
  }
  const pi = await project.start()
  const texts = () => Object.keys(files).map(project.read)
  for (const [file, text] of Object.entries(typed)) project.save(file, text)
  const card = await cardNumber(pi, 1)
  expect(project.jobs()).toEqual(["rename them\nto x"])
  expect(sandbox.model.requests[0]!.last.text).toMatch(/a\.ts:1:\n```\nrename this[^]*and this[^]*this too/)
  expect(card.facts).toEqual(
    expect.arrayContaining([`verify passed: ${verify}`, "2 runs", expect.stringContaining("$0.0040")]),
  )
  expect(texts()).toEqual(["x()\n", "x()\n", "x()\n", "mended()\n"])

  await pi.prompt("/llmiterate reply no, call it y")
  expect((await cardNumber(pi, 2)).diff).toContain("+1 y()")
  const asked = sandbox.model.requests.at(-1)!.messages.filter(({ role }) => role === "user")
  expect(asked.map(({ text }) => /rename them|broken\(\)|call it y/.exec(text)?.[0])).toEqual([
    "rename them",
    "broken()",
    "call it y",
  ])
  expect(await pi.prompt("/llmiterate undo")).toEqual(["Undid the job at d.ts:1, in a.ts. It was: no, call it y"])
  await pi.prompt("/llmiterate undo")
  expect([texts(), (await cardsOf(pi)).length]).toEqual([Object.values(typed), 2])

  rmSync(lastConversation(sandbox))
  await pi.prompt("/llmiterate reply once more")
  expect(await cardNumber(pi, 3)).toMatchObject({ tone: "error", text: expect.stringContaining("is gone") })
})

test("vim, nano, Prettier and autosave each give one job, on the finished text, in the real file", async ({
  sandbox,
}) => {
  const page = "export const Page = () => (\n  <main>\n    <h1>Shop</h1>\n  </main>\n);\n"
  const files = { "vim.ts": "f()\n", "nano.py": "f()\n", "page.tsx": page, "keys.ts": "f()\n" }
  const project = await markerProject(sandbox, files, { include: ["**"], debounceMs: 1000 })
  const pi = await project.start()
  const cwd = project.root

  // Neither an auto-save file of Emacs nor a log that keeps growing may get in the way.
  project.save("#vim.ts#", "f() // LLM! from vim\n")
  const log = project.save("dev.log", "LLM client ready\n")
  const logging = setInterval(() => appendFileSync(log, "tick\n"), 10)
  sandbox.defer(async () => clearInterval(logging))

  const commands = ["set backup backupskip= swapfile", "normal A // LLM! from", "write", "normal A vim", "wq"]
  await sandbox.exec(["vim", "-Nu", "NONE", "-i", "NONE", "-es", ...commands.flatMap((one) => ["-c", one]), "vim.ts"], {
    cwd,
  })
  expect(project.read("vim.ts~")).toContain("LLM! from")

  // `startTui` starts whatever `piCommand` gives, and the shell drops the flags that are meant for Pi.
  const editor = Object.assign(Object.create(sandbox), {
    piCommand: () => ["sh", "-c", "exec nano --backup --locking nano.py"],
    exec: sandbox.exec.bind(sandbox),
    defer: sandbox.defer.bind(sandbox),
  })
  const nano = await startTui(editor, { cwd, ready: "nano.py" })
  await nano.press("End", " # LLM? from", "C-s", " nano", "C-s", "C-x")

  const long = "show a table of all the items in the basket, with the price of each one and the total at the foot"
  project.save("page.tsx", page.replace("</h1>\n", `</h1>\n    LLM ${long}\n`))
  await sandbox.exec([...PRETTIER, "page.tsx"], { cwd })
  expect(project.read("page.tsx")).not.toContain(long)

  const request = "// LLM! from every\n// single key\n"
  for (let length = 1; length <= request.length; length++) {
    project.save("keys.ts", `${request.slice(0, length)}\nf()\n`)
    await sleep(10)
  }
  await pi.waitFor(async () => (await cardsOf(pi)).some(({ title }) => title.startsWith("keys.ts")))
  const done = (await cardsOf(pi)).filter(({ title }) => !title.includes("cancelled"))
  expect(done.map(({ title }) => title.split(" ")[0])).toEqual(["vim.ts:1", "nano.py:1", "page.tsx:4", "keys.ts:1"])
  expect(project.jobs().map((text) => text.replaceAll("\n", " "))).toEqual([
    "from vim",
    "from nano",
    long,
    "from every single key",
  ])
})

test("prose and code about language models are edited, wrapped, generated and unpacked, and start no job", async ({
  sandbox,
}) => {
  const files = { "guide.md": GUIDE, "notes.txt": filled(NOTES, 72), "client.py": client(fill(80)), "done.md": "" }
  const project = await markerProject(sandbox, files, { include: ["**"] })
  const cwd = project.root
  const pi = await project.start()
  expect([pi.statuses.get("llmiterate"), pi.notices]).toEqual([expect.stringContaining("[watching]"), []])
  let round = 0
  /** Files are judged in the order of their saves, so once this note is listed, all before it have been. */
  const judged = (): Promise<unknown> => {
    project.save("done.md", `<!-- LLM ${"x".repeat(++round)} -->\n`)
    return pi.waitFor(() => panelOf(pi).includes(`noted done.md:1 ${"x".repeat(round)} `))
  }

  await sandbox.exec(
    ["sed", "-i.bak", "s/model aliases/provider aliases/; s/are cheap/are fast/", "guide.md", "notes.txt"],
    { cwd },
  )
  await judged()
  for (const width of [43, 58, 80]) {
    await sandbox.exec([...PRETTIER, "--prose-wrap=always", `--print-width=${width}`, "guide.md"], { cwd })
    const commands = [`set textwidth=${width}`, "normal gggqG", "wq"].flatMap((one) => ["-c", one])
    await sandbox.exec(["vim", "-Nu", "NONE", "-i", "NONE", "-es", ...commands, "notes.txt"], { cwd })
    project.save("client.py", client(fill(width)))
    await judged()
  }
  await sandbox.exec(["sh", "-c", "mkdir site && cat guide.md notes.txt > site/all.md"], { cwd })
  for (const [file, text] of Object.entries({ "guide.md": filled(GUIDE, 61), "client.py": client(fill(47)) }))
    sandbox.write(`pack/lib/${file}`, text)
  await sandbox.exec(["sh", "-c", `tar -C ${sandbox.root}/pack -cf - lib | tar -xf -`], { cwd })
  await pi.waitFor(() => panelOf(pi).includes("watching 3 folders"))
  await judged()
  for (const file of ["guide.md", "notes.txt", "site/all.md", "lib/guide.md", "lib/client.py"])
    expect((await pi.prompt(`/llmiterate why ${file}`)).join()).toContain("held: ")
  expect([project.jobs(), panelOf(pi)]).toEqual([[], expect.not.stringMatching(/^(running|queued)/m)])
})
