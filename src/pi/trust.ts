// Whether Pi would load a folder's own settings and extensions.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import { isInside } from "../domain/Place.ts"
import { Environment } from "../services/Environment.ts"
import type { PiHost } from "../services/PiHost.ts"
import { Attachment } from "./Attachment.ts"
import { PiKit } from "./PiKit.ts"

export const makeTrust = Effect.gen(function* () {
  const { agent } = yield* PiKit
  const { agentDir } = yield* Environment
  const fs = yield* FileSystem.FileSystem
  let host = { cwd: "", decided: undefined as boolean | undefined, byDefault: false }

  ;(yield* Attachment).onOpen(({ pi, ctx }) => {
    // Pi calls a folder with nothing to trust trusted, and keeps to that when a checkout later brings something.
    const wasAsked =
      ctx.cwd === host.cwd ? host.decided !== undefined : agent.hasTrustRequiringProjectResources(ctx.cwd)
    const byDefault = pi.getSettings().defaultProjectTrust === "always"
    host = { cwd: ctx.cwd, decided: wasAsked ? ctx.isProjectTrusted() : undefined, byDefault }
  })

  const trusts = Effect.fnUntraced(
    function* (folder: string) {
      const cwd = yield* fs.realPath(host.cwd)
      if (cwd === folder && host.decided !== undefined) return host.decided
      const flag = agent.parseArgs(process.argv.slice(2)).projectTrustOverride
      if (flag === false || (flag && isInside(cwd, folder))) return flag
      return (yield* Effect.try(() => new agent.ProjectTrustStore(agentDir).get(folder))) ?? host.byDefault
    },
    Effect.catch((error) =>
      Effect.as(Effect.logWarning("A folder is not trusted, since Pi's decisions cannot be read", error), false),
    ),
  )
  return { trusts } satisfies Partial<PiHost["Service"]>
})
