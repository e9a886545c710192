// The flags that give a background worker the extensions that this Pi has, and no tool that it lacks.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PiHost } from "../services/PiHost.ts"
import { Attachment } from "./Attachment.ts"
import { PiKit } from "./PiKit.ts"

const BUILT_IN_TOOLS = ["read", "bash", "powershell", "edit", "write", "grep", "find", "ls"]

export const makeInheritance = Effect.gen(function* () {
  const { agent } = yield* PiKit
  const { current } = yield* Attachment
  const fs = yield* FileSystem.FileSystem
  const { resolve } = yield* Path.Path

  /** The worker starts in another folder, so a relative path is made a full one. A package's name stays as it is. */
  const source = (typed: string): Effect.Effect<string> =>
    Effect.match(fs.access(resolve(typed)), { onSuccess: () => resolve(typed), onFailure: () => typed })

  const workerFlags = Effect.gen(function* () {
    const args = agent.parseArgs(process.argv.slice(2))
    // Between two sessions nothing says which tools are on, so none is.
    const active = current()?.pi.getActiveTools() ?? []
    const excluded = [...(args.excludeTools ?? []), ...BUILT_IN_TOOLS.filter((tool) => !active.includes(tool))]
    return [
      ...(yield* Effect.forEach(args.extensions ?? [], source)).flatMap((path) => ["-e", path]),
      ...[...args.unknownFlags].map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`)),
      ...(args.noExtensions ? ["--no-extensions"] : []),
      ...(args.noMcp ? ["--no-mcp"] : []),
      ...(args.noTools ? ["--no-tools"] : []),
      ...(args.tools ? ["--tools", args.tools.join(",")] : []),
      ...(excluded.length > 0 ? ["--exclude-tools", excluded.join(",")] : []),
    ]
  })
  return { workerFlags } satisfies Partial<PiHost["Service"]>
})
