// What git does for a job: it fills a copy of a repository, says what has changed there or in the checkout, and hands that over.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Head } from "../domain/copies/Checkout.ts"
import { explain } from "../domain/Text.ts"

/** The words of a full disk, and of a git that is missing. They are phrases, since git also quotes the names of files. */
const MAY_PASS = /no space left|out of disk ?space|quota exceeded|write error| to write|not on the PATH/i

export class RepositoryError extends Schema.TaggedError<RepositoryError>()("RepositoryError", {
  cause: Schema.Defect(),
}) {
  /** Whether git has refused for a reason that will not pass by itself, as a full disk may. */
  get isLasting(): boolean {
    return typeof this.cause === "string" && !MAY_PASS.test(this.cause)
  }

  override get message(): string {
    return explain(this.cause)
  }
}

export interface Repository {
  /** The top of the user's checkout, by real path. */
  readonly root: string
  readonly gitDir: string
  /** The same for all worktrees of one repository. */
  readonly commonDir: string
}

export interface Glance extends Head {
  /** What an entry knows the repository by: see `RepositoryMark.ts`. */
  readonly mark: string | undefined
}

/** One job in the repository's one copy. */
export interface Site {
  readonly repository: Repository
  /** The top of the copy's files. */
  readonly root: string
  /** The folder for our own files that last as long as the copy, such as its index. */
  readonly state: string
  /** The job's folder for what outlasts the copy: its commits, and the trees that it started and ended with. */
  readonly stored: string
}

export interface Start {
  /** Without one, the branch that is checked out. */
  readonly branch: string | undefined
  /** A repeat gets none of the user's uncommitted work, and follows its branch's upstream. */
  readonly isRepeat: boolean
  /** The `stored` folder of a job whose commits it gets back. */
  readonly continues: string | undefined
}

export interface Filled {
  readonly branch: string | undefined
  /** It holds uncommitted work of the user's, so it cannot push. */
  readonly hasWork: boolean
  /** What git ignores in the checkout, and the copy lacks. */
  readonly missing: ReadonlyArray<string>
  /** Where the copy is not as the user would expect. */
  readonly caveats: ReadonlyArray<string>
}

/** Files that differ, and the two folders in which to read them. */
export interface Sides {
  readonly files: ReadonlyArray<string>
  readonly before: string
  readonly after: string
}

export interface Captured {
  /** What the job changed, apart from commits that others have too. */
  readonly changes: Sides
  /** The user's uncommitted work in those files. */
  readonly work: Sides
  /** The folders of submodules. Each ends in `/`. */
  readonly submodules: ReadonlyArray<string>
  /** It has left a stash behind. */
  readonly hasStash: boolean
  /** It has made a stash, a reset or a checkout, any of which may have put the user's uncommitted work aside. */
  readonly hasCleared: boolean
  /** The branch that it ended on, if it has pulled, pushed or checked out its way to another commit. */
  readonly branch?: string | undefined
  /** If it has reached such a commit: gives a folder with these files as they are there. */
  readonly readReached?:
    | ((files: ReadonlyArray<string>) => Effect.Effect<string, RepositoryError, Scope.Scope>)
    | undefined
  /** The remote branches that it pushed to. */
  readonly pushes: ReadonlyArray<string>
  /** Other branches on which it left commits that no remote has. */
  readonly branches: ReadonlyArray<string>
  readonly caveats: ReadonlyArray<string>
}

/** The checkout at one moment. */
export interface Mark {
  readonly tree: string
  readonly commit?: string | undefined
  /** Of the files with uncommitted work that not everybody may read, since a tree keeps no permissions. */
  readonly modes?: Readonly<Record<string, number>> | undefined
}

export interface BranchRequest {
  readonly repository: Repository
  /** The `stored` folders of its last step, and of those before that. */
  readonly stored: string
  readonly earlier: ReadonlyArray<string>
  readonly name: string
  readonly message: string
  readonly files: ReadonlyArray<string>
  /** Merges the change into a folder that has just `files`, or gives `false` if it does not fit. */
  readonly merge: (folder: string) => Effect.Effect<boolean, Error>
  /** Gives those files their versions from one side of the change. */
  readonly place: (folder: string, side: "before" | "after") => Effect.Effect<void, Error>
}

export interface MadeBranch {
  /** The user's uncommitted work is its first commit. */
  readonly hasWork: boolean
  /** The names under which the job's other branches came along. */
  readonly others: ReadonlyArray<string>
}

type Git<A, R = never> = Effect.Effect<A, RepositoryError, R>

/** Only `makeBranch` writes to the user's repository. Folders that a scoped call gives last as long as its scope. */
export class Repositories extends Context.Service<
  Repositories,
  {
    /** The repository that this folder is in. One that holds the home folder, or ignores this folder, does not count. */
    readonly find: (folder: string) => Git<Repository | undefined>
    /** Runs no git. */
    readonly headOf: (repository: Repository) => Git<Head>
    /** At the checkout that holds this folder, if one does. Runs no git either. */
    readonly glance: (folder: string) => Git<Glance | undefined>
    readonly hasCommit: (folder: string, commit: string) => Git<boolean>
    readonly hasBranch: (repository: Repository, name: string) => Git<boolean>
    /** What a copy that was made now would lack. It fails if none can be made. */
    readonly caveats: (repository: Repository, withWork: boolean) => Git<ReadonlyArray<string>>
    readonly fill: (site: Site, start: Start) => Git<Filled>
    /** Makes the copy's files as they are now the point from which the job's changes count. */
    readonly markStart: (site: Site) => Git<void>
    /** Brings the copy back to where the job was last captured. Gives nothing if nothing is stored. */
    readonly refill: (site: Site) => Git<Filled | undefined>
    /** Stores the copy's files with the job. Gives nothing if the copy has gone. */
    readonly capture: (site: Site) => Git<Captured | undefined, Scope.Scope>
    /** Those of the copy's files that `capture` does not see. */
    readonly unseen: (site: Site, files: ReadonlyArray<string>) => Git<ReadonlyArray<string>>
    /** Drops what only a further try needs. */
    readonly shrink: (stored: string) => Git<void>
    /** Records the checkout as it is now, for a job that works in place. */
    readonly mark: (repository: Repository, stored: string) => Git<Mark>
    /** The files that differ between two marks. */
    readonly between: (repository: Repository, stored: string, from: Mark, to: Mark) => Git<Sides, Scope.Scope>
    readonly makeBranch: (request: BranchRequest) => Git<MadeBranch>
    /** A patch for `git apply`, in the form in which the repository stores its files. */
    readonly patch: (
      repository: Repository | undefined,
      sides: Sides,
      scratch: string,
    ) => Stream.Stream<Uint8Array, RepositoryError>
  }
>()("pi-rouse/services/Repositories") {}
