// Judges a soak by what the model, the editor and the shell saw, and not by pi-rouse's own records.
import type { ModelRequest } from "../test/support/model.ts"

export const RESPONSE_USD = 0.02
export const LIMIT_USD = 0.5
/** Four chats, two background workers, and a marker's worker in each of two projects. */
const MAX_RUNS = 8
/** A Pi that is killed cannot record the responses of its chat and its workers. */
const RUNS_OF_ONE_PI = 3

export interface Log {
  readonly promised: Map<string, { readonly dueMs: number; readonly project?: string | undefined }>
  readonly notes: Array<string>
  readonly news: Array<string>
  readonly markers: Array<string>
  /** The requests that met no outage. */
  readonly answered: Array<ModelRequest>
  /** The times in which nobody lifted the brake. */
  readonly unlifted: Array<{ readonly fromMs: number; readonly toMs: number }>
  readonly killsMs: Array<number>
}

/** `ran` has a line for each time that an `after` command began. */
export function faultsIn(log: Log, plan: string, ran: string): Array<string> {
  const prompts = log.answered.filter(({ last }) => last.role === "user")
  const sent = Map.groupBy(
    prompts.flatMap((request) =>
      [...new Set(request.last.text.match(/(job|mark)-\d+|news-\d+\./g))].map((name) => ({ name, ...request })),
    ),
    ({ name }) => name,
  )
  const faults = log.notes.filter((note) => !plan.includes(note)).map((note) => `lost: ${note}`)
  for (const name of [...log.promised.keys(), ...log.news]) if (!sent.has(name)) faults.push(`lost: ${name}`)
  // A marker that is saved while its project has no watcher is held.
  if (log.markers.filter((name) => sent.has(name)).length < log.markers.length / 4) faults.push("few markers ran")

  for (const [name, requests] of sent) {
    const { dueMs = 0, project } = log.promised.get(name) ?? {}
    if (requests.filter(({ last }) => !/is a retry/i.test(last.text)).length > 1) faults.push(`sent twice: ${name}`)
    if (requests.some(({ atMs }) => atMs < dueMs)) faults.push(`early: ${name}`)
    if (project && requests.some(({ system }) => !system.includes(`# ${project}`)))
      faults.push(`in another project: ${name}`)
  }
  for (const [name, starts] of Map.groupBy(ran.trim().split("\n"), String))
    if (starts.length > 1) faults.push(`its command ran twice: ${name}`)

  for (const { fromMs, toMs } of log.unlifted) {
    const countOf = (times: ReadonlyArray<number>): number => times.filter((ms) => ms > fromMs && ms < toMs).length
    const responses = countOf(log.answered.map(({ atMs }) => atMs))
    const allowed = LIMIT_USD / RESPONSE_USD + MAX_RUNS + RUNS_OF_ONE_PI * countOf(log.killsMs)
    if (responses > allowed) faults.push(`past the budget: ${responses} responses, not ${allowed}`)
  }
  return faults
}
