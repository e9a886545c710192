// The facts about this process and its machine that the product reads, so that a test can choose them.
import * as Context from "effect/Context"

export class Environment extends Context.Service<
  Environment,
  {
    readonly pid: number
    /** The user's home folder, by real path. */
    readonly home: string
    /** Pi's agent folder, which holds the plan. It may not exist yet. */
    readonly agentDir: string
    /** The platform's folder for application state. */
    readonly stateDir: string
    /** Where pi-rouse is installed. */
    readonly packageDir: string
    /** The machine's time zone now: its IANA name or, if it has none, its offset. */
    readonly zone: () => string
  }
>()("pi-rouse/services/Environment") {}
