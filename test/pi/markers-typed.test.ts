// What people really type, and what they do about the result: with real Pi, real git, and real editors.
import { appendFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect } from "vitest"
import { LANGUAGES } from "../markers/languages.ts"
import { client, fill, filled, GUIDE, NOTES } from "../markers/prose.ts"
import { posixTest as test } from "../support/fixture.ts"
import type { Script } from "../support/model.ts"
import { CHECKOUT } from "../support/pi.ts"
import { startTui } from "../support/tmux.ts"
import { cardNumber, cardsOf, markerProject, never, obliging, panelOf, requestOf } from "./markers-rig.ts"
import { lastConversation } from "./support.ts"

const PRETTIER = [process.execPath, join(CHECKOUT, "node_modules/prettier/bin/prettier.cjs"), "--write"]

const editing = (...edits: Array<[path: string, oldText: string, newText: string]>) => ({
  calls: edits.map(([path, oldText, newText]) => ({ name: "edit", args: { path, edits: [{ oldText, newText }] } })),
})

test("requests and questions are found in the comments of each language, with no setting but include", async ({
  sandbox,
}) => {
  const project = await markerProject(
    sandbox,
    Object.fromEntries(LANGUAGES.map(({ file, code }) => [file, `${code}\n`])),
  )
  sandbox.configure({ llmiterate: { include: ["**"] } })
  const pi = await project.start()
  // So many at once are held, which shows that each was found without the cost of a worker for each.
  for (const { file, code, comment, decoy } of LANGUAGES) {
    const lines = ["!", "?"].flatMap((sign) => [comment(`LLM${sign} first`), `${code} ${comment(`LLM${sign} second`)}`])
    project.save(file, `${[...lines, decoy].join("\n\n")}\n`)
  }
  // A decoy in a string of several lines is held too, as unclear.
  const count = 4 * LANGUAGES.length + LANGUAGES.filter(({ decoy }) => decoy.includes("\n")).length
  await pi.waitFor(() => pi.statuses.get("llmiterate")?.includes(`[${count} held]`))
  for (const { file } of LANGUAGES) {
    const [reply = ""] = await pi.prompt(`/llmiterate why ${file}`)
    expect(reply.match(/\d "\w+"(?= held: more than 10)/g), file).toEqual([
      '1 "first"',
      '3 "second"',
      '5 "first"',
      '7 "second"',
    ])
  }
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

test("five jobs are undone in any order, after a restart too, and an overlap undoes nothing", async ({ sandbox }) => {
  const script: Script = (request) =>
    request.last.role === "user" && requestOf(request).text === "three"
      ? editing(["b.ts", "b()", "three()"], ["a.ts", "LLM three", "did(three)"])
      : obliging(request)
  sandbox.model.script = script
  const project = await markerProject(sandbox, { "b.ts": "b()\n" })
  const first = await project.start()
  const typed = ["one", "two", "three", "four", "five"].map((name) => `LLM ${name}\nf()\n`).join("")
  project.save("a.ts", typed)
  await cardNumber(first, 5)
  const [one, two, three, four, five] = (await cardsOf(first)).map(({ facts }) => facts.at(-1)!)
  const mine = `${"line()\n".repeat(200)}mine()\n`
  project.save("a.ts", project.read("a.ts") + mine)
  await first.prompt(two!)
  expect(project.read("a.ts")).toMatch(/^did\(one\)[^]*LLM two[^]*did\(three\)/)
  await first.quit()

  const pi = await project.start()
  const whole = project.read("a.ts")
  project.save("a.ts", whole.replace("did(three)", "did(3)"))
  expect(await pi.prompt(three!)).toEqual([
    "Nothing was undone: later changes overlap the job at a.ts:7, in a.ts:6. /llmiterate undo --force goes on all the same.",
  ])
  expect(project.read("b.ts")).toBe("three()\n")
  project.save("a.ts", whole)
  for (const command of [four, one, five, three]) await pi.prompt(command!)
  expect([project.read("a.ts"), project.read("b.ts"), project.jobs().length]).toEqual([typed + mine, "b()\n", 5])
})

test("what a job deletes in a pause of typing is put back, in an editor that saves and reloads", async ({
  sandbox,
}) => {
  sandbox.model.script = (request) => {
    if (requestOf(request).text !== "remove the") return obliging(request)
    return request.last.role === "tool" ? never : editing(["a.ts", "block()\n", ""])
  }
  const project = await markerProject(sandbox, { "a.ts": "block()\nlog()\n" })
  const pi = await project.start()
  project.save("a.ts", "LLM remove the\nblock()\nlog()\n")
  await pi.waitFor(() => sandbox.model.requests.length === 2)
  project.save("a.ts", project.read("a.ts").replace("remove the", "remove the logging"))
  await cardNumber(pi, 2)
  expect(project.read("a.ts")).toBe("did(remove the logging)\n// checked\nblock()\nlog()\n")
})
