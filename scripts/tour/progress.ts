// How far the user has come. It is read from what pi-rouse has stored, so any order and any way of doing a step counts.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { BUILD } from "./project.ts"

export type StepName = "review" | "build" | "marker"

export interface Progress {
  /** In the order in which they were done. */
  readonly done: ReadonlyArray<StepName>
  readonly underWay: StepName | undefined
  /** What has become of the night's proposal. */
  readonly proposal: "open" | "kept" | "branched" | "discarded"
}

/** The fields of history that the tour needs. */
interface Stored {
  readonly type: string
  readonly kind?: string
  readonly job?: string
  readonly jobs?: ReadonlyArray<string>
  readonly waitedMs?: number
  readonly state?: "open" | "kept" | "discarded"
  readonly branch?: string
  readonly files?: ReadonlyArray<string>
}

export function readProgress(agentDir: string): Progress {
  const read = (name: string): string => readFileSync(join(agentDir, name), "utf8")
  // A last line with no end is still being written.
  const lines = read("wakeup-history.jsonl").split("\n").slice(0, -1)
  const records = lines.map((line) => JSON.parse(line) as Stored)
  const nightJob = records.find(({ type }) => type === "started")?.job ?? ""
  const running = new Map<string | undefined, StepName>()
  const done = new Set<StepName>()
  let proposal: Progress["proposal"] = "open"
  for (const { type, kind, job, jobs, waitedMs, state, branch, files } of records) {
    if (type === "started" && kind === "marker") running.set(job, "marker")
    if (type === "started" && waitedMs !== undefined) running.set(job, "build")
    if (type === "finished") {
      const step = running.get(job)
      if (step === "build" || (step === "marker" && files?.length)) done.add(step)
      running.delete(job)
    }
    if (type === "decided" && state && jobs?.includes(nightJob)) {
      proposal = state === "kept" && branch ? "branched" : state
      done.delete("review")
      if (state !== "open") done.add("review")
    }
  }
  const waiting: Array<StepName> = read("WAKEUP.md").includes(BUILD) ? ["build"] : []
  const underWay = [...running.values(), ...waiting].find((step) => !done.has(step))
  return { done: [...done], underWay, proposal }
}
