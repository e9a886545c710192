// A client for one real Pi in RPC mode, which keeps everything that Pi says.
import type { ChildProcessWithoutNullStreams } from "node:child_process"
import type {
  JsonAgentSessionEvent,
  RpcCommand,
  RpcExtensionUIRequest,
  RpcResponse,
  RpcSessionState,
} from "@earendil-works/pi-coding-agent"
import { type Condition, type Truthy, waitFor } from "./wait.ts"

interface ExtensionError {
  readonly type: "extension_error"
  readonly error: string
}

/** `atMs` is when it arrived, by the wall clock. */
export type PiEvent = (JsonAgentSessionEvent | RpcExtensionUIRequest | ExtensionError) & { readonly atMs: number }
export type Dialog = Extract<RpcExtensionUIRequest, { method: "select" | "confirm" | "input" | "editor" }>
/** A boolean for `confirm` and a string for the rest. `undefined` dismisses the dialog. */
export type Answer = boolean | string | undefined

type DataOf<Type> = Extract<RpcResponse, { command: Type; success: true }> extends { data: infer Data } ? Data : void

export class Pi {
  readonly events: Array<PiEvent> = []
  readonly notices: Array<string> = []
  readonly dialogs: Array<Dialog> = []
  /** What is on show now, by key. */
  readonly statuses = new Map<string, string | undefined>()
  readonly widgets = new Map<string, ReadonlyArray<string> | undefined>()
  /** Answers dialogs. May be replaced at any time. */
  answer: (dialog: Dialog) => Answer | Promise<Answer> = () => undefined
  stderr = ""
  readonly pid: number
  /** The exit code, or the signal that ended it. */
  readonly exited: Promise<number | string>

  readonly #child: ChildProcessWithoutNullStreams
  readonly #waiting = new Map<string | undefined, (response: RpcResponse) => void>()
  #hasExited = false
  #lastId = 0

  constructor(child: ChildProcessWithoutNullStreams) {
    this.#child = child
    this.pid = child.pid!
    this.exited = new Promise((resolve) =>
      child.on("exit", (code, signal) => {
        this.#hasExited = true
        resolve(code ?? signal!)
      }),
    )
    child.stdin.on("error", (error) => (this.stderr += `[stdin: ${error.message}]\n`))
    child.stderr.setEncoding("utf8").on("data", (text: string) => (this.stderr += text))
    // Not `readline`, which also splits at U+2028 inside a JSON string.
    let rest = ""
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      const lines = (rest + text).split("\n")
      rest = lines.pop()!
      for (const line of lines) this.#receive(JSON.parse(line))
    })
  }

  /** Gives the response's data. Rejects if Pi refuses the command, or exits first. */
  async send<Command extends RpcCommand>(command: Command): Promise<DataOf<Command["type"]>> {
    const id = String(++this.#lastId)
    const answered = new Promise<RpcResponse>((resolve) => this.#waiting.set(id, resolve))
    this.#write({ ...command, id })
    const response = await Promise.race([answered, this.exited])
    if (typeof response !== "object") throw new Error(`Pi exited (${response}) in ${command.type}\n${this.describe()}`)
    if (!response.success) throw new Error(response.error)
    return ("data" in response ? response.data : undefined) as DataOf<Command["type"]>
  }

  /** Types a prompt or a `/command`, waits until Pi has dealt with it, and gives the notices that came meanwhile. */
  async prompt(message: string): Promise<Array<string>> {
    const [noticesBefore, settledBefore] = [this.notices.length, this.eventsOf("agent_settled").length]
    // As a follow-up, so that it does not fail when a wake-up happens to be running.
    const { disposition } = await this.send({ type: "prompt", message, streamingBehavior: "followUp" })
    if (disposition !== "handled") await this.waitFor(() => this.eventsOf("agent_settled").length > settledBefore)
    return this.notices.slice(noticesBefore)
  }

  eventsOf<Type extends PiEvent["type"]>(type: Type): Array<Extract<PiEvent, { type: Type }>> {
    return this.events.filter((event): event is Extract<PiEvent, { type: Type }> => event.type === type)
  }

  waitFor<A>(condition: Condition<A>, timeoutMs?: number): Promise<Truthy<A>> {
    return waitFor(condition, { timeoutMs, context: () => this.describe(), hopeless: () => this.#hasExited })
  }

  state(): Promise<RpcSessionState> {
    return this.send({ type: "get_state" })
  }

  async newSession(): Promise<void> {
    await this.send({ type: "new_session" })
  }

  abort(): Promise<void> {
    return this.send({ type: "abort" })
  }

  /** An orderly shutdown. */
  quit(): Promise<number | string> {
    this.#child.stdin.end()
    return this.exited
  }

  /** Only sends the signal: await `exited` for one that ends Pi. */
  kill(signal: NodeJS.Signals = "SIGKILL"): void {
    this.#child.kill(signal)
  }

  describe(): string {
    const recent = this.events.filter((event) => event.type !== "message_update").slice(-12)
    return [
      `Pi ${this.pid} ${this.#hasExited ? "has exited" : "is running"}`,
      `notices: ${JSON.stringify(this.notices)}`,
      `statuses: ${JSON.stringify([...this.statuses])}`,
      `extension errors: ${JSON.stringify(this.eventsOf("extension_error"))}`,
      `stderr: ${this.stderr}`,
      ...recent.map((event) => JSON.stringify(event).slice(0, 300)),
    ].join("\n")
  }

  #write(record: object): void {
    this.#child.stdin.write(`${JSON.stringify(record)}\n`)
  }

  #receive(record: RpcResponse | PiEvent): void {
    if (record.type === "response") {
      this.#waiting.get(record.id)?.(record)
      this.#waiting.delete(record.id)
      return
    }
    this.events.push({ ...record, atMs: Date.now() })
    if (record.type !== "extension_ui_request") return
    if (record.method === "notify") this.notices.push(record.message)
    else if (record.method === "setStatus") this.statuses.set(record.statusKey, record.statusText)
    else if (record.method === "setWidget") this.widgets.set(record.widgetKey, record.widgetLines)
    else if (record.method !== "setTitle" && record.method !== "set_editor_text") void this.#answer(record)
  }

  async #answer(dialog: Dialog): Promise<void> {
    this.dialogs.push(dialog)
    const value = await this.answer(dialog)
    const fields =
      value === undefined ? { cancelled: true } : typeof value === "boolean" ? { confirmed: value } : { value }
    this.#write({ type: "extension_ui_response", id: dialog.id, ...fields })
  }
}
