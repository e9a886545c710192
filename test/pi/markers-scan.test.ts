// Scans of a project that is large enough to be read outside Pi. With real Pi and real git.
import { rmSync } from "node:fs"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { cardNumber, markerProject, obliging, panelOf, watching } from "./markers-rig.ts"

const FOLDERS = 100
const FILES_EACH = 10
const CODE = "f()\n".repeat(30)

const plant = (save: (file: string, text: string) => unknown): void => {
  for (let at = 0; at < FOLDERS * FILES_EACH; at++) save(`src/m${at % FOLDERS}/f${at}.ts`, CODE)
}

test.for(["untracked", "no repository"])(
  "a large project's markers are all found: %s",
  async (kind, { createSandbox }) => {
    const project = await markerProject(await createSandbox({ script: obliging }), {}, { markers: ["LLM", "AI!"] })
    if (kind === "no repository") rmSync(`${project.root}/.git`, { recursive: true })
    plant(project.save)
    // The walk goes level by level, so these come last.
    const deep = "src/m0/deep"
    project.save(`${deep}/“named”.ts`, "// LLM? one\n")
    project.save(`${deep}/long.ts`, `${"f()\n".repeat(20_000)}// LLM? two\n`)
    project.save(`${deep}/aider.ts`, "// three ai?\n")
    project.save(`${deep}/old.ts`, CODE)
    project.save(`${deep}/not-included.md`, "LLM? never\n")
    const pi = await project.start()
    await pi.waitFor(() => pi.statuses.get("llmiterate")?.includes("[3 held]"))

    // A bare marker runs in a file that the scan saw, and is held in a new one.
    project.save(`${deep}/new.ts`, `LLM copied\n${CODE}`)
    await pi.waitFor(() => panelOf(pi).includes(`held ${deep}/new.ts:1`))
    project.save(`${deep}/old.ts`, `LLM typed\n${CODE}`)
    await cardNumber(pi, 1)
    await pi.prompt(`/llmiterate dismiss`)
    await pi.prompt("/llmiterate scan")
    await pi.waitFor(() => pi.notices.includes("Scanned 1006 files: 0 queued."))
    expect(project.jobs()).toEqual(["typed"])
    expect(panelOf(pi)).not.toContain("failed")
  },
)

test("if the process that scans fails, that is shown and Pi reads the files itself", async ({ sandbox }) => {
  const project = await markerProject(sandbox)
  plant(project.save)
  project.save("src/m0/deep/a.ts", "// LLM? one\n")
  const breaker = sandbox.write(
    "break.cjs",
    `if (/sifter/.test(process.argv[1])) { console.error("No room"); process.exit(1) }`,
  )
  const pi = await watching(await sandbox.start({ env: { NODE_OPTIONS: `--require ${breaker}` } }))
  await pi.waitFor(() => pi.statuses.get("llmiterate")?.includes("1 held"))
  expect(panelOf(pi)).toContain("so Pi reads them itself: No room")
})
