// `npm run soak`: four real Pis and an editor for some minutes, with outages, prices, `kill -9` and `SIGSTOP` at random.
import { appendFileSync, cpSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { parseArgs } from "node:util"
import { call, type ModelRequest, type Reply } from "../test/support/model.ts"
import { Sandbox } from "../test/support/pi.ts"
import type { Pi } from "../test/support/rpc.ts"
import { waitFor } from "../test/support/wait.ts"
import { faultsIn, LIMIT_USD, type Log, RESPONSE_USD } from "./soak-check.ts"
import { Proposals } from "./soak-proposals.ts"

const SECONDS = Number(parseArgs({ options: { seconds: { type: "string", default: "120" } } }).values.seconds)
const MIN_ENTRIES = SECONDS * (500 / 120)
const REPOSITORY = "north"
const PROJECTS = [REPOSITORY, REPOSITORY, "south", "south"]

const between = (low: number, high: number): number => low + Math.random() * (high - low)
const anySlot = (): number => Math.floor(between(0, PROJECTS.length))
const slotInRepository = (): number => Math.floor(between(0, 2))

const log: Log = { promised: new Map(), notes: [], news: [], markers: [], answered: [], unlifted: [], killsMs: [] }
const counts = {
  stops: 0,
  saves: 0,
  staleSaves: 0,
  refused: 0,
  plain: 0,
  after: 0,
  if: 0,
  background: 0,
  outages: 0,
  brakes: 0,
  decisionsCutOff: 0,
}
const refusals = new Set<string>()
let outage: { readonly untilMs: number; readonly reply: Reply } | undefined
let jobs = 0

async function respond(request: ModelRequest): Promise<Reply> {
  if (outage && Date.now() < outage.untilMs) return outage.reply
  log.answered.push(request)
  await sleep(between(0, 150))
  const marker = /mark-\d+/.exec(request.last.role === "user" ? request.last.text : "")?.[0]
  const edit = call("edit", { path: `${marker}.ts`, edits: [{ oldText: `// LLM! ${marker}`, newText: "done()" }] })
  const reply = marker ? edit : (proposals.callFor(request) ?? { text: "OK" })
  return { ...reply, costUsd: RESPONSE_USD }
}

const sandbox = await Sandbox.create({ script: respond })
const allow = (maxDailyUsd: number): void => sandbox.configure({ wakeup: { maxUnattendedRuns: 1e6, maxDailyUsd } })
allow(LIMIT_USD)
sandbox.configure({ llmiterate: { include: ["*.ts"], debounceMs: 200 } })
const feed = sandbox.write("feed", "old\n")
const ran = sandbox.write("ran", "")
const proposals = await Proposals.create(sandbox, REPOSITORY)

const start = (project: string): Promise<Pi> => sandbox.start({ cwd: sandbox.project(project) })
const pis = await Promise.all(PROJECTS.map(start))
const lastReplies = new Map<Pi, Promise<string>>()
/** One line at a time in each Pi, or their answers would mix. A Pi that is killed meanwhile says nothing. */
function type(slot: number, line: string): Promise<string> {
  const pi = pis[slot]!
  const reply = Promise.resolve(lastReplies.get(pi))
    .then(() => pi.prompt(line))
    .then(
      (notices) => notices.join("\n"),
      () => "",
    )
  lastReplies.set(pi, reply)
  return reply
}
await type(0, `/wakeup --watch "cat ${feed}" every 2s | Read the news`)

const endMs = Date.now() + SECONDS * 1000
let isOver = (): boolean => Date.now() >= endMs
const repeat = async (lowMs: number, highMs: number, act: () => unknown): Promise<void> => {
  while (!isOver()) await Promise.all([act(), sleep(between(lowMs, highMs))])
}

/** Only what a Pi has confirmed is a promise. */
async function schedule(slot: number): Promise<void> {
  const job = `job-${jobs++}`
  const delayS = Math.ceil(between(0, 5))
  const luck = Math.random()
  const kind = luck < 0.1 ? "after" : luck < 0.2 ? "if" : luck < 0.23 ? "background" : undefined
  const dueMs = Date.now() + delayS * 1000 + (kind === "if" ? 2000 : 0)
  const options = {
    after: `--after "echo ${job} >> ${ran}; sleep 0.5"`,
    if: `--if "test $(date +%s) -ge ${Math.ceil(dueMs / 1000)}"`,
    background: "--background",
  }
  const reply = await type(slot, `/wakeup ${kind ? options[kind] : ""} in ${delayS}s | ${job}`)
  const isPromised = reply.includes("Scheduled #")
  if (isPromised) log.promised.set(job, { dueMs, project: PROJECTS[slot] })
  else refusals.add(reply || "its Pi was killed")
  counts[isPromised ? (kind ?? "plain") : "refused"]++
}

const scheduleChange = (): Promise<void> =>
  proposals.schedule(async (change) => {
    const job = `job-${jobs++}`
    const reply = await type(slotInRepository(), `/wakeup --background now | ${job} ${change}`)
    if (reply.includes("Scheduled #")) log.promised.set(job, { dueMs: 0, project: REPOSITORY })
    return reply
  })

const killed = new Set<Pi>()

async function killAndRestart(slot: number): Promise<void> {
  const pi = pis[slot]!
  if (killed.has(pi)) return
  killed.add(pi)
  log.killsMs.push(Date.now())
  pi.kill("SIGKILL")
  await pi.exited
  pis[slot] = await start(PROJECTS[slot]!)
}

async function disturb(): Promise<void> {
  const slot = anySlot()
  if (Math.random() < 0.5) return killAndRestart(slot)
  const pi = pis[slot]!
  counts.stops++
  pi.kill("SIGSTOP")
  await sleep(between(200, 3000))
  pi.kill("SIGCONT")
}

/** A decision is over too soon for a random kill to meet it, so some get a kill of their own. */
const decide = (): Promise<void> =>
  proposals.decide(async (line) => {
    const slot = slotInRepository()
    const reply = type(slot, line)
    const isCutOff = Math.random() < 0.07 && (await Promise.race([reply, sleep(between(0, 100))])) === undefined
    if (isCutOff) {
      counts.decisionsCutOff++
      await killAndRestart(slot)
    }
    return reply
  })

const workInRepository = (): Array<Promise<void>> => [
  repeat(3000, 7000, scheduleChange),
  repeat(100, 900, () => proposals.write()),
  repeat(10_000, 30_000, () => proposals.commit()),
  repeat(200, 1000, decide),
]

/** Loads the plan, types a note and an entry, and saves a while later over whatever the Pis wrote meanwhile. */
async function edit(): Promise<void> {
  const buffer = sandbox.read(sandbox.planPath)
  await sleep(between(0, 1500))
  const [job, note] = [`job-${jobs++}`, `A note, number ${counts.saves++}.`]
  const dueMs = Math.ceil(Date.now() / 1000) * 1000 + 2000
  const text = `${buffer}${note}\n- [ ] ${new Date(dueMs).toISOString()} | ${job}\n`
  if (readFileSync(sandbox.planPath, "utf8") !== buffer) counts.staleSaves++
  const target = Math.random() < 0.5 ? sandbox.planPath : `${sandbox.planPath}.swp`
  writeFileSync(target, text)
  if (target !== sandbox.planPath) renameSync(target, sandbox.planPath)
  log.promised.set(job, { dueMs })
  log.notes.push(note)
}

function failProvider(): void {
  const limit = { status: 429, headers: { "retry-after": "3" } }
  outage = { untilMs: Date.now() + 2000, reply: counts.outages++ % 2 === 0 ? limit : { status: 503 } }
}

function addNews(): void {
  log.news.push(`news-${log.news.length}.`)
  appendFileSync(feed, `${log.news.at(-1)}\n`)
}

function saveMarker(): void {
  const marker = `mark-${log.markers.length}`
  log.markers.push(marker)
  sandbox.write(join(sandbox.project(PROJECTS[anySlot()]), `${marker}.ts`), `// LLM! ${marker}\n`)
}

async function liftBrake(): Promise<void> {
  const fromMs = Date.now()
  await sleep(between(6000, 12_000))
  log.unlifted.push({ fromMs, toMs: Date.now() })
  if (pis.some(({ statuses }) => statuses.get("wakeup")?.includes("held: maxDailyUsd"))) counts.brakes++
  await type(anySlot(), "/wakeup resume")
}

/** An entry whose Pi was killed three times is paused, and waits for the user. */
async function drain(): Promise<void> {
  const isDrained = async (): Promise<boolean> => {
    for (const slot of [0, 2]) for (const line of ["/wakeup resume", "/wakeup resume all"]) await type(slot, line)
    await sleep(2000)
    const hasLastNews = log.answered.some(({ last }) => last.text.includes(log.news.at(-1)!))
    return hasLastNews && !/^(\d+\.|-) \[[ ~]\].*job-/m.test(sandbox.read(sandbox.planPath))
  }
  await waitFor(isDrained, { timeoutMs: 240_000, context: () => sandbox.read(sandbox.planPath) })
}

function keepEvidence(): void {
  const folder = `${sandbox.root}-evidence`
  cpSync(sandbox.home, folder, { recursive: true })
  writeFileSync(join(folder, "soak.json"), JSON.stringify({ ...log, promised: [...log.promised] }))
  console.log(`The Pis' home folder, and what the soak saw, are in ${folder}`)
}

try {
  await Promise.all([
    ...PROJECTS.map((_, slot) => repeat(200, 700, () => schedule(slot))),
    repeat(1000, 4000, disturb),
    repeat(500, 8000, edit),
    repeat(15_000, 25_000, failProvider),
    repeat(500, 3000, addNews),
    repeat(3000, 7000, saveMarker),
    repeat(0, 0, liftBrake),
    ...workInRepository(),
  ])
  // The brake has let few jobs finish, so the work in the repository and the kills go on without it. A busy machine gets longer.
  allow(1e6)
  isOver = () => Date.now() >= endMs + (proposals.hasEachDecision() ? SECONDS / 2 : SECONDS * 2) * 1000
  await Promise.all([repeat(2000, 8000, disturb), ...workInRepository()])
  await drain()
  await proposals.review((line) => type(0, line))

  const faults = [...faultsIn(log, sandbox.read(sandbox.planPath), sandbox.read(ran)), ...proposals.faults]
  if (log.promised.size < MIN_ENTRIES) faults.push(`only ${log.promised.size} entries`)
  const prompts = (text: string): number =>
    log.answered.filter(({ last }) => last.role === "user" && last.text.includes(text)).length
  console.log({
    entries: log.promised.size,
    requests: sandbox.model.requests.length,
    retries: prompts("This is a retry"),
    kills: log.killsMs.length,
    ...counts,
    news: log.news.length,
    markers: log.markers.length,
    markerRuns: prompts("mark-"),
    proposals: proposals.counts,
    refusals,
    faults,
  })
  if (faults.length > 0) keepEvidence()
  process.exitCode = faults.length > 0 ? 1 : 0
} finally {
  await sandbox.dispose()
}
