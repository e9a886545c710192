// One of each kind of work, for a Pi that is not the usual one.
import { expect } from "vitest"
import type { Sandbox } from "../support/pi.ts"
import { markerProject, obliging } from "./markers-rig.ts"
import { endings, isCleared, obeying, received, useTool } from "./support.ts"

export const runsEverything = async (sandbox: Sandbox) => {
  sandbox.model.script = (request) =>
    request.messages[0]!.text.includes("marker at a.ts") ? obliging(request) : obeying()(request)
  const project = await markerProject(sandbox)
  const pi = await project.start()
  await useTool(pi, "wakeup", { action: "schedule", input: "now | When ready", if: "test -f a.ts" })
  await pi.prompt("/wakeup in 1s | In the chat")
  await pi.prompt("/wakeup --background now | In the background")
  project.save("a.ts", "start()\nLLM greet\n")
  await pi.waitFor(() => isCleared(sandbox) && endings(sandbox).length === 4)
  expect(new Set(endings(sandbox))).toEqual(new Set(["done"]))
  expect(received(pi).map((text) => text.split("\n")[1])).toEqual(expect.arrayContaining(["When ready", "In the chat"]))
  expect(project.read("a.ts")).toContain("did(greet)")
  expect([pi.stderr, pi.eventsOf("extension_error"), await pi.quit()]).toEqual(["", [], 0])
}
