// The system's own programs for staying awake, and for telling mains from battery.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as ChildProcess from "effect/process/ChildProcess"
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Stream from "effect/Stream"
import type { Variables } from "../domain/setup/Variables.ts"
import { brief } from "../domain/Text.ts"
import { Environment } from "../services/Environment.ts"
import { Power, PowerError } from "../services/Power.ts"
import { orMissing } from "./Files.ts"

const SUPPLIES = "/sys/class/power_supply"
const REASON = "A job of pi-rouse is at work"

/** The program that keeps the machine awake for as long as a command runs. Windows has none, and a server needs none. */
export const inhibitorFor = (
  platform: NodeJS.Platform,
  variables: Variables,
): readonly [program: string, ...args: Array<string>] | undefined => {
  if (platform === "darwin") return ["/usr/bin/caffeinate", "-i"]
  const desktop = variables["XDG_CURRENT_DESKTOP"]
  if (platform !== "linux" || !desktop) return undefined
  // GNOME decides about idle sleep by itself, and does not ask systemd.
  if (desktop.includes("GNOME"))
    return ["gnome-session-inhibit", "--app-id", "pi-rouse", "--reason", REASON, "--inhibit", "suspend"]
  return ["systemd-inhibit", "--what=idle", "--who=pi-rouse", `--why=${REASON}`]
}

/** Reads what `pmset -g ps` prints. The other sources are a battery and a UPS. */
export const saysMains = (report: string): boolean => report.includes("'AC Power'")

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const spawner = yield* ChildProcessSpawner
  const { home } = yield* Environment

  /** The battery of a mouse has the scope `Device`. */
  const isDraining = (name: string) =>
    Effect.map(
      orMissing(fs.readFileString(`${SUPPLIES}/${name}/uevent`)),
      (facts = "") => facts.includes("STATUS=Discharging") && !facts.includes("SCOPE=Device"),
    )

  const isOnMains = Effect.gen(function* () {
    if (process.platform === "darwin")
      return saysMains(yield* spawner.string(ChildProcess.make("/usr/bin/pmset", ["-g", "ps"])))
    const supplies = (yield* orMissing(fs.readDirectory(SUPPLIES))) ?? []
    return (yield* Effect.filter(supplies, isDraining)).length === 0
  }).pipe(Effect.catch((error) => Effect.as(Effect.logWarning("The source of power is unknown", error), false)))

  const inhibitSleep = Effect.gen(function* () {
    const [program, ...args] = inhibitorFor(process.platform, process.env) ?? []
    if (program === undefined) return yield* Effect.never
    // `cat` ends when its input from Pi does, even on `kill -9`.
    const command = ChildProcess.make(program, [...args, "cat"], { cwd: home, stdin: Stream.never })
    const said = Effect.flatMap(spawner.spawn(command), ({ all }) => Stream.mkString(Stream.decodeText(all)))
    const cause = yield* Effect.match(said, {
      onSuccess: (text) => brief(text, 200) || "it ended",
      onFailure: (error) => error,
    })
    return yield* new PowerError({ program, cause })
  }).pipe(Effect.scoped)

  return Power.of({ isOnMains, inhibitSleep })
})

export const PowerLive = Layer.effect(Power, make)
