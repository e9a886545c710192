// A repository in the harness, and a model that changes its files as each action says.
import { Effect } from "effect"
import { type HarnessOptions, HOME, makeHarness, type ScriptedRepository, type Turn } from "../../src/testing/index.ts"

export const APP = `${HOME}/app`

/** `files` are committed on `main`. */
export const repoWorld = Effect.fnUntraced(function* (
  files: Record<string, string> = {},
  options: HarnessOptions = {},
) {
  const machine = yield* makeHarness(options)
  const committed = { "AGENTS.md": "", ...files }
  const repository: ScriptedRepository = { branch: "main", commits: { main: committed } }
  machine.git.repositories.set(APP, repository)
  for (const [file, text] of Object.entries(committed)) yield* machine.write(`${APP}/${file}`, text)
  const inCopy = (turn: Turn, file: string) =>
    Effect.orElseSucceed(machine.fs.readFileString(`${turn.cwd}/${file}`), () => "")

  /** An action such as `a.txt: old > new; NEEDS_YOU` replaces text through `bash`, and then says what is left over. */
  machine.scripts.model = Effect.fnUntraced(function* (turn) {
    let answer = "Done."
    for (const part of (turn.text.split("\n")[1] ?? "").split("; ")) {
      const [, file, from = "", to = ""] = /^(\S+): (\S*) ?> (\S+)$/.exec(part) ?? []
      const text = file === undefined ? "" : yield* inCopy(turn, file)
      if (part === "fail") return yield* Effect.fail("400 Bad request")
      if (file === undefined) answer = part
      else yield* Effect.orDie(turn.touch("bash", file, from ? text.replace(from, to) : `${text}${to}\n`))
    }
    return answer
  })
  const pi = yield* machine.start()
  const wakeup = (line: string) => pi.command(`/wakeup ${line}`)
  return {
    machine,
    pi,
    repository,
    inCopy,
    wakeup,
    job: (action: string, flags = "") => wakeup(`--background ${flags} now | ${action}`),
    read: (file: string) => machine.read(`${APP}/${file}`),
    save: (file: string, text: string) => machine.write(`${APP}/${file}`, text),
    runs: (list = "inbox") => Effect.map(wakeup(`${list} --json`), (json) => JSON.parse(json).runs),
  }
})
