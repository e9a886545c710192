// What happened in a run, as seen from outside the product. It is all that the checker gets.

export const SECOND = 1000
export const MINUTE = 60 * SECOND
export const HOUR = 60 * MINUTE
export const DAY = 24 * HOUR

/** What the user wanted. Every job's action starts with a name of its own, such as `job7`. */
export interface Job {
  readonly name: string
  readonly slotMs: number
  /** If it was given as a length of time, which counts from some moment while the request is handled. */
  readonly delayMs?: number | undefined
  readonly periodMs?: number | undefined
  readonly times?: number | undefined
  readonly untilMs?: number | undefined
  readonly lateMs?: number | undefined
  readonly budgetUsd?: number | undefined
  readonly wait?: "after" | "if" | "watch" | undefined
  /** A wake-up's own turn booked it. */
  readonly isChained?: boolean | undefined
  readonly project?: string | undefined
  readonly session?: string | undefined
}

export type Wish =
  | { readonly verb: "schedule"; readonly job: Job }
  | { readonly verb: "move"; readonly index: number; readonly slotMs: number }
  | { readonly verb: "done" | "cancel" | "pause" | "resume" | "run"; readonly index: number }
  | { readonly verb: "lift" | "stop" | "start" }

/** The little that the checker reads of a line of history. */
export interface Logged {
  readonly revision?: number
  readonly standing?: { readonly status: string }
  readonly type: string
  readonly run?: string
  readonly job?: string
  readonly jobs?: ReadonlyArray<string>
  readonly index?: number
  readonly project?: string
  readonly ending?: string
  readonly markers?: boolean
  readonly title?: string
  readonly atMs: number
  readonly usd?: number
  readonly resetMs?: number
  readonly needsYou?: boolean
  readonly quiet?: boolean
}

export type Limits = Readonly<
  Record<"maxUnattendedRuns" | "maxDailyUsd" | "maxRunMinutes" | "maxRunRequests" | "maxWorkers", number>
>

interface Facts {
  limits: Limits
  opened: { pid: number; project: string; session: string; mode: "tui" | "child" | "print" | "run-due" }
  frozen: { pid: number }
  thawed: { pid: number }
  quit: { pid: number }
  killed: { pid: number; before?: string }
  fault: { pid: number; code: string; method: string; path: string }
  /** The wall clock moved while no timer counted. */
  jumped: { byMs: number; cause: "suspend" | "clock" }
  /** The user typed a command, or a message in a conversation. */
  typed: { pid: number; project: string; session?: string | undefined }
  escaped: { pid: number }
  asked: { id: number; pid: number; wish: Wish }
  /** Missing if the Pi died first. */
  replied: { id: number; pid: number; isOk: boolean; text: string }
  /** The user wrote a job into the plan by hand. */
  penned: { job: Job; isRelative: boolean }
  retimed: { name: string }
  /** The user paused it, or took its pause off, in the editor. */
  toggled: { name: string }
  /** The user copied a line, or typed one again that had ended. */
  doubled: { how: "copied" | "typed again" }
  /** History was replaced by a shorter one. */
  cut: { pid: number }
  /** An editor began to save. `deleted` is what the user has taken out of its buffer. */
  saved: { path: string; text: string; isStale: boolean; deleted: ReadonlyArray<string> }
  /**
   * A file's new text, from a Pi if there is a `pid`. It `isBlind` if the file changed after that Pi had its new copy
   * ready, and `isAgain` if that Pi had made no new copy.
   */
  version: { path: string; text: string; pid: number | undefined; isBlind: boolean; isAgain: boolean }
  /** A Pi asked for the lock on the plan. */
  locked: { pid: number }
  logged: { pid: number; records: ReadonlyArray<Logged> }
  /** `lines` is how many a watched command printed. Each is `news` and its number. */
  checked: { name: string; exitCode: number; lines?: number }
  /** The command of an `after`. It is not over if its Pi died first. */
  launched: { id: number; name: string; pid: number }
  exited: { id: number; name: string }
  /** `name` is the job or the marker that the prompt is about. */
  sent: {
    id: number
    pid: number
    name: string
    index: number | undefined
    kind: string
    cwd: string
    session: string | undefined
    text: string
    /** A worker's conversation. */
    conversation: string | undefined
  }
  /** The model finished a call of a tool. */
  worked: { id: number; tool: "read" | "edit" }
  /** The user added this line to a project's work. */
  wrote: { project: string; line: string }
  /** A job made this file in its copy. */
  made: { id: number; project: string; file: string }
  /** A job rewrote or removed these lines of the user's in its copy. */
  dropped: { id: number; lines: ReadonlyArray<string> }
  decided: { pid: number; verb: "keep" | "discard" | "undo" }
  /** The Pi has answered the decision that is at this place in the trace. */
  settled: { decidedAt: number }
  /** What a project holds at the end: its files, its jobs, and its work before and after all that was kept has been undone. */
  reviewed: {
    project: string
    files: ReadonlyArray<string>
    jobs: ReadonlyArray<{ readonly files: ReadonlyArray<string>; readonly proposal?: string; readonly ending: string }>
    work: string
    undone: string
  }
  /** A model's response, what one of its tools reported, or a refresh of the cache in its turn. */
  spent: { id: number; pid: number; usd: number; by: "model" | "tool" | "refresh" }
  /** Pi is about to ask whether to refresh an idle chat's cache. */
  cooling: { pid: number }
  /** It has done so. That `isOurs` if pi-rouse asked for it. */
  refreshed: { pid: number; usd: number; isOurs: boolean }
  /** `unavailable` is an outage or a usage limit, and `failed` any other error. */
  ended: {
    id: number
    pid: number
    outcome: "answered" | "failed" | "unavailable" | "aborted"
    answer?: string
    /** The response broke off halfway. */
    isPartial?: boolean
  }
  marked: { name: string; path: string; by: "user" | "git" | "agent" | "worker"; pid?: number }
  /** The agent's write, and Pi's report of it to extensions, are both over. */
  reported: { name: string; pid: number }
  /** `notifyCommand` got an event. `name` is the job that it is about. */
  pushed: { pid: number; kind: string; name: string | undefined; needsYou: boolean }
  /** The ids of the jobs in the inbox at the end. */
  inbox: { runs: ReadonlyArray<string> }
  /** No file event comes in this run. */
  muted: object
  /** No more faults follow. */
  calm: object
  /** What `/llmiterate why` says of a file at the end. */
  explained: { path: string; text: string; reply: string }
  /** A marker typed at the end, and its file before the job and after `undo`. */
  probed: { name: string; before: string; done: string; undone: string }
  /** The run had grown far past any sound one, so this Pi was ended. */
  runaway: { pid: number }
  shown: { pid: number; text: string }
  over: object
}

export type Fact = { [T in keyof Facts]: { readonly type: T } & Readonly<Facts[T]> }[keyof Facts]

/** `at` is the place in the trace, `wallMs` what the clock showed, and `upMs` the time that timers have counted. */
export type Event = Fact & { readonly at: number; readonly wallMs: number; readonly upMs: number }
export type EventOf<T extends Event["type"]> = Extract<Event, { type: T }>
export type Trace = ReadonlyArray<Event>

export const only = <T extends Event["type"]>(trace: Trace, type: T): Array<EventOf<T>> =>
  trace.filter((event): event is EventOf<T> => event.type === type)

export const iso = (ms: number): string => new Date(ms).toISOString().replace(".000", "")
