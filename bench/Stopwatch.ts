// Times commands in real Pi. Each answer is checked, so that no refusal passes for speed.
import { call } from "../test/support/model.ts"
import type { Sandbox } from "../test/support/pi.ts"
import type { Pi } from "../test/support/rpc.ts"
import { timed } from "./copies.ts"
import { median, probe } from "./probe.ts"
import { callTool } from "./wakeups.ts"

/** A command that prints the time, in nanoseconds. */
export const STAMP = "date +%s%N"

/** The median of each row, in milliseconds. */
export type Figures = ReadonlyMap<string, number>

export function mustMatch(name: string, said: string, expected: RegExp): void {
  if (!expected.test(said)) throw new Error(`${name} said: ${said.slice(0, 500)}`)
}

/** Times things in one Pi, each under the name of its row. */
export class Stopwatch {
  readonly #times = new Map<string, Array<number>>()
  readonly #sandbox: Sandbox
  readonly #pi: Pi

  constructor(sandbox: Sandbox, pi: Pi) {
    this.#sandbox = sandbox
    this.#pi = pi
  }

  add(name: string, tookMs: number): void {
    this.#times.set(name, [...(this.#times.get(name) ?? []), tookMs])
  }

  /** From the command to its answer, which it gives. */
  async command(name: string, line: string, expected: RegExp): Promise<string> {
    let notices: Array<string> = []
    this.add(name, await timed(async () => (notices = await this.#pi.prompt(line))))
    // Other news may come meanwhile.
    const said = notices.find((notice) => expected.test(notice)) ?? notices.join()
    mustMatch(name, said, expected)
    return said
  }

  /** From the act to the model's next request. */
  async untilRequest(name: string, act: () => unknown): Promise<void> {
    const { requests } = this.#sandbox.model
    const [earlier, beganMs] = [requests.length, Date.now()]
    await act()
    const request = await this.#pi.waitFor(() => requests[earlier])
    this.add(name, request.atMs - beganMs)
  }

  /** From the model's latest request to the time that a command has written into `file` with `STAMP`. */
  async untilStamp(name: string, file: string): Promise<void> {
    const stamp = await this.#pi.waitFor(() => /^\d+\n$/.exec(this.#sandbox.read(file))?.[0])
    this.add(name, Number(stamp) / 1e6 - this.#sandbox.model.requests.at(-1)!.atMs)
    this.#sandbox.write(file, "")
  }

  /** From the tool's start to its end. */
  async tool(args: { action: string; index: number; input?: string }, expected: RegExp): Promise<void> {
    const name = `The tool's ${args.action}`
    await callTool(this.#sandbox, this.#pi, call("wakeup", args))
    mustMatch(name, this.#sandbox.model.requests.at(-1)!.last.text, expected)
    this.add(name, (await probe(this.#pi)).toolMs.at(-1)!)
  }

  /** From spawn to exit. */
  async print(name: string, args: ReadonlyArray<string>, expected: RegExp): Promise<void> {
    const command = this.#sandbox.piCommand({ args: ["-p", ...args] })
    let said = ""
    this.add(name, await timed(async () => (said = await this.#sandbox.exec(command))))
    mustMatch(name, said, expected)
  }

  figures(): Figures {
    return new Map([...this.#times].map(([name, times]) => [name, median(times)]))
  }
}
