// Finds out what a call of `edit` or `write` would do, by running Pi's own tool on a text and not on the disk.
import type { ExtensionContext, ToolCallEvent } from "@earendil-works/pi-coding-agent"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import type { PlatformError } from "effect/PlatformError"
import { orMissing } from "../layers/files.ts"
import { PiKit } from "./PiKit.ts"

export interface Rehearsal {
  /** As Pi resolves what the model gave. */
  readonly path: string
  /** The text in the call itself: all of a `write`, and the replacements of an `edit`. */
  readonly ownText: string
  /** Reads the file. If the call would fail on it, there is a `failure` in place of `after`. */
  readonly result: Effect.Effect<
    { readonly before: string; readonly after?: string; readonly failure?: string },
    PlatformError
  >
}

export const rehearse = Effect.fnUntraced(function* (event: ToolCallEvent, ctx: ExtensionContext) {
  const { agent } = yield* PiKit
  const fs = yield* FileSystem.FileSystem

  const playOn = Effect.fnUntraced(function* (before: string) {
    let seen: { readonly path?: string; readonly after?: string } = {}
    const operations = {
      access: async (path: string) => void (seen = { path }),
      mkdir: async () => {},
      readFile: async () => Buffer.from(before),
      writeFile: async (path: string, after: string) => void (seen = { path, after }),
    }
    const failure = yield* Effect.tryPromise(async () => {
      if (agent.isToolCallEventType("edit", event))
        await agent.createEditTool(ctx.cwd, { operations }).execute(event.toolCallId, event.input)
      if (agent.isToolCallEventType("write", event))
        await agent.createWriteTool(ctx.cwd, { operations }).execute(event.toolCallId, event.input)
    }).pipe(Effect.match({ onSuccess: () => undefined, onFailure: ({ cause }) => String(cause) }))
    return { ...seen, before, failure }
  })

  const { path, after } = yield* playOn("")
  if (path === undefined) return undefined
  const result = Effect.flatMap(orMissing(fs.readFileString(path)), (before) => playOn(before ?? ""))
  const edits = agent.isToolCallEventType("edit", event) ? event.input.edits : []
  return { path, result, ownText: after ?? edits.map(({ newText }) => newText).join("\n") } satisfies Rehearsal
})
