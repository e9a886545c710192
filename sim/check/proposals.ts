// Unattended work never costs the user their own, and what a job changed can be seen, kept and taken back.
import { type EventOf, only, type Trace } from "../Trace.ts"
import { breach, type Rule } from "./Story.ts"

/** Whether the user has kept or discarded the job's proposal, which shows that they have seen it, and ends it. */
export const wasDecided = (trace: Trace, job = ""): boolean =>
  only(trace, "logged").some(({ records }) =>
    records.some(({ type, jobs }) => type === "decided" && jobs?.includes(job)),
  )

/** Each line that the user wrote is in their file. One that a job changed is back once what they kept has been undone. */
export const ownWorkStays: Rule = function* ({ trace }) {
  const dropped = new Set(only(trace, "dropped").flatMap(({ lines }) => lines))
  for (const { project, work, undone } of only(trace, "reviewed")) {
    const lines = undone.split("\n")
    for (const wrote of only(trace, "wrote").filter((one) => one.project === project)) {
      const count = lines.filter((line) => line === wrote.line).length
      if (count !== 1) yield breach("own work", wrote, `${wrote.line} is in ${project} ${count} times`)
      else if (!dropped.has(wrote.line) && !work.includes(wrote.line))
        yield breach("own work", wrote, `${wrote.line} was gone from ${project} until an undo, and no job changed it`)
    }
  }
}

/** Where a decision can change no more. After a kill or a disk error, any Pi may finish it later. */
const endOf = (trace: Trace, { at, pid }: EventOf<"decided">): number => {
  const settled = only(trace, "settled").find(({ decidedAt }) => decidedAt === at)
  const isClean = settled && !only(trace.slice(at, settled.at), "fault").some((fault) => fault.pid === pid)
  return isClean ? settled.at : Infinity
}

/** A Pi changes the user's file only in a `keep`, or in an `undo` after one. */
export const onlyKeepReaches: Rule = function* ({ trace }) {
  const decisions = only(trace, "decided").filter(({ verb }) => verb !== "discard")
  for (const version of only(trace, "version")) {
    if (!version.path.endsWith("work.txt") || version.pid === undefined) continue
    const earlier = decisions.filter(({ at }) => at < version.at)
    const isAsked = earlier.some(({ verb }) => verb === "keep") && earlier.some((one) => endOf(trace, one) > version.at)
    if (!isAsked) yield breach("unasked", version, `a Pi changed ${version.path} outside any keep or undo`)
  }
}

/** A file that a job made is in its proposal, and in the project just if that is kept. */
export const changesAreProposed: Rule = function* ({ trace }) {
  for (const { project, files, jobs } of only(trace, "reviewed")) {
    for (const made of only(trace, "made").filter((one) => one.project === project)) {
      const holders = jobs.filter((job) => job.files.includes(made.file))
      const isUnderWay = jobs.some(({ ending }) => ending === "running")
      if (holders.every(({ proposal }) => proposal === undefined) && !isUnderWay)
        yield breach("proposal", made, `${made.file} is in no proposal`)
      const isKept = holders.some(({ proposal }) => proposal === "kept")
      if (isKept !== files.includes(made.file))
        yield breach(
          "proposal",
          made,
          `${made.file} is ${isKept ? "kept, and missing" : "in the project, and not kept"}`,
        )
    }
  }
}
