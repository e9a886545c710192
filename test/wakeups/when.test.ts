import { describe, expect, it } from "@effect/vitest"
import { Result } from "effect"
import { latestSlot, nextSlot } from "../../src/domain/plan/Rule.ts"
import { iso } from "../../src/domain/Time.ts"
import { parseEvery, parseUntil, parseWhen } from "../../src/domain/plan/When.ts"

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
    ["in one minute", "2027-03-12T15:01:01Z"],
    ["in half an hour", "2027-03-12T15:30:01Z"],
    ["in an hour and a half", "2027-03-12T16:30:01Z"],
    ["in twenty-five minutes", "2027-03-12T15:25:01Z"],
    ["in 3 months", "2027-06-12T14:00:00Z"],
    ["in 3 days at 9am", "2027-03-15T13:00:00Z"],
    ["jan 5 15:00", "2028-01-05T20:00:00Z"],
    ["5 May 2027 at 9am", "2027-05-05T13:00:00Z"],
    ["9am on Wednesday, May 5th, 2027", "2027-05-05T13:00:00Z"],
    ["the twenty-second of march at 9am", "2027-03-22T13:00:00Z"],
    ["in one second", "2027-03-12T15:00:02Z"],
    ["feb 29 9:00", "2028-02-29T14:00:00Z"],
    ["on the 15th at 12 noon", "2027-03-15T16:00:00Z"],
    ["tonight at eight", "2027-03-13T01:00:00Z"],
    ["tomorrow at 9 in the morning", "2027-03-13T14:00:00Z"],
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
    ["2027-04-28 soon", "not understood"],
    ["2027-02-30T10:00:00Z", "no date 2027-02-30"],
    ["tonight at 1am", "ambiguous"],
    ["tomorrow morning", "needs a time of day"],
    ["next monday 9am", "2027-03-15 or 2027-03-22"],
    ["monday may 5 9:00", `is not a "monday"`],
    ["feb 30 9:00", "no date"],
    ["every weekday at 9", "ambiguous"],
    ["every month", "needs a day"],
    ["every month on the 31st 9:00", "shorter months"],
    ["every monday 9:00 and friday 17:00", "several times"],
    ["every other day at 9am and 5pm", "ambiguous"],
    ["every 10m from monday", "needs a time of day"],
    ["25:00", "no time of day"],
    ["13pm", "no time of day"],
    ["tomorow 9am", "not understood"],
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
    ["@daily", "03-13T05:00 03-14T05:00 03-15T04:00"],
    ["0 9 15 mar mon-tue", "03-15T13:00 03-16T13:00 03-22T13:00"],
    ["0 9 1-7 * */7", "04-04T13:00 05-02T13:00 06-06T13:00"],
    ["mondays 9:00", "03-15T13:00 03-22T13:00 03-29T13:00"],
    ["noon on mondays and thursdays", "03-15T16:00 03-18T16:00 03-22T16:00"],
    ["at 3pm every day", "03-12T20:00 03-13T20:00 03-14T19:00"],
    ["every day at 9:15am and 5pm", "03-12T22:00 03-13T14:15 03-13T22:00"],
    ["every monday through friday 9:00", "03-15T13:00 03-16T13:00 03-17T13:00"],
    ["every other friday 9:00", "03-19T13:00 04-02T13:00 04-16T13:00"],
    ["every other fri 9am", "03-19T13:00 04-02T13:00 04-16T13:00"],
    ["every two days at 17:00", "03-12T22:00 03-14T21:00 03-16T21:00"],
    ["every evening at 6", "03-12T23:00 03-13T23:00 03-14T22:00"],
    ["every month on the 1st at 11:00", "04-01T15:00 05-01T15:00 06-01T15:00"],
    ["the last friday of every month at 4pm", "03-26T20:00 04-30T20:00 05-28T20:00"],
    ["every 3 months on the last day 9:00", "03-31T13:00 06-30T13:00 09-30T13:00"],
    ["every 10m from now", "03-12T15:00 03-12T15:10 03-12T15:20"],
    ["every day 9:00 UTC from monday", "03-15T09:00 03-16T09:00 03-17T09:00"],
    ["every day 23:00 America/Nuuk from 2027-03-26", "03-27T01:00 03-28T01:00 03-29T00:00"],
  ])("%s comes at %s, and reads back as the same rule", (text, expected) => {
    const { rule, zone = moment.zone() } = Result.getOrThrow(parseWhen(text, moment))
    expect([slots(text, 3), Result.getOrThrow(parseEvery(rule!.text, () => zone))]).toEqual([expected, rule])
  })

  it("keeps the rhythm of every other friday through a snooze and a long absence", () => {
    const { slotMs, rule } = Result.getOrThrow(parseWhen("every other friday 9:00", moment))
    const next = [nextSlot(rule!, slotMs + 2 * 86_400_000), nextSlot(rule!, slotMs, Date.parse("2027-04-20"))]
    expect(next.map(iso)).toEqual(["2027-04-02T13:00:00Z", "2027-04-30T13:00:00Z"])
  })

  it("asks for a zone where the machine's has no name, but not for a delay", () => {
    const nameless = (text: string) => Result.isSuccess(parseWhen(text, { ...moment, zone: () => "+03:00" }))
    expect(["9am", "every day 9:00", "9am UTC", "in 1h", "every 1h"].map(nameless)).toEqual([
      false,
      false,
      true,
      true,
      true,
    ])
  })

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
