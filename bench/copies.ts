// Measures a background job's copy, and the commands that decide about its proposal, in real Pi with real git.
import { setTimeout as sleep } from "node:timers/promises"
import { Repo, working } from "../test/pi/repo-rig.ts"
import { CHECKOUT, type Sandbox } from "../test/support/pi.ts"
import type { Pi } from "../test/support/rpc.ts"
import { median, probe, PROBE } from "./probe.ts"
import { inSandbox } from "./wakeups.ts"

const JOBS = 7
const LONG_MS = 600_000

/** Small files, ten to a folder, with an edit and a new file that are not committed. */
export async function repoOf(sandbox: Sandbox, count: number): Promise<Repo> {
  const files = Array.from({ length: count }, (_, n) => [
    `src/${Math.floor(n / 1000)}/${Math.floor(n / 10)}/f${n}.ts`,
    `export const value = ${n}\n\n// The end\n`,
  ])
  await sandbox.exec(["git", "config", "--global", "gc.auto", "0"])
  const repo = await Repo.create(sandbox, Object.fromEntries(files))
  // Git reads a file again for as long as it is no older than the index.
  await sleep(1100)
  await repo.sh("git gc -q; git update-index --really-refresh; echo mine >> AGENTS.md; echo draft > draft.txt")
  return repo
}

export const timed = async (work: () => Promise<unknown>): Promise<number> => {
  const beganMs = performance.now()
  await work()
  return performance.now() - beganMs
}

export const cardCount = (pi: Pi): number =>
  pi.eventsOf("entry_appended").filter(({ entry }) => entry.type === "custom").length

/** Runs one job that makes this call of `bash`. Gives the times from its claim to its first request, and from its last to its card. */
export async function runJob(
  pi: Pi,
  sandbox: Sandbox,
  flag: string,
  command: string,
): Promise<{ index: number; startMs: number; endMs: number }> {
  const { model } = sandbox
  model.script = working({ Task: [command] })
  const [requests, cards] = [model.requests.length, cardCount(pi)]
  const index = Number(/Scheduled #(\d+)/.exec((await pi.prompt(`/wakeup ${flag} in 1h | Task`)).join())![1])
  const beganMs = Date.now()
  await pi.prompt(`/wakeup run ${index}`)
  await pi.waitFor(() => cardCount(pi) > cards, LONG_MS)
  return { index, startMs: model.requests[requests]!.atMs - beganMs, endMs: Date.now() - model.requests.at(-1)!.atMs }
}

export const openPi = async (sandbox: Sandbox): Promise<Pi> => {
  sandbox.configure({ wakeup: { maxUnattendedRuns: 1e6 } })
  const pi = await sandbox.start({ extensions: [sandbox.write("probe.js", PROBE), CHECKOUT] })
  await pi.waitFor(() => pi.statuses.has("wakeup"))
  await pi.prompt("/probe-reset")
  return pi
}

const mustSay = async (pi: Pi, command: string, words: string): Promise<void> => {
  const said = (await pi.prompt(`/wakeup ${command}`)).join()
  if (!said.includes(words)) throw new Error(`/wakeup ${command} said: ${said.slice(0, 300)}`)
}

export interface CopyFigures {
  readonly worktreeMs: number
  /** What the copy adds, against the same job with `--here`. */
  readonly firstMs: number
  readonly readyMs: number
  readonly storeMs: number
  readonly commandMs: ReadonlyArray<number>
  readonly stallMs: number
}

export const measureCopies = (count: number): Promise<CopyFigures> =>
  inSandbox(async (sandbox) => {
    const repo = await repoOf(sandbox, count)
    const pi = await openPi(sandbox)
    const change = "sed -i s/value/other/ src/0/?/*.ts"
    const first = await runJob(pi, sandbox, "--background", change)
    const rounds = []
    for (let round = 0; round < JOBS; round++) {
      const worktreeMs = await timed(() => repo.sh(`git worktree add -q --detach ../tree${round}`))
      await repo.sh(`git worktree remove --force ../tree${round}`)
      // The machine is still busy with that for a moment.
      await repo.sh("sync")
      await pi.prompt("/probe-reset")
      const here = await runJob(pi, sandbox, "--here", "true")
      const copy = await runJob(pi, sandbox, "--background", change)
      const commandMs = [
        await timed(() => mustSay(pi, `diff ${copy.index}`, "+1 -1")),
        await timed(() => mustSay(pi, `keep ${copy.index}`, "and 92 more")),
        await timed(() => mustSay(pi, `undo ${copy.index}`, "and 92 more")),
      ]
      rounds.push({ worktreeMs, here, copy, commandMs, stallMs: (await probe(pi)).stallMs })
    }
    const hereMs = median(rounds.map(({ here }) => here.startMs))
    return {
      worktreeMs: median(rounds.map(({ worktreeMs }) => worktreeMs)),
      firstMs: first.startMs - hereMs,
      readyMs: median(rounds.map(({ copy }) => copy.startMs)) - hereMs,
      storeMs: median(rounds.map(({ copy, here }) => copy.endMs - here.endMs)),
      commandMs: [0, 1, 2].map((at) => median(rounds.map(({ commandMs }) => commandMs[at]!))),
      stallMs: Math.max(...rounds.map(({ stallMs }) => stallMs)),
    }
  })

/** Each job changes one file and commits it, and no proposal is decided. */
export const diskAfterJobs = (jobs: number): Promise<{ copyMb: number; jobsMb: number }> =>
  inSandbox(async (sandbox) => {
    await repoOf(sandbox, 5000)
    const pi = await openPi(sandbox)
    for (let job = 0; job < jobs; job++)
      await runJob(pi, sandbox, "--background", `echo ${job} >> src/0/0/f0.ts; git commit -qam job`)
    const mb = async (folder: string): Promise<number> =>
      Number.parseInt(await sandbox.exec(["du", "-sk", `${sandbox.agentDir}/wakeup/${folder}`])) / 1024
    return { copyMb: await mb("copies"), jobsMb: await mb("jobs") }
  })

export const LARGE = {
  "10,000 new files": "mkdir -p many/{0..99}; for n in {0..9999}; do echo $n > many/$((n / 100))/$n.txt; done",
  "A new file of 1 GB": "head -c 1G /dev/urandom > large.bin",
}

export const measureLarge = (command: string): Promise<{ jobMs: number; keepMs: number; stallMs: number }> =>
  inSandbox(async (sandbox) => {
    await repoOf(sandbox, 100)
    const pi = await openPi(sandbox)
    const { endMs: jobMs } = await runJob(pi, sandbox, "--background", command)
    const keepMs = await timed(() => mustSay(pi, "keep 0", "Kept #0"))
    return { jobMs, keepMs, stallMs: (await probe(pi)).stallMs }
  })
