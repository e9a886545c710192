import { describe, expect, it } from "@effect/vitest"
import { Result } from "effect"
import { latestSlot, nextSlot } from "../../src/domain/plan/Rule.ts"
import { iso } from "../../src/domain/Time.ts"
import { parseUntil, parseWhen } from "../../src/domain/plan/When.ts"

// Friday 10:00:00.250 in New York, two days before the clocks go forward.
const moment = { nowMs: Date.parse("2027-03-12T15:00:00.250Z"), zone: () => "America/New_York" }

const read = (text: string) =>
  Result.match(parseWhen(text, moment), { onSuccess: ({ slotMs }) => iso(slotMs), onFailure: (cause) => cause })

const slots = (text: string, count: number) => {
  const { slotMs, rule } = Result.getOrThrow(parseWhen(text, moment))
  const all = [slotMs]
  while (all.length < count) all.push(nextSlot(rule!, all.at(-1)!))
  return all.map((ms) => iso(ms).slice(5, 16)).join(" ")
}

describe("a when", () => {
  it.each([
    ["now", "2027-03-12T15:00:01Z"],
    ["in 10m", "2027-03-12T15:10:01Z"],
    ["10m", "2027-03-12T15:10:01Z"],
    ["1h30m", "2027-03-12T16:30:01Z"],
    ["1h 30m", "2027-03-12T16:30:01Z"],
    ["1.5h", "2027-03-12T16:30:01Z"],
    ["2d", "2027-03-14T15:00:01Z"],
    ["1w", "2027-03-19T15:00:01Z"],
    ["  In\u00a02  Hours ", "2027-03-12T17:00:01Z"],
    ["in an hour and 5 minutes", "2027-03-12T16:05:01Z"],
    ["2027-04-28T15:00:00Z", "2027-04-28T15:00:00Z"],
    ["2027-04-28T15:00:00.001Z", "2027-04-28T15:00:01Z"],
    ["2027-04-28T15:59:59.5", "2027-04-28T20:00:00Z"],
    ["2027-04-28T15:00+05:30", "2027-04-28T09:30:00Z"],
    ["2027-04-28 15:00:00 -0700", "2027-04-28T22:00:00Z"],
    ["2027-04-28T15:00:00", "2027-04-28T19:00:00Z"],
    ["2027-04-28 15:00", "2027-04-28T19:00:00Z"],
    ["2027-04-28 at 3pm UTC", "2027-04-28T15:00:00Z"],
    ["14:30", "2027-03-12T19:30:00Z"],
    ["9am", "2027-03-13T14:00:00Z"],
    ["12am", "2027-03-13T05:00:00Z"],
    ["noon", "2027-03-12T17:00:00Z"],
    ["today 17:00", "2027-03-12T22:00:00Z"],
    ["tomorrow at 9am", "2027-03-13T14:00:00Z"],
    ["9 a.m. tomorrow", "2027-03-13T14:00:00Z"],
    ["friday 17:00", "2027-03-12T22:00:00Z"],
    ["friday 9:00", "2027-03-19T13:00:00Z"],
    ["9am sat", "2027-03-13T14:00:00Z"],
    ["monday 9am", "2027-03-15T13:00:00Z"],
    ["tomorrow 9am Asia/Tokyo", "2027-03-14T00:00:00Z"],
    ["Wed 2027-04-28 09:30 America/New_York", "2027-04-28T13:30:00Z"],
    ["this friday 17:00", "2027-03-12T22:00:00Z"],
    ["tonight 9pm", "2027-03-13T02:00:00Z"],
    ["10 minutes from now", "2027-03-12T15:10:01Z"],
    ["16:30Z", "2027-03-12T16:30:00Z"],
    ["1H30M", "2027-03-12T16:30:01Z"],
    ["sunday 2:30", "2027-03-14T07:00:00Z"],
    ["2027-11-07 01:30", "2027-11-07T05:30:00Z"],
  ])("%s is %s", (text, expected) => expect(read(text)).toBe(expected))

  it.each([
    ["", "missing"],
    ["10", "ambiguous"],
    ["at 5", "ambiguous"],
    ["3/4", "ambiguous"],
    ["9.30", "ambiguous"],
    ["next friday 9am", "ambiguous"],
    ["friday midnight", "ambiguous"],
    ["9am CST", `"CST" is ambiguous`],
    ["9am Europe/Berlinn", `"Europe/Berlinn" is unknown`],
    ["2027-02-30 09:00", "no date 2027-02-30"],
    ["2027-02-30", "no date 2027-02-30"],
    ["2027-04-28", "needs a time of day"],
    ["2027-04-28T15:00+25:00", "no offset"],
    ["tomorrow", "needs a time of day"],
    ["2027-04-28 10:00-11:00", "a range, or an offset"],
    ["every 1M", "ambiguous"],
    ["Thu 2027-04-28 09:30", `is not a "thu"`],
    ["2027-04-28 soon", `"soon" is not a time of day`],
    ["2027-02-30T10:00:00Z", "no date 2027-02-30"],
    ["tonight 9:00", "not understood"],
    ["25:00", "no time of day"],
    ["13pm", "no time of day"],
    ["tomorow 9am", "not understood"],
    ["in 3 months", "not understood"],
    ["-5m", "not understood"],
    ["99999999999999999999w", "too far away"],
    ["every day", "needs a time of day"],
    ["every 0.5s", "shortest interval is 1s"],
    ["every funday 9:00", "not understood"],
    ["0 0 30 2 *", "never matches"],
    ["0 0 9 * * *", "not five-field cron"],
    ["cron 61 * * * *", "Invalid value for minute"],
  ])("%j is refused: %s", (text, cause) => expect(read(text)).toContain(cause))

  it.each([
    ["every 30m", "03-12T15:30 03-12T16:00 03-12T16:30"],
    ["every hour", "03-12T16:00 03-12T17:00 03-12T18:00"],
    ["every day 9:00", "03-13T14:00 03-14T13:00 03-15T13:00"],
    ["every weekday at 9am", "03-15T13:00 03-16T13:00 03-17T13:00"],
    ["every Mon, Thu 14:00", "03-15T18:00 03-18T18:00 03-22T18:00"],
    ["every sat-mon noon UTC", "03-13T12:00 03-14T12:00 03-15T12:00"],
    ["daily at 9am", "03-13T14:00 03-14T13:00 03-15T13:00"],
    ["weekdays 9am", "03-15T13:00 03-16T13:00 03-17T13:00"],
    ["every mon–fri 9:00", "03-15T13:00 03-16T13:00 03-17T13:00"],
    ["hourly", "03-12T16:00 03-12T17:00 03-12T18:00"],
    ["0 9 * * 1-5", "03-15T13:00 03-16T13:00 03-17T13:00"],
    ["cron 0 9 * * sat Asia/Kolkata", "03-13T03:30 03-20T03:30 03-27T03:30"],
    ["every 5/15 * * * *", "03-12T15:05 03-12T15:20 03-12T15:35"],
    ["0,30 2 14 3 *", "03-14T07:00 03-14T06:00 03-14T06:30"],
    ["0,30 1 7 11 *", "11-07T05:00 11-07T05:30 11-07T06:00"],
  ])("%s comes at %s", (text, expected) => expect(slots(text, 3)).toBe(expected))

  it("finds the last of a year of missed slots", () => {
    const { slotMs, rule } = Result.getOrThrow(parseWhen("* * * 3 * UTC", moment))
    expect(iso(latestSlot(rule!, slotMs, Date.parse("2028-02-10T00:00:00Z")))).toBe("2027-03-31T23:59:00Z")
  })

  it("as an until, lets a date last to its end", () => {
    expect(iso(Result.getOrThrow(parseUntil("2027-04-28", moment)))).toBe("2027-04-29T03:59:59Z")
    expect(iso(Result.getOrThrow(parseUntil("2027-04-28 UTC", moment)))).toBe("2027-04-28T23:59:59Z")
    expect(iso(Result.getOrThrow(parseUntil("friday", moment)))).toBe("2027-03-13T04:59:59Z")
    expect(iso(Result.getOrThrow(parseUntil("2027-12-31 noon", moment)))).toBe("2027-12-31T17:00:00Z")
    expect(Result.isFailure(parseUntil("every 1h", moment))).toBe(true)
  })
})
