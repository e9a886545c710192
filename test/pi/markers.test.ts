// Markers from save to card, with real Pi, a real worker and real git.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest, test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
import { startTui } from "../support/tmux.ts"
import { cardNumber, markerProject, never, obliging, panelOf, replace, requestOf, watching } from "./markers-rig.ts"
import { lastConversation } from "./support.ts"

test("two lines are one request, which a worker carries out, outside the chat", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obliging })
  const project = await markerProject(sandbox)
  const pi = await project.start()
  project.save("a.ts", "start()\nLLM open the window\nLLM and then make it fast\n")
  const card = await cardNumber(pi, 1)

  expect(project.jobs()).toEqual(["open the window\nand then make it fast"])
  expect(project.read("a.ts")).toBe("start()\ndid(open the window; and then make it fast)\n// checked\n")
  expect(card).toMatchObject({
    tone: "success",
    text: "Done.",
    diff: expect.stringContaining("-2 LLM open the window"),
  })
  expect(card.facts[0]).toContain("$0.0020")
  expect(readFileSync(lastConversation(sandbox), "utf8")).toContain("open the window")
  expect((await pi.state()).messageCount).toBe(0)
  expect((await pi.send({ type: "get_session_stats" })).cost).toBeCloseTo(0.002)
  expect(
    sandbox.model.requests[0]!.tools.map(({ name }) => name)
      .sort()
      .join(),
  ).toBe("delete,edit,find,grep,ls,read,rename,write")
})

test("a question gets an answer from a worker that cannot edit", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: () => "Because." })
  const project = await markerProject(sandbox, {}, { model: "scripted/cheap" })
  const pi = await project.start()
  project.save("a.ts", "LLM? why\n")
  expect(await cardNumber(pi, 1)).toMatchObject({ tone: "success", text: "Because." })
  expect(sandbox.model.requests).toMatchObject([{ model: "cheap" }])
  expect(
    sandbox.model.requests[0]!.tools.map(({ name }) => name)
      .sort()
      .join(),
  ).toBe("find,grep,ls,read")
})

test("only the work for the finished text stays, when a marker is typed in bursts", async ({ createSandbox }) => {
  const sandbox = await createSandbox()
  sandbox.model.script = (request) => {
    if (requestOf(request).text === "add input validation") return obliging(request)
    return request.last.role === "tool" ? never : call("write", { path: "half.ts", content: "half()\n" })
  }
  const project = await markerProject(sandbox)
  const pi = await project.start()
  for (const text of ["LLM", "LLM add"]) project.save("a.ts", text)
  await pi.waitFor(() => sandbox.model.requests.length === 2)
  for (const text of ["LLM add input", "LLM add input validation"]) project.save("a.ts", text)
  await cardNumber(pi, 2)
  expect(project.jobs()).toEqual(["add", "add input validation"])
  expect(project.read("a.ts")).toBe("did(add input validation)\n// checked")
  expect(existsSync(join(project.root, "half.ts"))).toBe(false)
})

test("what checkout, pull and a conflict bring is held and announced; what is typed runs", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox({ script: obliging })
  const project = await markerProject(sandbox)
  const commitOn = async (branch: string, base: string, files: Record<string, string>): Promise<void> => {
    await project.git("checkout", "-b", branch, base)
    for (const [file, text] of Object.entries(files)) project.save(file, text)
    await project.git("add", "--all")
    await project.git("commit", "--message=More")
  }
  await commitOn("first", "main", { "a.ts": "LLM from checkout\n" })
  await commitOn("second", "first", { "new/b.ts": "LLM from pull\r\n" })
  await commitOn("rival", "main", { "a.ts": "LLM from a conflict\n" })
  await project.git("checkout", "main")
  const pi = await project.start()
  const held = (text: string) => pi.waitFor(() => pi.notices.some((one) => one.includes(`"${text}": git brought it`)))

  await project.git("checkout", "first")
  await held("from checkout")
  await project.git("pull", "--ff-only", ".", "second")
  await held("from pull")
  await expect(project.git("merge", "rival")).rejects.toThrow("CONFLICT")
  await held("from a conflict")
  await project.git("merge", "--abort")
  project.save("a.ts", "LLM from checkout\n\nLLM typed\n")
  await cardNumber(pi, 1)
  expect(project.jobs()).toEqual(["typed"])
})

test("a project's own settings count only once it is trusted, but watch starts at once", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obliging })
  const root = sandbox.project("app", { ".pi/settings.json": `{"llmiterate":{"include":["**"],"markers":["X"]}}` })
  const pi = await sandbox.start({ args: ["--no-approve"] })
  await pi.prompt("/llmiterate show")
  expect(panelOf(pi)).toContain("does not trust")
  expect(existsSync(join(sandbox.stateDir, "pi", "llmiterate"))).toBe(false)

  expect(await pi.prompt("/llmiterate watch *.ts")).toEqual([
    expect.stringContaining("llmiterate.markers in .pi/settings.json is not used"),
    expect.stringContaining("trust this folder"),
  ])
  await watching(pi)
  expect(JSON.parse(sandbox.read(join(root, ".pi/settings.json")))).toEqual({
    llmiterate: { include: ["**", "*.ts"], markers: ["X"] },
  })
  sandbox.write(join(root, "a.ts"), "LLM without git\n")
  expect((await cardNumber(pi, 1)).diff).toContain("did(without git)")
  await pi.quit()
  const trusting = await watching(await sandbox.start({ args: ["--approve"] }))
  expect(await trusting.prompt("/llmiterate why AGENTS.md")).toEqual([
    expect.stringContaining("no line or comment starts with X"),
  ])
})

test("a save by rename, and folders made, moved in and made again, are seen; ignored ones are not watched", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox()
  const project = await markerProject(sandbox, { ".gitignore": "out/\nkept/\n", "kept/k.ts": "" })
  await project.git("add", "--force", "kept/k.ts")
  for (let index = 0; index < 5000; index++) mkdirSync(join(project.root, "out", String(index)), { recursive: true })
  const pi = await project.start()
  expect(panelOf(pi)).toContain("watching 2 folders")

  renameSync(project.save("a.tmp", "LLM renamed\n"), join(project.root, "a.ts"))
  await cardNumber(pi, 1)
  project.save("x/y/z.ts", "LLM made\n")
  await cardNumber(pi, 2)
  sandbox.write("elsewhere/deep/m.ts", "LLM moved\n")
  renameSync(join(sandbox.root, "elsewhere"), join(project.root, "moved"))
  await cardNumber(pi, 3)
  rmSync(join(project.root, "x"), { recursive: true })
  project.save("x/y/z.ts", "LLM again\n")
  await cardNumber(pi, 4)
  rmSync(join(project.root, "x"), { recursive: true })
  await pi.waitFor(() => panelOf(pi).includes("watching 4 folders"))
  project.save("kept/untracked.ts", "LLM ignored\n")
  project.save("kept/k.ts", "LLM tracked\n")
  await cardNumber(pi, 5)
  expect(project.jobs()).toEqual(["renamed", "made", "moved", "again", "tracked"])
})

test("a save during a job survives the worker's rewrite, and its marker runs next", async ({ createSandbox }) => {
  const sandbox = await createSandbox()
  const project = await markerProject(sandbox)
  sandbox.model.script = (request) => {
    if (requestOf(request).text === "second") return obliging(request)
    if (request.messages.length > 1)
      return request.last.text.includes("saved it meanwhile") ? replace(request) : "Done."
    project.save("a.ts", "LLM first\nmine()\nLLM second\n")
    return call("write", { path: "a.ts", content: "rewritten()\n" })
  }
  const pi = await project.start()
  project.save("a.ts", "LLM first\n")
  await cardNumber(pi, 2)
  expect(project.read("a.ts")).toBe("did(first)\n// checked\nmine()\ndid(second)\n// checked\n")
})

test("undo restores the exact bytes, and does not start the marker again", async ({ createSandbox }) => {
  const sandbox = await createSandbox()
  const calls = ["a.ts", "lib/new.ts"].map((path) => ({ name: "write", args: { path, content: "é()\nrewritten()\n" } }))
  sandbox.model.script = (request) =>
    request.last.role === "user" && requestOf(request).text === "go" ? { calls } : "Done."
  const project = await markerProject(sandbox)
  const pi = await project.start()
  const typed = "\ufeffé()\r\n\tLLM go\r\nend()"
  project.save("a.ts", typed)
  await cardNumber(pi, 1)
  expect(project.read("a.ts")).toBe("\ufeffé()\r\nrewritten()\r\n")

  expect(await pi.prompt("/llmiterate undo")).toEqual([
    expect.stringContaining("Undid the job at a.ts:2, in a.ts, lib/new.ts. It was:"),
  ])
  expect(readFileSync(join(project.root, "a.ts"))).toEqual(Buffer.from(typed))
  expect(existsSync(join(project.root, "lib/new.ts"))).toBe(false)
  project.save("a.ts", `${typed}\r\nLLM later`)
  await cardNumber(pi, 2)
  expect(project.jobs()).toEqual(["go", "later"])
})

posixTest("a marker from any Pi's own tools is held, and a standby Pi takes over", async ({ createSandbox }) => {
  const sandbox = await createSandbox()
  const tools = {
    write: call("write", { path: "b.ts", content: "LLM by write\n" }),
    edit: call("edit", { path: "b.ts", edits: [{ oldText: "write", newText: "edit" }] }),
  }
  sandbox.model.script = ({ last }) => tools[last.text as keyof typeof tools] ?? "Done."
  const project = await markerProject(sandbox, { "sub/c.ts": "" }, { debounceMs: 1000 })
  const first = await project.start()
  symlinkSync(project.root, join(sandbox.home, "link"))
  const second = await sandbox.start({ cwd: join(sandbox.home, "link", "sub") })
  await second.waitFor(() => second.statuses.get("llmiterate")?.includes(`standby · pid ${first.pid}`))

  await second.prompt("write")
  await first.waitFor(() => first.notices.join().includes(`"by write": an agent wrote it`))
  await sandbox.print("edit", { cwd: join(project.root, "sub") })
  await first.waitFor(() => first.notices.join().includes(`"by edit": an agent wrote it`))
  first.kill()
  await watching(second)
  project.save("a.ts", "LLM typed\n")
  expect((await cardNumber(second, 1)).title).toBe("a.ts:1 · typed")
})

posixTest("the card, the panel and the footer fit 40 columns", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obliging })
  const project = await markerProject(sandbox)
  project.save("old.ts", `LLM 古い \u001b[2J ${"long ".repeat(50)}\n`)
  const tui = await startTui(sandbox, { width: 40, height: 50, tuiMode: "regular" })
  await tui.waitForText("llmiterate [1 held]")
  await tui.submit("/llmiterate")
  await tui.waitForText("held old.ts:1")
  project.save("a.ts", "start()\nLLM add input validation\n")
  expect(await tui.waitForText("done a.ts:2")).toContain("watching 1 folder")
  await tui.waitForText("did(add input validation)")
  expect(await tui.isRunning()).toBe(true)
})

posixTest("when every watch fails late with EMFILE, as on macOS, polling takes over", async ({ sandbox }) => {
  const standIn = `import fs from "node:fs"
    import { syncBuiltinESMExports } from "node:module"
    const { watch } = fs
    fs.watch = (path, ...rest) => {
      const watcher = watch(path, ...rest)
      if (path.includes("/app")) setTimeout(() => watcher.emit("error", { code: "EMFILE" }), 50)
      return watcher
    }
    syncBuiltinESMExports()
    export default () => {}`
  const project = await markerProject(sandbox, { "deep/b.ts": "" })
  const pi = await watching(await sandbox.start({ extensions: [sandbox.write("stand-in.js", standIn)] }))
  await pi.waitFor(() => panelOf(pi).includes("polling 2 folders"))
  project.save("deep/b.ts", "// LLM? seen\n")
  expect((await cardNumber(pi, 1)).title).toBe("deep/b.ts:1 · seen")
  expect(pi.notices[0]).toContain("out of file watches (EMFILE)")
})
