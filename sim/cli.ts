// `npm run sim`: many seeds with progress and coverage, or one with its timeline.
import { parseArgs } from "node:util"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { check, isViolation } from "./check/index.ts"
import { count, type Counts, cover } from "./coverage.ts"
import { play } from "./play.ts"
import { timeline } from "./timeline.ts"

const USAGE = "Usage: npm run sim -- [--seeds N] [--from S] [--bail], or npm run sim -- --seed S"
const PROGRESS_STEP = 250

const refuse = (cause: string): never => {
  console.error(`${cause}\n${USAGE}`)
  return process.exit(2)
}

const whole = (text: string): number =>
  /^\d{1,9}$/.test(text) ? Number(text) : refuse(`"${text}" is no whole number.`)

const replay = async (seed: number): Promise<boolean> => {
  const trace = await Effect.runPromise(play(seed))
  const findings = check(trace)
  const violations = findings.filter(isViolation).length
  console.log(`${timeline(trace, findings)}\nSeed ${seed}: ${violations} violations`)
  return violations === 0
}

const sweep = async (from: number, seeds: number, bails: boolean): Promise<boolean> => {
  const counts: Counts = new Map()
  const startMs = performance.now()
  let [done, failed] = [0, 0]
  const progress = (): string =>
    `${done} of ${seeds} seeds, ${failed} failed, ${Math.round((performance.now() - startMs) / 1000)} s`
  while (done < seeds && !(bails && failed > 0)) {
    const seed = from + done++
    const trace = await Effect.runPromise(play(seed)).catch((cause: unknown) => {
      throw new Error(`Seed ${seed} crashed`, { cause })
    })
    const findings = check(trace)
    cover(counts, trace)
    for (const { rule, excuse } of findings) if (excuse) count(counts, `excused (${rule}): ${excuse}`)
    const violation = findings.find(isViolation)
    if (violation) console.log(`Seed ${seed} breaks "${violation.rule}": ${violation.message}`)
    if (violation) failed++
    if (done % PROGRESS_STEP === 0 && done < seeds) console.error(progress())
  }
  for (const label of [...counts.keys()].sort()) console.log(`${String(counts.get(label)).padStart(9)}  ${label}`)
  console.log(progress())
  return failed === 0
}

const options = {
  seed: { type: "string" },
  seeds: { type: "string", default: "1000" },
  from: { type: "string", default: "1" },
  bail: { type: "boolean", default: false },
} as const
const { seed, seeds, from, bail } = Result.getOrElse(
  Result.try(() => parseArgs({ options }).values),
  (error) => refuse(String(error)),
)
const isSound = await (seed === undefined ? sweep(whole(from), whole(seeds), bail) : replay(whole(seed)))
process.exitCode = isSound ? 0 : 1
