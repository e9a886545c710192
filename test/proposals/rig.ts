// A repository in the harness, and a model that changes its files as each action says.
import { Effect, Random } from "effect"
import {
  type Harness,
  type HarnessOptions,
  HOME,
  makeHarness,
  type ScriptedRepository,
  type Turn,
} from "../../src/testing/index.ts"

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

/** Every file of the project, with its mode or its target, and every folder. */
export const everything = (machine: Harness) =>
  machine.files(
    Effect.fnUntraced(function* (fs) {
      const found: Record<string, string> = {}
      for (const name of (yield* fs.readDirectory(APP, { recursive: true })).sort()) {
        const { type, mode } = yield* fs.lstat(`${APP}/${name}`)
        found[name] = type === "File" ? `${mode} ${yield* fs.readFileString(`${APP}/${name}`)}` : type
      }
      return found
    }),
  )

/** A job has edited, deleted and added files, and turned one into a folder, and the user has edited other lines since. */
export const proposed = Effect.fnUntraced(function* () {
  const fates = yield* Effect.forEach([0, 1, 2, 3], () =>
    Random.choice(["edited", "both", "deleted", "added", "folder", "user"] as const),
  )
  const lines = (...changed: Array<string>) => [0, 1, 2].map((n) => `${changed[n] ?? `old ${n}`}\n`).join("")
  const world = yield* repoWorld(
    Object.fromEntries(fates.flatMap((fate, n) => (fate === "added" ? [] : [[`d${n}/f`, lines()]]))),
  )
  world.machine.scripts.model = Effect.fnUntraced(function* ({ touch }) {
    yield* touch("bash", "always", "new\n")
    for (const [n, fate] of fates.entries()) {
      if (fate !== "user")
        yield* touch("bash", `d${n}/f`, fate === "deleted" || fate === "folder" ? undefined : lines("job"))
      if (fate === "folder") yield* touch("bash", `d${n}/f/inner`, "inner\n")
    }
    return "Done."
  }, Effect.orDie)
  yield* world.job("Work")
  for (const [n, fate] of fates.entries()) {
    if (fate === "both" || fate === "user") yield* world.save(`d${n}/f`, lines("old 0", "mine"))
    if (fate === "both") yield* world.machine.files((fs) => fs.chmod(`${APP}/d${n}/f`, 0o640))
  }
  return world
})
