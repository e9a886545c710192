// Measures one marker's job, under the default settings, from its save to its card.
import { cardNumber, markerProject, requestOf } from "../test/pi/markers-rig.ts"
import { call } from "../test/support/model.ts"
import { Sandbox } from "../test/support/pi.ts"
import { median } from "./probe.ts"

export interface JobFigures {
  /** From spawning a Pi with no extension to its first reply. */
  readonly bareStartMs: number
  /** From the save of a finished sentence to the model's first request. */
  readonly requestMs: number
  readonly requests: number
  readonly bytes: number
}

const ROUNDS = 7

/** Each figure is a median. The model makes one edit, and ends the job with it. */
export async function measureMarkerJob(lines: number): Promise<JobFigures> {
  const [sandbox, bare] = [await Sandbox.create(), await Sandbox.create({ loadPackage: false })]
  try {
    const code = Array.from({ length: lines }, (_, n) => `export const value${n} = compute(${n})\n`).join("")
    const project = await markerProject(sandbox, { "a.ts": code }, { debounceMs: undefined })
    sandbox.model.script = (request) => {
      const edits = [{ oldText: `// LLM! ${requestOf(request).text}\n`, newText: "" }]
      return call("edit", { path: "a.ts", edits, done: "Done." })
    }
    const pi = await project.start()
    const rounds: Array<JobFigures> = []
    for (let round = 1; round <= ROUNDS; round++) {
      const beganMs = performance.now()
      const barePi = await bare.start()
      const bareStartMs = performance.now() - beganMs
      await barePi.quit()

      const earlier = sandbox.model.requests.length
      const savedMs = Date.now()
      project.save("a.ts", `// LLM! make change ${round}.\n${code}`)
      await cardNumber(pi, round)
      const requests = sandbox.model.requests.slice(earlier)
      const bytes = requests.reduce((sum, { body }) => sum + Buffer.byteLength(body), 0)
      rounds.push({ bareStartMs, requestMs: requests[0]!.atMs - savedMs, requests: requests.length, bytes })
    }
    const middle = (key: keyof JobFigures): number => median(rounds.map((figures) => figures[key]))
    return {
      bareStartMs: middle("bareStartMs"),
      requestMs: middle("requestMs"),
      requests: middle("requests"),
      bytes: middle("bytes"),
    }
  } finally {
    await Promise.all([sandbox.dispose(), bare.dispose()])
  }
}
