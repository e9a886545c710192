// Where and how an entry's commands and its worker run, and what can keep them from that.
import type { Entry } from "../plan/Entry.ts"
import type { Variables } from "./Variables.ts"

export interface Setup {
  /** By real path. */
  readonly folder: string
  /** Pi's settings of these names, as they are in that folder. */
  readonly shellPath?: string | undefined
  readonly shellCommandPrefix?: string | undefined
  /** The login shell's, where this Pi's own environment is not the entry's to have. */
  readonly variables?: Variables | undefined
}

/** What a setup follows from. */
export type SetupTerms = Pick<Entry, "project" | "folder" | "repository" | "model">

export const termsOf = ({ project, folder, repository, model }: Entry): SetupTerms => ({
  project,
  folder,
  repository,
  model,
})

export type Obstacle =
  /** As on a drive that is not mounted. */
  | { readonly _tag: "FolderAway"; readonly path: string }
  /** `found` marks the repository that is there now. */
  | { readonly _tag: "OtherRepository"; readonly path: string; readonly found: string | undefined }
  | { readonly _tag: "Merging" }
  | { readonly _tag: "NoEnvironment"; readonly cause: string }
  /** The program that a worker would be started with has been removed. */
  | { readonly _tag: "PiGone" }

/** Whether the entry's project is not there. Nothing at all is then decided about it. */
export const isAway = ({ _tag }: Obstacle): boolean => _tag === "FolderAway" || _tag === "OtherRepository"

/** Whether it stands only in the way of the Pi that has found it. */
export const isHostsOwn = ({ _tag }: Obstacle): boolean => _tag === "NoEnvironment" || _tag === "PiGone"

/** The same for as long as the obstacle lasts. */
export const obstacleKey = (obstacle: Obstacle): string => {
  const hasPath = obstacle._tag === "FolderAway" || obstacle._tag === "OtherRepository"
  return hasPath ? `${obstacle._tag} ${obstacle.path}` : obstacle._tag
}

/** What an entry waits for, in a few words. */
export const awaited = ({ _tag }: Obstacle): string =>
  ({
    FolderAway: "its folder",
    OtherRepository: "its repository",
    Merging: "a merge or a rebase to end",
    NoEnvironment: "your login shell",
    PiGone: "a restart of Pi",
  })[_tag]

/** The cause, and the way out. None for a merge, since the user is at work on that. */
export const obstacleText = (obstacle: Obstacle, index: number): string | undefined => {
  switch (obstacle._tag) {
    case "FolderAway":
      return `Wake-up #${index} waits until its folder ${obstacle.path} is back.`
    case "OtherRepository":
      return `Wake-up #${index} waits for its repository: ${obstacle.path} now holds ${obstacle.found ? "another" : "none"}. /wakeup resume ${index} runs it there.`
    case "NoEnvironment":
      return `Wake-up #${index} waits for your login shell, from which it takes its environment: ${obstacle.cause}. Mend the shell's profile, or open Pi in the entry's project.`
    case "PiGone":
      return `Wake-up #${index} waits until you restart Pi, since the Node or the Pi that this one runs on has been removed.`
    case "Merging":
      return undefined
  }
}
