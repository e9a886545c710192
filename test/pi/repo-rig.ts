// Real git repositories for real Pi, and a model that works as real ones do: through `bash`, `edit` and `write`.
import { createHash } from "node:crypto"
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs"
import { join } from "node:path"
import { call, type ModelRequest, type Reply, type Script } from "../support/model.ts"
import type { Sandbox, StartOptions } from "../support/pi.ts"

/** A string is a `bash` command. A function may hold the turn open, or do something as the user meanwhile. */
export type Step = string | Reply | ((request: ModelRequest) => Step | Promise<Step>)

/** Does the steps that are filed under a wake-up's action, one in each response, and then says "Done.". */
export const working =
  (tasks: Record<string, ReadonlyArray<Step>>): Script =>
  async (request) => {
    const at = request.messages.findLastIndex(({ role }) => role === "user")
    const action = request.messages[at]!.text.split("\n")[1] ?? ""
    let step = tasks[action]?.[request.messages.slice(at).filter(({ role }) => role === "assistant").length]
    while (typeof step === "function") step = await step(request)
    return typeof step === "string" ? call("bash", { command: step }) : (step ?? "Done.")
  }

export const say = (text: string): Reply => ({ text })

export class Repo {
  readonly sandbox: Sandbox
  readonly cwd: string

  constructor(sandbox: Sandbox, cwd: string) {
    this.sandbox = sandbox
    this.cwd = cwd
  }

  /** `~/app`, on `main`, with these files committed. */
  static async create(sandbox: Sandbox, files: Record<string, string> = {}, name = "app"): Promise<Repo> {
    const repo = new Repo(sandbox, sandbox.project(name, files))
    await repo.sh("git init -q -b main && git add -A && git commit -qm first")
    return repo
  }

  sh = (script: string): Promise<string> => this.sandbox.exec(["bash", "-ec", script], { cwd: this.cwd })
  read = (file: string): string => this.sandbox.read(join(this.cwd, file))
  write = (file: string, text: string): string => this.sandbox.write(join(this.cwd, file), text)

  /** Gives it the bare remote `origin`, and pushes what is checked out. */
  addRemote = (): Promise<string> =>
    this.sh(
      "git init -q --bare -b main ../remote.git && git remote add origin ../remote.git && git push -qu origin HEAD",
    )

  /** `pi -p "/wakeup …"`. Gives all that it printed, after `ERROR` if it failed. */
  async wakeup(line: string): Promise<string> {
    const { code, stdout, stderr } = await this.sandbox.print(`/wakeup ${line}`, { cwd: this.cwd })
    return `${code === 0 ? "" : "ERROR "}${stdout}${stderr}`
  }

  /** Gives the cards, with the changed files by name alone. */
  async runDue(options: StartOptions = {}): Promise<string> {
    const command = this.sandbox.piCommand({ args: ["-p", "--wakeup-run-due"] })
    const { stdout, stderr } = await this.sandbox.run(command, { cwd: this.sandbox.home, ...options })
    return (stdout + stderr).replace(/^Changed .*/gm, (files) => files.replace(/ [+-]\d+/g, ""))
  }

  /** Schedules the steps as one job and runs it. Gives its card. */
  async job(steps: ReadonlyArray<Step>, flags = "--background"): Promise<string> {
    this.sandbox.model.script = working({ Task: steps })
    const reply = await this.wakeup(`${flags} now | Task`)
    return reply.startsWith("ERROR") ? reply : this.runDue()
  }

  /** What each call of a tool gave, in the latest conversation. */
  results = (): Array<string> =>
    this.sandbox.model.requests.at(-1)!.messages.flatMap(({ role, text }) => (role === "tool" ? [text.trim()] : []))

  prompt = (): string => this.sandbox.model.requests.at(-1)!.messages.findLast(({ role }) => role === "user")!.text

  /** The top of the copy. */
  copy = (): string => /private copy of .*, at (.*?)\. The user/.exec(this.prompt())![1]!

  /** Every file's bytes and mode, those in `.git` too. */
  fingerprint(folder = this.cwd): Record<string, string> {
    const print: Record<string, string> = {}
    for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
      if (entry.isDirectory()) continue
      const path = join(entry.parentPath, entry.name)
      const bytes = entry.isSymbolicLink() ? readlinkSync(path) : readFileSync(path)
      print[path.slice(folder.length + 1)] = `${lstatSync(path).mode} ${createHash("sha1").update(bytes).digest("hex")}`
    }
    return print
  }
}
