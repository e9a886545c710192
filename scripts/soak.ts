// `npm run soak`: four real Pis and an editor for two minutes, with `kill -9` and `SIGSTOP` at random.
// It fails if an entry is lost, is sent twice without saying that it is a retry, or comes early or in another project.
import { readFileSync, renameSync, writeFileSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { parseArgs } from "node:util"
import { Sandbox } from "../test/support/pi.ts"
import type { Pi } from "../test/support/rpc.ts"
import { waitFor } from "../test/support/wait.ts"

const SECONDS = Number(parseArgs({ options: { seconds: { type: "string", default: "120" } } }).values.seconds)
const MIN_ENTRIES = SECONDS * (500 / 120)
const PROJECTS = ["north", "north", "south", "south"]

const between = (low: number, high: number): number => low + Math.random() * (high - low)

const sandbox = await Sandbox.create({
  settings: { wakeup: { maxUnattendedRuns: 1e6, maxDailyUsd: 1e6 } },
  script: () => sleep(between(0, 150), "OK"),
})
const endMs = Date.now() + SECONDS * 1000
const promised = new Map<string, { readonly dueMs: number; readonly project?: string }>()
const counts = { kills: 0, stops: 0, saves: 0, staleSaves: 0, refused: 0 }
const notes: Array<string> = []
let jobs = 0

const start = (project: string): Promise<Pi> => sandbox.start({ cwd: sandbox.project(project) })
const pis = await Promise.all(PROJECTS.map(start))
const repeat = async (lowMs: number, highMs: number, act: () => Promise<unknown>): Promise<void> => {
  while (Date.now() < endMs) await Promise.all([act(), sleep(between(lowMs, highMs))])
}

/** Only what a Pi has confirmed is a promise. */
async function schedule(slot: number): Promise<void> {
  const job = `job-${jobs++}`
  const notices = await pis[slot]!.prompt(`/wakeup in ${Math.ceil(between(0, 5))}s | ${job}`).catch(() => [])
  const due = /Scheduled #\d+ for (\S+)/.exec(notices.join("\n"))?.[1]
  if (due) promised.set(job, { dueMs: Date.parse(due), project: PROJECTS[slot] })
  else counts.refused++
}

async function disturb(): Promise<void> {
  const slot = Math.floor(between(0, pis.length))
  const pi = pis[slot]!
  if (Math.random() < 0.5) {
    counts.kills++
    pi.kill("SIGKILL")
    await pi.exited
    pis[slot] = await start(PROJECTS[slot]!)
  } else {
    counts.stops++
    pi.kill("SIGSTOP")
    await sleep(between(200, 3000))
    pi.kill("SIGCONT")
  }
}

/** Loads the plan, types a note and an entry, and saves a while later over whatever the Pis wrote meanwhile. */
async function edit(): Promise<void> {
  const buffer = sandbox.read(sandbox.planPath)
  if (!buffer) return
  await sleep(between(0, 1500))
  const [job, note] = [`job-${jobs++}`, `A note, number ${counts.saves++}.`]
  const dueMs = Math.ceil(Date.now() / 1000) * 1000 + 2000
  const text = `${buffer}${note}\n- [ ] ${new Date(dueMs).toISOString()} | ${job}\n`
  if (readFileSync(sandbox.planPath, "utf8") !== buffer) counts.staleSaves++
  const target = Math.random() < 0.5 ? sandbox.planPath : `${sandbox.planPath}.swp`
  writeFileSync(target, text)
  if (target !== sandbox.planPath) renameSync(target, sandbox.planPath)
  promised.set(job, { dueMs })
  notes.push(note)
}

function verify(): Array<string> {
  const sent = Map.groupBy(sandbox.model.requests, ({ last }) => /job-\d+/.exec(last.text)?.[0])
  const plan = sandbox.read(sandbox.planPath)
  const faults = notes.filter((note) => !plan.includes(note)).map((note) => `lost: ${note}`)
  for (const [job, requests] of sent) {
    if (requests.filter(({ last }) => !last.text.includes("This is a retry")).length > 1)
      faults.push(`sent twice: ${job}`)
  }
  for (const [job, { dueMs, project }] of promised) {
    const requests = sent.get(job) ?? []
    if (requests.length === 0) faults.push(`lost: ${job}`)
    if (requests.some(({ atMs }) => atMs < dueMs)) faults.push(`early: ${job}`)
    if (project && requests.some(({ system }) => !system.includes(`# ${project}`)))
      faults.push(`in another project: ${job}`)
  }
  return promised.size < MIN_ENTRIES ? [...faults, `only ${promised.size} entries`] : faults
}

try {
  await Promise.all([
    ...PROJECTS.map((_, slot) => repeat(200, 700, () => schedule(slot))),
    repeat(1000, 4000, disturb),
    repeat(500, 8000, edit),
  ])
  const isDrained = (): boolean => !/^(\d+\.|-) \[[ ~]\]/m.test(sandbox.read(sandbox.planPath))
  await waitFor(isDrained, { timeoutMs: 120_000, context: () => sandbox.read(sandbox.planPath) })

  const faults = verify()
  const retries = sandbox.model.requests.filter(({ last }) => last.text.includes("This is a retry")).length
  console.log({ entries: promised.size, requests: sandbox.model.requests.length, retries, ...counts, faults })
  process.exitCode = faults.length > 0 ? 1 : 0
} finally {
  await sandbox.dispose()
}
