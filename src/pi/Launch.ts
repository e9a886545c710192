// How this Pi was started, and so how a worker is: the same Pi, with its flags, its trust and no tool that it lacks.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Schema from "effect/Schema"
import { isInside } from "../domain/Paths.ts"
import { THINKING_SUFFIX, type WorkerLane } from "../domain/runs/Lane.ts"
import { orMissing } from "../layers/Files.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { WorkerError } from "../services/Worker.ts"
import { CurrentSession, PiModules } from "./CurrentSession.ts"
import { WORKER_FLAG } from "./protocol.ts"

const BUILT_IN_TOOLS = ["read", "bash", "powershell", "edit", "write", "grep", "find", "ls"]
/** The one provider that Pi supplies as an extension, so that `--no-extensions` drops it. */
const LLAMA = "llama.cpp"

const NO_INSTRUCTIONS = {
  systemPrompt: undefined,
  appendSystemPrompt: [],
  skills: [],
  promptTemplates: [],
  noContextFiles: false,
}

/** Pi's own `package.json`. A program that has bundled Pi into itself has another in its place. */
const decodeManifest = Schema.decodeUnknownEffect(
  Schema.Struct({ piConfig: Schema.Unknown, bin: Schema.Record(Schema.String, Schema.String) }),
)

const each = (flag: string, values: ReadonlyArray<string>): Array<string> => values.flatMap((value) => [flag, value])
const list = (flag: string, values?: ReadonlyArray<string>): Array<string> =>
  values?.length ? [flag, values.join(",")] : []
const switches = (flags: Record<string, boolean | undefined>): Array<string> =>
  Object.keys(flags).filter((flag) => flags[flag])

const make = Effect.gen(function* () {
  const { agent } = yield* PiModules
  const { current, onOpen } = yield* CurrentSession
  const { agentDir, packageDir } = yield* Environment
  const fs = yield* FileSystem.FileSystem
  const { dirname, join, relative, resolve } = yield* Path.Path
  const files = yield* Files
  const script = process.argv[1] ?? ""
  // A compiled Pi is its own executable, and names a script that exists only inside it.
  const isCompiled = /\$bunfs|~BUN/.test(script)

  /** The arguments of a program that embeds Pi are its own, and mean nothing to Pi. */
  const piArgs = yield* Effect.all([fs.realPath(script), fs.realPath(agent.getPackageDir())]).pipe(
    Effect.match({ onSuccess: ([real, piDir]) => isInside(real, piDir), onFailure: () => isCompiled }),
    Effect.map((isPi) => agent.parseArgs(isPi ? process.argv.slice(2) : [])),
    Effect.cached,
  )

  let opened: { readonly cwd: string; readonly isTrusted: boolean | undefined } | undefined
  let thinking: string | undefined
  onOpen(({ ctx }) => {
    // Pi calls a folder trusted if it holds nothing that needs trust, and goes on saying so when a checkout brings something.
    const wasAsked =
      ctx.cwd === opened?.cwd ? opened.isTrusted !== undefined : agent.hasTrustRequiringProjectResources(ctx.cwd)
    opened = { cwd: ctx.cwd, isTrusted: wasAsked ? ctx.isProjectTrusted() : undefined }
  })

  /** What the user has decided about a folder for this Pi alone, by a flag or at its start. */
  const trustInThisPi = Effect.fnUntraced(function* (folder: string) {
    const cwd = opened && (yield* orMissing(fs.realPath(opened.cwd)))
    if (cwd === folder && opened?.isTrusted !== undefined) return opened.isTrusted
    const flag = (yield* piArgs).projectTrustOverride
    return flag && !(cwd && isInside(cwd, folder)) ? undefined : flag
  })

  const piProgram = Effect.gen(function* () {
    const folder = agent.getPackageDir()
    const { bin } = yield* decodeManifest(yield* files.readJson(join(folder, "package.json")))
    const [cli] = Object.values(bin)
    return isCompiled || cli === undefined ? [] : [join(folder, cli)]
  }).pipe(Effect.mapError(() => new WorkerError({ fault: "NoPi" })))

  /** The worker starts in another folder, so a relative path is made a full one. Anything else stays as it is. */
  const inFull = (values: ReadonlyArray<string | undefined> = []): Effect.Effect<Array<string>> =>
    Effect.forEach(
      values.filter((value) => value !== undefined),
      (value) =>
        Effect.match(fs.access(resolve(value)), {
          onSuccess: () => (value ? resolve(value) : value),
          onFailure: () => value,
        }),
    )

  const mayExist = (path: string): Effect.Effect<boolean> => Effect.orElseSucceed(fs.exists(path), () => true)
  /** An upgrade may remove the files of a program that is still running. */
  const isInstalled = Effect.zipWith(mayExist(process.execPath), mayExist(agent.getPackageDir()), (a, b) => a && b)

  let skillFiles: ReadonlyArray<string> = []
  /** Between two sessions, those of the last. */
  const skills = Effect.sync(() => {
    const listed = current()?.pi.getCommands()
    if (listed) skillFiles = listed.filter(({ source }) => source === "skill").map(({ sourceInfo }) => sourceInfo.path)
    return skillFiles
  })

  const contextFiles = Effect.fnUntraced(function* (root: string, file: string) {
    const folder = dirname(join(root, file))
    if (folder === root || (yield* piArgs).noContextFiles) return []
    return agent
      .loadProjectContextFiles({ cwd: folder, agentDir })
      .filter(({ path }) => isInside(dirname(dirname(path)), root) && isInside(folder, dirname(path)))
      .map(({ path, content }) => ({ path: relative(root, path), content }))
  })

  /** The arguments for `process.execPath` that start a worker. */
  const workerArgs = Effect.fnUntraced(function* (
    { marker, model, setup }: WorkerLane,
    isTrusted: boolean | undefined,
  ) {
    // Another project's job keeps this Pi's guards and limits, and is spared what this Pi was told about its own work.
    const given = yield* piArgs
    const args = setup?.variables ? { ...given, ...NO_INSTRUCTIONS } : given
    const pi = current()?.pi
    thinking = pi?.getThinkingLevel() ?? thinking
    // Between two sessions nothing says which tools are on, so none is.
    const active = pi?.getActiveTools() ?? []
    const toolsOff = BUILT_IN_TOOLS.filter((tool) => !active.includes(tool))
    const own = marker
      ? [
          "--no-extensions",
          "--no-skills",
          ...each("--skill", yield* skills),
          ...each("-e", [...(model?.startsWith(`${LLAMA}/`) ? [`builtin:${LLAMA}`] : []), ...marker.extensions]),
          ...list("--tools", marker.tools),
        ]
      : [
          // Our own extension guards the plan there, also if only the host's project has it installed.
          ...each("-e", [...(yield* inFull(args.extensions)), join(packageDir, "src", "extension.ts")]),
          ...each("--skill", yield* inFull(args.skills)),
          ...each("--prompt-template", yield* inFull(args.promptTemplates)),
          ...Array.from(args.unknownFlags, ([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`)),
          ...switches({
            "--no-extensions": args.noExtensions,
            "--no-skills": args.noSkills,
            "--no-mcp": args.noMcp,
            "--no-tools": args.noTools,
          }),
          ...list("--tools", args.tools),
          ...list("--exclude-tools", [...(args.excludeTools ?? []), ...toolsOff]),
        ]
    return [
      ...(yield* piProgram),
      "--mode",
      "rpc",
      `--${WORKER_FLAG}=${marker ? "marker" : "background"}`,
      ...each("--model", model === undefined ? [] : [model]),
      ...each("-e", [join(packageDir, "src", "pi", "workerGuard.ts")]),
      ...each("--thinking", marker && thinking && !THINKING_SUFFIX.test(model ?? "") ? [thinking] : []),
      ...each("--system-prompt", yield* inFull([args.systemPrompt])),
      ...each("--append-system-prompt", yield* inFull(args.appendSystemPrompt)),
      // With neither flag, the worker decides about trust as any Pi in that folder would.
      ...switches({
        "--no-context-files": args.noContextFiles,
        "--approve": isTrusted,
        "--no-approve": isTrusted === false,
      }),
      ...own,
    ]
  })

  return { trustInThisPi, piProgram, isInstalled, skills, contextFiles, workerArgs }
})

export class Launch extends Context.Service<Launch>()("pi-rouse/pi/Launch", { make }) {}

export const LaunchLive = Layer.effect(Launch, make)
