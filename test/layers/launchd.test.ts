// The timer on macOS, with a stand-in for `launchctl` and a real parser of its file.
import { execFileSync } from "node:child_process"
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import { Clock, Duration, Effect } from "effect"
import { Launch } from "../../src/pi/Launch.ts"
import { makeSystemTimer } from "../../src/pi/SystemTimer.ts"
import { Environment } from "../../src/services/Environment.ts"
import { machine, scratch, setVariable, standIn } from "./machine.ts"

const SCRIPT = "/Users/R&D <é>/.pi/agent/wakeup/timer.sh"
const DOMAIN = `gui/${process.getuid?.()}`
const PLIST_AS_JSON = "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))"

/** `bootstrap` is what the stand-in does for that verb. It can read `$tries`. */
const macWith = Effect.fnUntraced(function* (bootstrap: string) {
  const root = yield* scratch
  const [home, log] = [`${root}/R&D <é>`, `${root}/calls`]
  yield* standIn(
    `${home}/bin/launchctl`,
    `(IFS='|'; echo "$*") >> ${log}
    [ "$1" = bootout ] && exit 3
    tries=$(grep -c ^bootstrap ${log})
    ${bootstrap}`,
  )
  yield* setVariable("PATH", `${home}/bin:${process.env.PATH}`)
  const timer = yield* makeSystemTimer("darwin").pipe(
    Effect.provideService(Environment, { home, agentDir: `${home}/.pi/agent` } as Environment["Service"]),
    Effect.provideService(Launch, {} as Launch["Service"]),
  )
  const folder = `${home}/Library/LaunchAgents`
  const lines = () => readFileSync(log, "utf8").trimEnd().split("\n")
  return { timer, folder, calls: () => lines().map((line) => line.split("|")) }
})

/** A pause of a second takes no time. The longer naps of a time limit stay real, so that no limit ends a real process. */
const withoutPauses = <A, E>(work: Effect.Effect<A, E>) =>
  Clock.clockWith((clock) => {
    const sleep: Clock.Clock["sleep"] = (time) => (Duration.toMillis(time) <= 1000 ? Effect.void : clock.sleep(time))
    return Effect.provideService(work, Clock.Clock, Object.assign(Object.create(clock), { sleep }))
  })

describe.skipIf(process.platform === "win32")("the launchd agent", () => {
  it.live("is loaded from a file that names the script, and is removed again", () =>
    Effect.gen(function* () {
      const { timer, folder, calls } = yield* macWith(`[ -f "$3" ]`)
      yield* timer.install(SCRIPT)
      const [name = ""] = readdirSync(folder)
      const [plist, label] = [`${folder}/${name}`, name.replace(/\.plist$/, "")]
      expect(JSON.parse(execFileSync("python3", ["-c", PLIST_AS_JSON, plist], { encoding: "utf8" }))).toEqual({
        Label: label,
        ProgramArguments: ["/bin/sh", SCRIPT],
        StartInterval: 60,
      })
      expect(statSync(plist).mode & 0o022).toBe(0)

      yield* timer.remove(SCRIPT)
      const bootout = ["bootout", `${DOMAIN}/${label}`]
      expect(calls()).toEqual([bootout, ["bootstrap", DOMAIN, plist], bootout])
      expect(existsSync(plist)).toBe(false)
    }).pipe(Effect.provide(machine)),
  )

  it.live("is loaded once the earlier one has left", () =>
    Effect.gen(function* () {
      const { timer, folder, calls } = yield* macWith(`[ "$tries" = 3 ] || exit 5`)
      yield* withoutPauses(timer.install(SCRIPT))
      expect(calls().map(([verb]) => verb)).toEqual(["bootout", "bootstrap", "bootstrap", "bootstrap"])
      expect(readdirSync(folder)).toHaveLength(1)
    }).pipe(Effect.provide(machine)),
  )

  it.live.each([
    [5, 26, "launchctl failed: Bootstrap failed: 5"],
    [125, 1, "only while you are logged in at the Mac's screen"],
  ] as const)("that launchd refuses with %i leaves no file, and the user is told why", ([code, tries, cause]) =>
    Effect.gen(function* () {
      const { timer, folder, calls } = yield* macWith(`echo "Bootstrap failed: ${code}" >&2; exit ${code}`)
      const { message } = yield* Effect.flip(withoutPauses(timer.install(SCRIPT)))
      expect(message).toContain(cause)
      expect(calls().filter(([verb]) => verb === "bootstrap")).toHaveLength(tries)
      expect(readdirSync(folder)).toEqual([])
    }).pipe(Effect.provide(machine)),
  )
})
