// Where a project's markers keep their state.
import { createHash } from "node:crypto"
import type * as Path from "effect/Path"

export type ProjectState = Readonly<
  Record<"folder" | "ledger" | "watchLock" | "watcher" | "written" | "commands" | "undo" | "oldUndo", string>
>

/** The folder and the ledger's name are llmiterate's, so that its users keep their record of what ran. */
export const projectState = ({ join }: Path.Path, stateDir: string, project: string): ProjectState => {
  const folder = join(stateDir, "pi", "llmiterate", createHash("sha256").update(project).digest("hex"))
  return {
    folder,
    ledger: join(folder, "state.json"),
    watchLock: join(folder, "watch.lock"),
    watcher: join(folder, "watcher.json"),
    written: join(folder, "written.jsonl"),
    commands: join(folder, "commands"),
    undo: join(folder, "undo"),
    oldUndo: join(folder, "undo.json"),
  }
}
