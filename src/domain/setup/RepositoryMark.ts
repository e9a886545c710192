// How an entry knows its repository again: by the commit that was checked out when it was set, or by its origin.
import { hashOf } from "../Text.ts"

const COMMIT_LENGTH = 12
const UNKNOWN = "none"

export interface RepositoryMark {
  readonly commit: string | undefined
  /** A hash, since the address may hold a password. */
  readonly origin: string | undefined
}

/** As the plan has it: the start of the commit's id, and the hash. None for a repository that has neither. */
export const markOf = (commit: string | undefined, originUrl: string | undefined): string | undefined => {
  const origin = originUrl && hashOf(originUrl).toString(16)
  return commit || origin ? `${commit?.slice(0, COMMIT_LENGTH) ?? UNKNOWN} ${origin ?? UNKNOWN}` : undefined
}

export const MARK = /^([\da-f]{7,64}|none) ([\da-f]+|none)$/

export const readMark = (mark: string | undefined): RepositoryMark => {
  const [commit, origin] = (mark?.split(" ") ?? []).map((part) => (part === UNKNOWN ? undefined : part))
  return { commit, origin }
}

/** Whether the marks alone show that it is one repository. Otherwise only its history can. */
export const isPlainlySame = (a: RepositoryMark, b: RepositoryMark): boolean =>
  (a.origin !== undefined && a.origin === b.origin) || (a.commit !== undefined && a.commit === b.commit)
