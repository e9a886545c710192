// The machine's time zone in real Pi, however `TZ` spells it.
import { rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest } from "../support/fixture.ts"

const SUMMER = "/wakeup 2099-07-01 09:00 | Look"

posixTest.for([
  [":/usr/share/zoneinfo/Europe/Berlin", "09:00 Europe/Berlin (2099-07-01T07:00:00Z)"],
  [":Europe/Berlin", "09:00 Europe/Berlin"],
  ["UTC0", "09:00 UTC, in"],
  ["UTC-3", "has no IANA name"],
  ["CET-1CEST,M3.5.0,M10.5.0/3", "has no IANA name"],
])("with TZ=%s", async ([zone, expected], { createSandbox }) => {
  const pi = await (await createSandbox({ zone })).start()
  expect((await pi.prompt(SUMMER)).join()).toContain(expected)
  expect((await pi.prompt("/wakeup in 1h | Later")).join()).toContain("Scheduled")
})

posixTest("it follows the system's link when that changes", async ({ sandbox }) => {
  const link = join(sandbox.root, "localtime")
  const setZone = (name: string) => {
    rmSync(link, { force: true })
    symlinkSync(sandbox.write(join("zoneinfo", name), ""), link)
  }
  setZone("Europe/Berlin")
  const pi = await sandbox.start({ env: { TZ: `:${link}` } })
  expect((await pi.prompt(SUMMER)).join()).toContain("Europe/Berlin")
  setZone("America/New_York")
  await expect.poll(async () => (await pi.prompt("/wakeup check")).join()).toContain("America/New_York")
  expect((await pi.prompt(SUMMER)).join()).toContain("2099-07-01T13:00:00Z")
})
