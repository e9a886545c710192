// The commands that only the watching Pi can carry out. Each gives its answer for the user.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import { entryLine } from "../../domain/markers/Board.ts"
import { FLOOD, hasRun, isForeign, queued } from "../../domain/markers/Hold.ts"
import * as L from "../../domain/markers/Ledger.ts"
import { select } from "../../domain/markers/Selection.ts"
import { brief, firstFew, plural } from "../../domain/View.ts"
import { PiHost } from "../../services/PiHost.ts"
import { gitVerdict, innerWatcher } from "./examine.ts"
import { Project } from "./Project.ts"
import type { Saves } from "./saves.ts"
import { takeStock } from "./survey.ts"
import { walk } from "./walk.ts"

const LISTED = 5

const enqueue = Effect.fnUntraced(function* (entries: ReadonlyArray<L.Entry>) {
  const project = yield* Project
  // The user may have taken long to answer, and a marker may have run or gone meanwhile.
  yield* project.change((ledger) => {
    const status = new Map(L.runnable(ledger).map((entry) => [entry.id, entry.status]))
    const ids = entries.filter((entry) => status.get(entry.id) === entry.status).map(({ id }) => id)
    return L.mark(ledger, ids, queued)
  })
})

export const run = Effect.fnUntraced(function* (place: string) {
  const host = yield* PiHost
  const entries = L.runnable(yield* (yield* Project).ledger)
  if (entries.length === 0) return "No marker is held or failed."
  const rows = entries.map((entry) => ({ line: entryLine(entry), value: L.placeOf(entry) }))
  const chosen = place || (yield* host.sheet({ title: "Run which marker?", rows }))
  if (chosen === undefined) return undefined
  const wanted = chosen.replaceAll("\\", "/").replace(/^(@|\.\/)/, "")
  const exact = entries.filter((entry) => L.placeOf(entry) === wanted)
  const [entry, other] = exact.length > 0 ? exact : entries.filter(({ file }) => file === wanted)
  if (entry === undefined || other !== undefined) {
    return `${brief(chosen)} is not one held or failed marker. Try ${entries.slice(0, LISTED).map(L.placeOf).join(", ")}.`
  }
  yield* enqueue([entry])
  return `Queued ${L.placeOf(entry)}.`
})

/** Forgets all but the job that runs and those that wait for it. */
export const reset = Effect.gen(function* () {
  const project = yield* Project
  yield* project.change((ledger) => ({
    ...ledger,
    entries: ledger.entries.filter(({ status }) => status === "running" || status === "queued"),
    jobs: [],
    inherited: [],
  }))
  yield* (yield* FileSystem.FileSystem).remove(project.state.written, { force: true })
  return "The ledger is forgotten: the next save of a file runs its markers."
})

/** The markers that have not run, and how many of them git brought. */
const candidates = Effect.gen(function* () {
  const project = yield* Project
  const ledger = yield* project.ledger
  const unrun = L.runnable(ledger).filter((entry) => !hasRun(entry))
  const found: Array<{ entry: L.Entry; fromGit: boolean }> = []
  for (const file of new Set(unrun.map((entry) => entry.file))) {
    if (yield* innerWatcher(file)) continue
    const { markers } = yield* project.read(file)
    const byGit = yield* gitVerdict(file)
    for (const [marker, entry] of L.recognise(ledger, file, markers)) {
      if (unrun.includes(entry))
        found.push({ entry, fromGit: byGit(marker) !== undefined || (isForeign(entry) && entry.hold !== "agent") })
    }
  }
  return found
})

export const scan = Effect.fnUntraced(function* (saves: Saves) {
  const host = yield* PiHost
  const project = yield* Project
  const progress = (scanned: number): Effect.Effect<void> => project.show({ scanned })
  const sinceMs = yield* Clock.currentTimeMillis
  const { fileCount, found } = yield* Effect.gen(function* () {
    yield* progress(0)
    const selection = select(yield* project.settings)
    const folders = yield* walk("", { selection, ignored: new Map(), enter: () => Effect.void })
    return { ...(yield* takeStock({ folders, sinceMs, saves }, progress)), found: yield* candidates }
  }).pipe(Effect.ensuring(project.show({ scanned: undefined })))

  const fromGit = found.filter((one) => one.fromGit)
  const doubtful = (found.length > FLOOD ? found : fromGit).map(({ entry }) => entry)
  const question = [
    ...firstFew(
      doubtful.map((entry) => `${L.placeOf(entry)} ${brief(entry.text, 60)}`),
      LISTED,
    ),
    fromGit.length > 0 ? `Git brought ${fromGit.length}, so someone else may have written them.` : "Each is a job.",
  ]
  const agreed =
    doubtful.length > 0 && (yield* host.confirm(`Run ${plural(doubtful.length, "marker")}?`, question.join("\n")))
  const chosen = found.map(({ entry }) => entry).filter((entry) => agreed || !doubtful.includes(entry))
  yield* enqueue(chosen)
  const left = found.length - chosen.length
  return `Scanned ${plural(fileCount, "file")}: ${chosen.length} queued${left > 0 ? `, ${left} still held` : ""}.`
})
