// Each job's own folder, which has what is large: its conversation, its whole answer, and its changes.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import type { Change } from "../domain/jobs/Changes.ts"
import type { Job, JobTexts } from "../domain/jobs/Job.ts"
import type { Said } from "../domain/runs/RunRecords.ts"

export class JobFolders extends Context.Service<
  JobFolders,
  {
    readonly folderOf: (job: string) => string
    /** Where git keeps what it has of the job. */
    readonly gitFolderOf: (job: string) => string
    /** The file for a conversation of this job. `name` tells it from the job's others. */
    readonly conversationFile: (job: string, name: string) => string
    /** Whether a worker could go on from this file. It may start with `~`. */
    readonly isConversation: (file: string) => Effect.Effect<boolean, PlatformError>
    readonly copyConversation: (from: string, to: string) => Effect.Effect<void, PlatformError>
    /** Pi goes on with a conversation in the folder that it names, so this names `cwd`, if there is such a file. */
    readonly moveConversation: (file: string, cwd: string) => Effect.Effect<void, PlatformError>
    /** The size of the job's conversations. */
    readonly bytesOf: (job: string) => Effect.Effect<number | undefined>
    /** Stores a long text, and gives what history should have of it. If the disk refuses, that is all of it. */
    readonly keepText: (job: string, text: string | undefined) => Effect.Effect<Said>
    readonly addChange: (job: string, change: Change) => Effect.Effect<void>
    /** Puts this in the place of all that were added. */
    readonly setChange: (job: string, change: Change) => Effect.Effect<void>
    /** So that any Pi can show what a worker is doing. */
    readonly setActivity: (job: string, activity: string) => Effect.Effect<void>
    readonly activityOf: (job: Job) => Effect.Effect<string | undefined>
    readonly read: (job: Job) => Effect.Effect<JobTexts>
    /** Removes what is no longer kept, from the disk and then from history. */
    readonly sweep: Effect.Effect<void>
  }
>()("pi-rouse/services/JobFolders") {}
