// Repeats over whole years and across changes of the clocks, against the zones' own rules and against the preview.
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { makeHarness, PLAN } from "../../src/testing/index.ts"
import { planOf, schedule } from "./support.ts"

const unbraked = { wakeup: { maxUnattendedRuns: 1e6 } }

/** The zones' rules for 2027, from the law and not from any time library: UTC offsets in minutes, and when they begin. */
const ZONES: Record<string, ReadonlyArray<readonly [string, number]>> = {
  "America/New_York": [
    ["2026-12-01", -300],
    ["2027-03-14T07:00Z", -240],
    ["2027-11-07T06:00Z", -300],
  ],
  "Europe/Berlin": [
    ["2026-12-01", 60],
    ["2027-03-28T01:00Z", 120],
    ["2027-10-31T01:00Z", 60],
  ],
  "Australia/Lord_Howe": [
    ["2026-12-01", 660],
    ["2027-04-03T15:00Z", 630],
    ["2027-10-02T15:30Z", 660],
  ],
  "Asia/Kolkata": [["2026-12-01", 330]],
}

/** Walks the year by quarter hours, and fires whenever the local clock reaches or passes a new day's time. */
const expected = (zone: string, minuteOfDay: number, isDay: (local: Date) => boolean) => {
  const fired: Array<number> = []
  const periods = ZONES[zone]!.map(([from, offset]) => [Date.parse(from), offset] as const)
  let lastDay: number | undefined
  for (let ms = Date.UTC(2027, 0, 1); ms <= Date.UTC(2028, 0, 1); ms += 900_000) {
    const localMs = ms + periods.findLast(([from]) => from <= ms)![1] * 60_000
    const day = Math.floor((localMs - minuteOfDay * 60_000) / 86_400_000)
    if (lastDay !== undefined && day > lastDay && isDay(new Date(day * 86_400_000))) fired.push(ms)
    lastDay = Math.max(day, lastDay ?? day)
  }
  return fired
}

it.effect.each(Object.keys(ZONES))("a year in %s fires when its clocks say", (zone) =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ now: "2027-01-01T00:00:00Z", settings: unbraked })
    const pi = yield* machine.start()
    const rules = [
      ["every day 2:15", 135, () => true],
      ["every day 1:45", 105, () => true],
      ["0 9 * * 1-5", 540, (date: Date) => date.getUTCDay() % 6 > 0],
      ["30 2 28 * *", 150, (date: Date) => date.getUTCDate() === 28],
    ] as const
    for (const [rule] of rules) yield* schedule(pi, `${rule} ${zone} | Routine`)
    yield* machine.advance("365 days")
    for (const [index, [rule, minute, isDay]] of rules.entries()) {
      const fired = machine.deliveries.filter((delivery) => delivery.index === index).map(({ atMs }) => atMs)
      expect(fired, rule).toEqual(expected(zone, minute, isDay))
    }
  }),
)

it.effect.each(Array.from({ length: 25 }, (_, seed) => seed))("the preview equals what then fires: seed %i", (seed) =>
  Effect.gen(function* () {
    let state = seed * 7919 + 1
    const pick = <A>(...choices: Array<A>) => choices[(state = (state * 48_271) % 2_147_483_647) % choices.length]!
    const zone = pick(...Object.keys(ZONES))
    const now = pick("2027-03-11", "2027-03-25", "2027-04-01", "2027-09-30", "2027-10-28", "2027-11-04")
    const machine = yield* makeHarness({ now: `${now}T10:07:00Z`, zone, settings: unbraked })
    const lines = Array.from({ length: 6 }, (_, n) => {
      const rule = pick("", "7h", "36h", "day 2:30", "weekday 1:30", "sun,wed 23:59", "15 2,14 * * *")
      return [
        `${n}. [ ] ${pick(`${now}T00:00:00Z`, `${now}T10:00:00Z`, `${now}T18:00:00Z`, "2027-01-01T00:00:00Z")} | Job`,
        rule && `   - every: ${rule}\n   - zone: ${pick(...Object.keys(ZONES))}${pick("", "", "\n   - times: 3")}`,
        pick("", "", "   - late: 1h", `   - until: ${new Date(machine.now() + 3e8).toISOString()}`, "   - paused: yes"),
      ].filter(Boolean)
    })
    yield* machine.write(PLAN, planOf(6, ...lines.flat()))

    const shown = yield* (yield* machine.start({ mode: "print" })).command("/wakeup preview 7d")
    const previewed = shown
      .split(/^(?=\w{3} \d\d-\d\d)/m)
      .slice(1)
      .flatMap((day) => (day.match(/\d\d:\d\d #\d/g) ?? []).map((row) => `${day.slice(4, 9)} ${row}`))
    yield* machine.start()
    yield* machine.advance("7 days")
    const local = new Intl.DateTimeFormat("sv", { timeZone: zone, dateStyle: "short", timeStyle: "short" })
    expect(previewed.sort()).toEqual(
      machine.deliveries.map(({ atMs, index }) => `${local.format(atMs).slice(5)} #${index}`).sort(),
    )
    expect(previewed.length).toBeGreaterThan(0)
  }),
)
