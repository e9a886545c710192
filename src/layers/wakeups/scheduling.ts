// Adds or changes an entry: asks the guards and the user where that is needed, tries its command out, and stores it.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import { ownerOf } from "../../domain/Peer.ts"
import type { Entry } from "../../domain/plan/Entry.ts"
import { OPTION_NAMES, OPTIONS } from "../../domain/plan/Options.ts"
import { entryAt } from "../../domain/plan/Plan.ts"
import type { Wait } from "../../domain/plan/Wait.ts"
import { isModel } from "../../domain/runs/Lane.ts"
import { termsOf } from "../../domain/setup/Setup.ts"
import { brief } from "../../domain/Text.ts"
import { cannotRun, type Check, trialText } from "../../domain/waits/Check.ts"
import { withinReach } from "../../domain/wakeups/requests/Edits.ts"
import {
  consentFor,
  type Granted,
  inQuestion,
  limitsOf,
  privilegesOf,
} from "../../domain/wakeups/requests/Privileges.ts"
import type { ToolRequest } from "../../domain/wakeups/requests/Request.ts"
import {
  commandFolder,
  entryFor,
  isDueNow,
  needsTrial,
  type ScheduleOrigin,
  splitInput,
  storeEntry,
} from "../../domain/wakeups/requests/Schedule.ts"
import { consentText, type Prospect, workplaceText } from "../../domain/wakeups/requests/ScheduleReply.ts"
import type { Origin } from "../../domain/wakeups/Routing.ts"
import type { Snapshot } from "../../domain/wakeups/Snapshot.ts"
import { invocationIn, isSkill } from "../../domain/wakeups/Templates.ts"
import { Peers } from "../../services/Peers.ts"
import { PiHost } from "../../services/PiHost.ts"
import { Repositories } from "../../services/Repositories.ts"
import { type Caller, isFromModel } from "../../services/Requests.ts"
import { Runner } from "../../services/Runner.ts"
import { Setups } from "../../services/Setups.ts"
import { Timer } from "../../services/Timer.ts"
import { Ui } from "../../services/Ui.ts"
import { Waits } from "../../services/Waits.ts"
import { orRefuse, Refused, Wakeups } from "../../services/Wakeups.ts"

const MAX_MODELS_NAMED = 8

interface ActionRead {
  /** For the reply. */
  readonly note?: string
  readonly template?: string | undefined
}

/** What was allowed and found out before the plan's lock was taken. */
interface Clearance {
  readonly origin: ScheduleOrigin
  /** The privileges that the entry may have. */
  readonly allowed: ReadonlyArray<string>
  readonly trial?: Check | undefined
  readonly prospect?: Prospect | undefined
}

const setsWorkplace = ({ background, branch }: ToolRequest): boolean => Boolean(background || branch)

/** A new entry with no privilege, no model and no branch has nothing to be asked about or tried. */
const needsClearance = (request: ToolRequest): boolean =>
  request.index !== undefined ||
  Boolean(request.model || request.branch) ||
  OPTION_NAMES.some((name) => request[name] && OPTIONS[name].privilege !== "none")

export const makeScheduling = Effect.gen(function* () {
  const host = yield* PiHost
  const peers = yield* Peers
  const repositories = yield* Repositories
  const runner = yield* Runner
  const setups = yield* Setups
  const timer = yield* Timer
  const ui = yield* Ui
  const waits = yield* Waits
  const wakeups = yield* Wakeups

  const requireModel = Effect.fnUntraced(function* (model: string) {
    const models = yield* host.models
    if (models.some((known) => isModel(model, known))) return
    const known = models.slice(0, MAX_MODELS_NAMED).join(", ") + (models.length > MAX_MODELS_NAMED ? ", …" : "")
    return yield* new Refused({ message: `The model ${brief(model)} is unknown, or has no key. Available: ${known}` })
  })

  /** Asks the user about these options of the entry, if any of them needs that. */
  const askConsent = Effect.fnUntraced(function* (options: ReadonlyArray<Granted>, entry: Entry, snapshot: Snapshot) {
    const consent = consentFor(options)
    if (!consent) return
    const old = entryAt(snapshot.plan, entry.index)
    const isAllowed = yield* ui.confirm(consent.question, consentText(entry, old, snapshot))
    if (isAllowed) return
    const cause =
      isAllowed === undefined ? "needs the user's consent, and nobody was there to give it" : "was declined by the user"
    const advice = old ? "It is unchanged." : `Schedule it without "${consent.name}".`
    return yield* new Refused({ message: `${consent.what} ${cause}. ${advice}` })
  })

  /** Resuming an entry that was stopped at its limit gives it as much again. */
  const allowResume = Effect.fnUntraced(function* (index: number) {
    const snapshot = yield* wakeups.freshSnapshot
    const entry = entryAt(snapshot.plan, index)
    if (entry?.paused !== undefined) yield* askConsent(limitsOf(entry), entry, snapshot)
  })

  const tryOut = Effect.fnUntraced(function* (entry: Entry, wait: Wait, folder: string, askedMs: number) {
    const refuse = (cause: string): Refused =>
      new Refused({
        message: `Nothing was scheduled: the command cannot run (${brief(cause, 300)}). Give one that exists.`,
      })
    const trial = yield* setups.of(termsOf(entry)).pipe(
      Effect.flatMap((setup) => waits.trial(wait, { ...setup, folder })),
      Effect.mapError(({ message }) => refuse(message)),
    )
    if (cannotRun(trial)) return yield* refuse(trial.output)
    // For an entry that is due now, the trial stands for its first check.
    return isDueNow(entry, askedMs) && trial.exitCode !== undefined ? { ...trial, trialOfMs: entry.slotMs } : trial
  })

  /** Looks at the repository that a background entry will work in, and refuses what no job there could do. */
  const prospectFor = Effect.fnUntraced(
    function* ({ background, rule }: Entry, branch: string | undefined, folder: string) {
      const repository = yield* repositories.find(folder)
      if (!repository && branch !== undefined)
        return yield* new Refused({ message: `"branch" needs a git repository, and ${folder} is in none.` })
      if (!repository) return undefined
      const checkedOut = (yield* repositories.headOf(repository)).branch
      if (branch !== undefined && branch !== checkedOut && !(yield* repositories.hasBranch(repository, branch)))
        return yield* new Refused({ message: `There is no branch ${brief(branch, 60)} in ${repository.root}.` })
      const withWork = !rule && (branch ?? checkedOut) === checkedOut
      const caveats = background === "yes" ? yield* repositories.caveats(repository, withWork) : []
      return { checkedOut, caveats } satisfies Prospect
    },
    Effect.catchTag(
      "RepositoryError",
      ({ message }) => new Refused({ message: `No copy can be made: ${message}. With --here, a job runs in place.` }),
    ),
  )

  /** Says what will become of an action that starts with a slash, and refuses a skill that could not be had. */
  const readAction = Effect.fnUntraced(function* (
    action: string,
    caller: Caller,
  ): Effect.fn.Return<ActionRead, Refused> {
    const invocation = invocationIn(action)
    if (!invocation) return {}
    const name = `/${brief(invocation.name, 60)}`
    const resource = yield* Effect.mapError(
      host.findResource(invocation.name),
      ({ message }) => new Refused({ message }),
    )
    const isDenied = resource?.isHidden && isFromModel(caller)
    if (isSkill(invocation) && (!resource || isDenied))
      return yield* new Refused({
        message: resource ? `Only the user may call for ${name}.` : `There is no skill ${name}.`,
      })
    if (!resource)
      return { note: `${name} is no prompt template or skill, so it is sent as text, and does not run as a command.` }
    return { note: `${name} is expanded when it fires.`, template: isSkill(invocation) ? undefined : invocation.name }
  })

  /** A trial and a question take time, so they come before the lock. */
  const clear = Effect.fnUntraced(function* (request: ToolRequest, from: Origin, caller: Caller, askedMs: number) {
    const snapshot = yield* wakeups.freshSnapshot
    // The entry's branch depends on its repository, so a first reading finds that, and a second gives the entry.
    const { entry: draft } = yield* orRefuse(entryFor(request, from, askedMs, snapshot))
    const folder = commandFolder(draft, from, snapshot)
    const prospect =
      setsWorkplace(request) && draft.background
        ? yield* prospectFor(draft, request.branch && draft.branch, folder)
        : undefined
    const origin = { ...from, checkedOut: draft.project === undefined ? undefined : prospect?.checkedOut }
    const { entry } = yield* orRefuse(entryFor(request, origin, askedMs, snapshot))

    if (request.model && entry.model) yield* requireModel(entry.model)
    if (caller.by === "model" && entry.wait) yield* caller.allowCommand(entry.wait, folder)
    const old = entryAt(snapshot.plan, entry.index)
    // A follower is given its leader's report.
    if (isFromModel(caller) && entry.follows !== undefined && entry.follows !== old?.follows)
      yield* orRefuse(withinReach(snapshot, entry.follows, origin))
    if (isFromModel(caller)) yield* askConsent(inQuestion(entry, old), entry, snapshot)
    const trial =
      entry.wait && needsTrial(entry, caller.by, askedMs, snapshot)
        ? yield* tryOut(entry, entry.wait, folder, askedMs)
        : undefined
    // A stopped Pi starts again when it schedules and no other owns delivery.
    if (snapshot.self?.stopped && !ownerOf(snapshot.peers)) yield* peers.claim
    return { origin, allowed: privilegesOf(entry), trial, prospect } satisfies Clearance
  })

  const schedule = Effect.fnUntraced(function* (request: ToolRequest, from: Origin, caller: Caller) {
    const askedMs = yield* Clock.currentTimeMillis
    const isStopped = (yield* peers.known).some(({ id, stopped }) => id === peers.id && stopped)
    const isByRun = caller.isInRun || (caller.by === "model" && (yield* runner.hasChat))
    const { action } = splitInput(request.input)
    const { note, template } = yield* readAction(action?.trim() ?? "", caller)
    const { origin, allowed, trial, prospect }: Clearance =
      needsClearance(request) || isStopped
        ? yield* clear(request, from, caller, askedMs)
        : { origin: from, allowed: [] }

    const store = Effect.fnUntraced(function* (snapshot: Snapshot) {
      const scheduled = yield* orRefuse(entryFor(request, origin, askedMs, snapshot))
      const entry = action === undefined ? scheduled.entry : { ...scheduled.entry, template }
      const { index, wait } = entry
      if (!Equal.equals(privilegesOf(entry), allowed))
        return yield* new Refused({ message: `#${index} changed meanwhile. Check it, and ask again.` })
      const stored = storeEntry({ ...scheduled, entry }, origin, snapshot, isByRun)
      if (stored.put && trial && wait) yield* waits.keepTrial(index, wait, trial)
      const hasNewWorkplace = stored.put && setsWorkplace(request) && entry.background
      const lines = [
        stored.result,
        note,
        hasNewWorkplace && workplaceText(entry, prospect),
        hasNewWorkplace && entry.rule && (yield* timer.advice),
        trial && wait && trialText(wait, trial, caller.by === "model"),
      ]
      return { ...stored, result: lines.filter(Boolean).join("\n") }
    })
    return yield* Effect.scoped(wakeups.changeAndHold(store))
  })

  return { schedule, allowResume }
})
