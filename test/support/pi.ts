// A scratch machine for real Pi: its own home, agent folder and projects, a scripted model, and no network or keys.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, dirname, join, resolve } from "node:path"
import { text } from "node:stream/consumers"
import { type Model, type Script, startModel } from "./model.ts"
import { Pi } from "./rpc.ts"

export const CHECKOUT = resolve(import.meta.dirname, "../..")
export const PI_DIR = join(CHECKOUT, "node_modules/@earendil-works/pi-coding-agent")

/** All that is inherited. Anything else might be a key, or tell Pi that it runs inside another. */
const INHERITED = /^(TMPDIR|TEMP|TMP|SystemRoot|SystemDrive|windir|ComSpec|PATHEXT|ProgramFiles.*)$/i
const QUIT_GRACE_MS = 5000

export type Env = Record<string, string | undefined>

export interface SandboxOptions {
  readonly script?: Script
  /** More about the models, as `models.json` has it. */
  readonly traits?: object
  /** Pi's global settings, over the sandbox's own. */
  readonly settings?: Record<string, unknown>
  /** Whether this checkout is installed as a package, which it is by default. It must have been built. */
  readonly loadPackage?: boolean
  readonly node?: string
  /** For `node`, before Pi's own arguments. */
  readonly nodeFlags?: ReadonlyArray<string>
  /** The program and arguments that start Pi, if not its npm command on `node`. */
  readonly pi?: ReadonlyArray<string>
  /** `TZ`, by default `UTC`. */
  readonly zone?: string
}

export interface StartOptions {
  /** By default the project `app`. */
  readonly cwd?: string
  readonly args?: ReadonlyArray<string>
  /** Paths for `-e`. */
  readonly extensions?: ReadonlyArray<string>
  readonly env?: Env
}

export interface Finished {
  readonly code: number | null
  readonly stdout: string
  readonly stderr: string
}

export class Sandbox {
  readonly root = realpathSync.native(mkdtempSync(join(tmpdir(), "rouse-")))
  readonly home = join(this.root, "home")
  readonly agentDir = join(this.home, ".pi", "agent")
  readonly planPath = join(this.agentDir, "WAKEUP.md")
  /** Where this platform keeps application state. */
  readonly stateDir = join(this.home, process.platform === "darwin" ? "Library/Application Support" : ".local/state")
  readonly model: Model
  readonly env: Env
  readonly #pi: ReadonlyArray<string>
  readonly #cleanUps: Array<() => Promise<unknown>> = []

  static async create(options: SandboxOptions = {}): Promise<Sandbox> {
    return new Sandbox(await startModel(options.script, options.traits), options)
  }

  private constructor(model: Model, options: SandboxOptions) {
    this.model = model
    const node = options.node ?? process.execPath
    this.#pi = options.pi ?? [node, ...(options.nodeFlags ?? []), join(PI_DIR, "dist/bundle/cli.js")]
    this.env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
      PATH: dirname(node) + delimiter + process.env.PATH,
      LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
      TZ: options.zone ?? "UTC",
      HOME: this.home,
      USERPROFILE: this.home,
      XDG_STATE_HOME: this.stateDir,
      LOCALAPPDATA: this.stateDir,
      PI_CODING_AGENT_DIR: this.agentDir,
      PI_OFFLINE: "1",
      // Bun would report a crash to its makers.
      DO_NOT_TRACK: "1",
    }
    this.write(join(this.home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
    this.write(join(this.agentDir, "models.json"), JSON.stringify(model.config))
    this.configure({
      defaultProvider: "scripted",
      defaultModel: "main",
      retry: { enabled: false },
      packages: options.loadPackage === false ? [] : [CHECKOUT],
      ...options.settings,
    })
  }

  /** Writes a file and its folders, and gives its path. Relative paths start at `root`. */
  write(path: string, content: string): string {
    const file = resolve(this.root, path)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, content)
    return file
  }

  /** A missing file reads as empty. */
  read(path: string): string {
    const file = resolve(this.root, path)
    return existsSync(file) ? readFileSync(file, "utf8") : ""
  }

  /** Replaces top-level keys of Pi's global settings. */
  configure(settings: Record<string, unknown>): void {
    const path = join(this.agentDir, "settings.json")
    this.write(path, JSON.stringify({ ...JSON.parse(this.read(path) || "{}"), ...settings }, null, 2))
  }

  /** Gives the folder `~/<name>`, which an `AGENTS.md` makes a project, after writing `files` into it. */
  project(name = "app", files: Record<string, string> = {}): string {
    const folder = join(this.home, name)
    if (!existsSync(folder)) this.write(join(folder, "AGENTS.md"), `# ${name}\n`)
    for (const [path, content] of Object.entries(files)) this.write(join(folder, path), content)
    return folder
  }

  /** The program and arguments that start Pi. */
  piCommand({ args = [], extensions = [] }: StartOptions): Array<string> {
    return [...this.#pi, ...args, ...extensions.flatMap((path) => ["-e", path])]
  }

  /** Starts Pi in RPC mode, and waits until it answers. */
  async start(options: StartOptions & { readonly answer?: Pi["answer"] } = {}): Promise<Pi> {
    const pi = new Pi(this.spawn([...this.piCommand(options), "--mode", "rpc"], options))
    if (options.answer) pi.answer = options.answer
    await pi.state()
    return pi
  }

  print(prompt: string, options: StartOptions = {}): Promise<Finished> {
    return this.run([...this.piCommand(options), "--print", prompt], options)
  }

  /** Runs any program to its end. */
  async run(command: ReadonlyArray<string>, options: StartOptions = {}): Promise<Finished> {
    const child = this.spawn(command, options)
    child.stdin.end()
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")])
    return { code: child.exitCode, stdout, stderr }
  }

  /** Like `run`, for a program that must succeed. Gives its output. */
  async exec(command: ReadonlyArray<string>, options: StartOptions = {}): Promise<string> {
    const { code, stdout, stderr } = await this.run(command, options)
    if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}\n${stdout}${stderr}`)
    return stdout
  }

  /** Starts any program, which `dispose` ends. */
  spawn([program, ...args]: ReadonlyArray<string>, options: StartOptions = {}): ChildProcessWithoutNullStreams {
    const child = spawn(program!, args, { cwd: options.cwd ?? this.project(), env: { ...this.env, ...options.env } })
    this.defer(() => end(child))
    return child
  }

  /** Adds to what `dispose` does, which is done last first. */
  defer(cleanUp: () => Promise<unknown>): void {
    this.#cleanUps.push(cleanUp)
  }

  async dispose(): Promise<void> {
    const errors: Array<unknown> = []
    this.#cleanUps.unshift(this.model.close)
    while (this.#cleanUps.length > 0) await this.#cleanUps.pop()!().catch((error) => errors.push(error))
    // The worker of a killed Pi may still be writing its session.
    rmSync(this.root, { recursive: true, force: true, maxRetries: 10 })
    if (errors.length > 0) throw errors[0]
  }
}

/** Asks first, because only an orderly Pi ends the commands that it started. */
async function end(child: ChildProcessWithoutNullStreams): Promise<void> {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return
  const exited = once(child, "exit")
  child.stdin.end()
  if (process.platform !== "win32") for (const signal of ["SIGCONT", "SIGTERM"] as const) child.kill(signal)
  const force = setTimeout(() => child.kill("SIGKILL"), QUIT_GRACE_MS)
  await exited
  clearTimeout(force)
}
