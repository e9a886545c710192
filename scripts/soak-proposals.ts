// The soak's git repository: jobs change a copy of it, while the user writes in the same file and decides on their proposals.
import { appendFileSync, existsSync } from "node:fs"
import { join } from "node:path"
import { Repo } from "../test/pi/repo-rig.ts"
import { call, type ModelRequest, type Reply } from "../test/support/model.ts"
import type { Sandbox } from "../test/support/pi.ts"

const WORK = "work.txt"
const MAX_CHANGES = 1000
/** Each job has a line of its own to fill in, so no proposal has a reason to overlap. */
const FIRST_TEXT = Array.from({ length: MAX_CHANGES }, (_, number) => `place-${number}.\n`).join("")
/** Of each kind, or the soak has shown too little. */
const MIN_DECISIONS = 5
const CONFIRMATIONS = { keep: "Kept", undo: "Undid", discard: "Discarded" }

type Verb = keyof typeof CONFIRMATIONS
/** Types a line in a Pi, and gives the answer. */
type Ask = (line: string) => Promise<string>

/** A job's task: to make the file `<name>.txt`, and to put its name in the user's file. */
interface Change {
  readonly name: string
  readonly command: string
  /** Its entry's number, if a Pi has confirmed that. */
  index?: string | undefined
  isMade: boolean
  /** From when `keep` is typed until an `undo` is confirmed. */
  mayBeKept: boolean
}

const anyOf = <A>(items: ReadonlyArray<A>): A | undefined => items[Math.floor(Math.random() * items.length)]

export class Proposals {
  readonly faults = new Set<string>()
  readonly counts = { jobs: 0, ownLines: 0, commits: 0, keep: 0, undo: 0, discard: 0, refused: 0 }
  readonly #repo: Repo
  readonly #changes: Array<Change> = []
  readonly #ownLines: Array<string> = []
  /** The user's lines that a job is to rewrite. No two jobs get the same one. */
  readonly #givenAway = new Set<string>()

  private constructor(repo: Repo) {
    this.#repo = repo
  }

  static async create(sandbox: Sandbox, project: string): Promise<Proposals> {
    return new Proposals(await Repo.create(sandbox, { [WORK]: FIRST_TEXT }, project))
  }

  /** `book` schedules a job with this name in its action. The job may also stash, commit or rewrite the user's work. */
  async schedule(book: (name: string) => Promise<string>): Promise<void> {
    const number = this.#changes.length
    if (number === MAX_CHANGES) return
    const name = `change-${number}`
    const line = this.#ownLines.findLast((one) => !this.#givenAway.has(one))
    const edit = `echo ${name} > ${name}.txt; perl -pi -e 's/^place-${number}[.]/${name}./' ${WORK}`
    const rewrite = `${edit}; perl -pi -e 's/^\\Q${line}\\E/rewritten-${number}./' ${WORK}`
    const steps = anyOf([edit, rewrite, `git stash -qu; ${edit}`, `${edit}; git add -A; git commit -qm ${name}`])
    const change: Change = { name, command: `${steps}; echo made`, isMade: false, mayBeKept: false }
    if (line && steps === rewrite) this.#givenAway.add(line)
    this.#changes.push(change)
    change.index = /Scheduled #(\d+)/.exec(await book(name))?.[1]
  }

  /** The model's call, if the request is for a change. A retry does not repeat it, so work that a kill has lost shows. */
  callFor({ messages }: ModelRequest): Reply | undefined {
    const name = /^job-\d+ (change-\d+)$/m.exec(messages[0]?.text ?? "")?.[1]
    const change = this.#changes.find((one) => one.name === name)
    if (!change) return undefined
    const isMade = messages.some(({ role, text }) => role === "tool" && /^made$/m.test(text))
    change.isMade ||= isMade
    return isMade ? undefined : call("bash", { command: change.command })
  }

  /** It appends, since a save of a whole buffer could itself undo a `keep`. */
  write(): void {
    const line = `mine-${this.counts.ownLines++}.`
    appendFileSync(join(this.#repo.cwd, WORK), `${line}\n`)
    this.#ownLines.push(line)
    this.#checkNothingUnasked()
  }

  async commit(): Promise<void> {
    await this.#repo.sh(`git commit -q --allow-empty -m mine ${WORK}`)
    this.counts.commits++
  }

  async decide(ask: Ask): Promise<void> {
    const change = anyOf(this.#changes.filter(({ index, isMade }) => index !== undefined && isMade))
    if (!change) return
    const verb = anyOf<Verb>(change.mayBeKept ? ["undo", "undo", "keep"] : ["keep", "keep", "discard"])!
    const { isConfirmed } = await this.#type(ask, verb, change)
    this.counts[isConfirmed ? verb : "refused"]++
  }

  hasEachDecision(): boolean {
    const { keep, undo, discard } = this.counts
    return Math.min(keep, undo, discard) >= MIN_DECISIONS
  }

  /** Once all is calm, every change can be kept, and undoing them all leaves just what the user wrote. */
  async review(ask: Ask): Promise<void> {
    const promised = this.#changes.filter(({ index }) => index !== undefined)
    this.counts.jobs = promised.length
    for (const change of promised) {
      const { isConfirmed, reply } = await this.#type(ask, "keep", change)
      if (!isConfirmed && !reply.includes("in your files already"))
        this.faults.add(`cannot be kept: ${change.name}: ${reply}`)
    }
    for (const change of promised) this.#checkKept(change)
    for (const change of promised) {
      const { isConfirmed, reply } = await this.#type(ask, "undo", change)
      if (!isConfirmed) this.faults.add(`cannot be undone: ${change.name}: ${reply}`)
    }
    const text = this.#repo.read(WORK)
    for (const line of this.#ownLines) if (!text.includes(line)) this.faults.add(`lost: ${line}`)
    if (text !== FIRST_TEXT + this.#ownLines.map((line) => `${line}\n`).join(""))
      this.faults.add(`${WORK} is not as the user wrote it`)
    if ((await this.#repo.sh("git stash list; git log --all --format=%s --grep=change-")) !== "")
      this.faults.add("a job's stash or commit is in the user's repository")
    if (!this.hasEachDecision()) this.faults.add("few decisions were confirmed while Pis were being killed")
  }

  async #type(ask: Ask, verb: Verb, change: Change): Promise<{ isConfirmed: boolean; reply: string }> {
    if (verb === "keep") change.mayBeKept = true
    const reply = await ask(`/wakeup ${verb} ${change.index}`)
    const isConfirmed = new RegExp(`^${CONFIRMATIONS[verb]} #${change.index}\\b`, "m").test(reply)
    if (isConfirmed && verb === "keep") this.#checkKept(change)
    if (isConfirmed && verb === "undo") change.mayBeKept = false
    this.#checkNothingUnasked()
    return { isConfirmed, reply }
  }

  /** Whether the checkout has the change's file, and whether it has its line. */
  #partsOf({ name }: Change, text: string): Array<boolean> {
    return [existsSync(join(this.#repo.cwd, `${name}.txt`)), text.includes(`${name}.`)]
  }

  #checkKept(change: Change): void {
    if (this.#partsOf(change, this.#repo.read(WORK)).includes(false))
      this.faults.add(`kept, and missing: ${change.name}`)
  }

  #checkNothingUnasked(): void {
    const text = this.#repo.read(WORK)
    for (const change of this.#changes.filter(({ mayBeKept }) => !mayBeKept))
      if (this.#partsOf(change, text).includes(true)) this.faults.add(`in the checkout, and not kept: ${change.name}`)
  }
}
