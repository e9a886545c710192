// The watching follows the project's settings file. With real Pi and the system's watches.
import { rmSync } from "node:fs"
import { expect } from "vitest"
import { test } from "../support/fixture.ts"
import { markerProject, panelOf, watching } from "./markers-rig.ts"

test("deleting .pi ends the watching that watch began", async ({ sandbox }) => {
  const project = await markerProject(sandbox, { "lib/b.ts": "" }, { include: [] })
  const pi = await sandbox.start()
  expect((await pi.prompt("/llmiterate watch *.ts lib/**")).join()).toContain("and lib/**, which matches 1 file")
  await watching(pi)
  rmSync(`${project.root}/.pi`, { recursive: true })
  await pi.waitFor(() => panelOf(pi).includes("Nothing is watched"))
})
