// The address that a request gives an entry, by which `Routing` later finds its Pi and its folder.
import { type Place, shortenHome } from "../../Paths.ts"
import type { Entry } from "../../plan/Entry.ts"
import type { Origin } from "../Routing.ts"
import type { Snapshot } from "../Snapshot.ts"

type Address = Pick<Entry, "project" | "session" | "repository" | "branch">

/** Whether it has a command or a worker, for which the folder matters. */
export const runsSomething = ({ wait, background }: Partial<Entry>): boolean =>
  wait !== undefined || background !== undefined

export const addressOf = ({ project, session, repository, branch }: Origin, { home }: Snapshot): Address => ({
  project: project && shortenHome(project, home),
  session,
  repository,
  branch,
})

/** A command or a worker must run where it was asked for, so a folder in no project is recorded as its project. */
export const workAddressOf = (origin: Origin, snapshot: Snapshot): Address =>
  addressOf({ ...origin, project: origin.project ?? origin.folder }, snapshot)

/** The entry, moved to this conversation. Its branch and its folder mean nothing in another project. */
export const movedTo = (entry: Entry, origin: Origin, snapshot: Snapshot): Entry => {
  const address = runsSomething(entry) ? workAddressOf(origin, snapshot) : addressOf(origin, snapshot)
  return address.project === entry.project
    ? { ...entry, ...address, branch: entry.branch }
    : { ...entry, ...address, folder: undefined }
}

/** The path from the project's root to the folder, with forward slashes. Nothing for the root itself. */
export const folderBelow = ({ folder, project = folder }: Place): string | undefined => {
  const path = folder.slice(project.length + 1)
  const isWindows = project.includes("\\")
  return (isWindows ? path.replaceAll("\\", "/") : path) || undefined
}
