// How a turn ended, in the chat or in a worker alike.

export type Outcome = (
  | { readonly _tag: "Answered"; readonly answer: string }
  | { readonly _tag: "Failed"; readonly error: string }
  | { readonly _tag: "Aborted" }
) & {
  readonly costUsd: number
  /** A worker's transcript. */
  readonly sessionFile?: string
}
