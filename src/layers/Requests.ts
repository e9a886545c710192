// Checks a request, gets the user's consent where it needs that, and changes the plan.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Result from "effect/Result"
import { ownerOf } from "../domain/Peer.ts"
import type { Entry } from "../domain/plan/Entry.ts"
import { OPTION_NAMES, OPTIONS } from "../domain/plan/Options.ts"
import { entryAt } from "../domain/plan/Plan.ts"
import type { Wait } from "../domain/plan/Wait.ts"
import { isModel } from "../domain/runs/Lane.ts"
import { termsOf } from "../domain/setup/Setup.ts"
import { brief, explain } from "../domain/Text.ts"
import { cannotRun, type Check, trialText } from "../domain/waits/Check.ts"
import * as Edits from "../domain/wakeups/requests/Edits.ts"
import type { Asker } from "../domain/wakeups/requests/Edits.ts"
import { consentFor, type Granted, inQuestion, limitsOf, privilegesOf } from "../domain/wakeups/requests/Privileges.ts"
import type { ToolRequest } from "../domain/wakeups/requests/Request.ts"
import {
  commandFolder,
  entryFor,
  isDueNow,
  isNone,
  needsTrial,
  storeEntry,
} from "../domain/wakeups/requests/Schedule.ts"
import { consentText, type Prospect, workplaceText } from "../domain/wakeups/requests/ScheduleReply.ts"
import { readToolCall } from "../domain/wakeups/requests/ToolCall.ts"
import type { Origin } from "../domain/wakeups/Routing.ts"
import { describeAll, describeOne } from "../domain/wakeups/shown/Report.ts"
import type { Snapshot } from "../domain/wakeups/Snapshot.ts"
import { invocationIn, isSkill } from "../domain/wakeups/Templates.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { Peers } from "../services/Peers.ts"
import { PiHost, type Session } from "../services/PiHost.ts"
import { Repositories } from "../services/Repositories.ts"
import { type Caller, Requests } from "../services/Requests.ts"
import { Runner } from "../services/Runner.ts"
import { Setups } from "../services/Setups.ts"
import { Timer } from "../services/Timer.ts"
import { Ui } from "../services/Ui.ts"
import { Waits } from "../services/Waits.ts"
import { orRefuse, Refused, Wakeups } from "../services/Wakeups.ts"

const MAX_MODELS_NAMED = 8

interface ActionRead {
  /** For the reply. */
  readonly note?: string
  readonly template?: string | undefined
}

const make = Effect.gen(function* () {
  const { join } = yield* Path.Path
  const { home, packageDir } = yield* Environment
  const files = yield* Files
  const host = yield* PiHost
  const peers = yield* Peers
  const repositories = yield* Repositories
  const runner = yield* Runner
  const setups = yield* Setups
  const timer = yield* Timer
  const ui = yield* Ui
  const waits = yield* Waits
  const wakeups = yield* Wakeups
  const recipes = `Recipes: ${join(packageDir, "docs", "recipes.md")}`

  const originOf = Effect.fnUntraced(
    function* ({ id, cwd }: Session): Effect.fn.Return<Origin, Error> {
      const { folder = cwd, project } = (yield* files.locate(cwd, home)) ?? {}
      const { branch, mark } = (project && (yield* repositories.glance(project))) || {}
      return { folder, project, session: id, branch, repository: mark, model: yield* host.modelInUse }
    },
    Effect.mapError((error) => new Refused({ message: `Cannot tell which project this is: ${explain(error)}` })),
  )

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
  const readAction = Effect.fnUntraced(function* (action: string, caller: Caller) {
    const invocation = invocationIn(action)
    if (!invocation) return {}
    const name = `/${brief(invocation.name, 60)}`
    const resource = yield* Effect.mapError(
      host.findResource(invocation.name),
      ({ message }) => new Refused({ message }),
    )
    const isDenied = resource?.isHidden && (caller.by === "model" || caller.isInRun)
    if (isSkill(invocation) && (!resource || isDenied))
      return yield* new Refused({
        message: resource ? `Only the user may call for ${name}.` : `There is no skill ${name}.`,
      })
    if (!resource)
      return { note: `${name} is no prompt template or skill, so it is sent as text, and does not run as a command.` }
    return { note: `${name} is expanded when it fires.`, template: isSkill(invocation) ? undefined : invocation.name }
  })

  const schedule = Effect.fnUntraced(function* (request: ToolRequest, from: Origin, caller: Caller) {
    const askedMs = yield* Clock.currentTimeMillis
    const isStopped = (yield* peers.known).some(({ id, stopped }) => id === peers.id && stopped)
    const isByRun = caller.isInRun || (caller.by === "model" && (yield* runner.hasChat))

    const [, ...parts] = request.input?.split("|") ?? []
    const { note, template }: ActionRead = yield* readAction(parts.join("|").trim(), caller)

    // A trial and a question take time, so they come before the lock.
    let allowed: ReadonlyArray<string> = []
    let trial: Check | undefined
    let prospect: Prospect | undefined
    let origin: Parameters<typeof entryFor>[1] = from
    const setsPlace = Boolean(request.background || request.branch)
    const hasPrivilege = OPTION_NAMES.some((name) => request[name] && OPTIONS[name].privilege !== "none")
    if (hasPrivilege || request.model || request.branch || request.index !== undefined || isStopped) {
      const before = yield* wakeups.freshSnapshot
      const { entry: asked } = yield* orRefuse(entryFor(request, origin, askedMs, before))
      const folder = commandFolder(asked, origin, before)
      if (setsPlace && asked.background) prospect = yield* prospectFor(asked, request.branch && asked.branch, folder)
      origin = { ...from, checkedOut: asked.project === undefined ? undefined : prospect?.checkedOut }
      const { entry } = yield* orRefuse(entryFor(request, origin, askedMs, before))
      if (request.model && entry.model) yield* requireModel(entry.model)
      if (caller.by === "model" && entry.wait) yield* caller.allowCommand(entry.wait, folder)
      const old = request.index === undefined ? undefined : entryAt(before.plan, entry.index)
      if (caller.by === "model" || caller.isInRun) yield* askConsent(inQuestion(entry, old), entry, before)
      if (entry.wait && needsTrial(entry, caller.by, askedMs, before))
        trial = yield* tryOut(entry, entry.wait, folder, askedMs)
      if (isStopped && !ownerOf(before.peers)) yield* peers.claim
      allowed = privilegesOf(entry)
    }
    const store = Effect.fnUntraced(function* (snapshot: Snapshot) {
      const scheduled = yield* orRefuse(entryFor(request, origin, askedMs, snapshot))
      const { index, wait } = scheduled.entry
      if (!Equal.equals(privilegesOf(scheduled.entry), allowed))
        return yield* new Refused({ message: `#${index} changed meanwhile. Check it, and ask again.` })
      const entry = parts.length > 0 ? { ...scheduled.entry, template } : scheduled.entry
      const stored = storeEntry({ ...scheduled, entry }, origin, snapshot, isByRun)
      if (stored.put && trial && wait) yield* waits.keepTrial(index, wait, trial)
      const lines = [
        stored.result,
        note,
        stored.put && setsPlace && scheduled.entry.background && workplaceText(scheduled.entry, prospect),
        stored.put && setsPlace && scheduled.entry.background && scheduled.entry.rule && (yield* timer.advice),
        trial && wait && trialText(wait, trial, caller.by === "model"),
      ]
      return { ...stored, result: lines.filter(Boolean).join("\n") }
    })
    return yield* Effect.scoped(wakeups.change(store))
  })

  /** The model may have given an index only because it must give one, so it gets the list too. */
  const report = Effect.fnUntraced(function* (index: number | undefined, origin: Origin, by: Asker) {
    const snapshot = yield* wakeups.freshSnapshot
    if (index === undefined) return describeAll(snapshot, origin)
    const checks = yield* waits.lastChecks(snapshot.plan.open.filter((entry) => entry.index === index))
    if (by === "user") return yield* orRefuse(describeOne(snapshot, index, checks, false))
    const one = Result.flatMap(Edits.withinReach(snapshot, index, origin), () =>
      describeOne(snapshot, index, checks, true),
    )
    return `${index === 0 ? Result.merge(one) : yield* orRefuse(one)}\n\n${describeAll(snapshot, origin)}`
  })

  const reply = Effect.fnUntraced(function* (request: ToolRequest, caller: Caller) {
    const { action, index, until } = request
    const origin = yield* originOf(caller.session)
    if (action === "check") return yield* report(index, origin, caller.by)
    if (caller.by === "model" && index !== undefined)
      yield* orRefuse(Edits.withinReach(yield* wakeups.snapshot, index, origin))

    if (action === "schedule") return yield* schedule(request, origin, caller)
    if (action === "done") return yield* wakeups.edit((snapshot) => Edits.done(snapshot, index, caller.by))
    if (index === undefined) {
      return yield* new Refused({
        message: `"${action}" needs the entry's index: {"action": "${action}", "index": 3}. "check" lists them.`,
      })
    }
    if (action === "change") return yield* schedule(request, origin, caller)
    const endsPause = action === "resume" || (action === "pause" && until !== undefined)
    if (endsPause && caller.by === "model") yield* allowResume(index)
    return yield* wakeups.edit((snapshot) => Edits[action](snapshot, index, caller.by, until))
  })

  const replyToModel = Effect.fnUntraced(function* (call: ToolRequest, caller: Caller) {
    const { request, note } = yield* orRefuse(readToolCall(call, yield* runner.hasChat))
    return [yield* reply(request, caller), note].filter(Boolean).join("\n")
  })

  const advice: Partial<Record<ToolRequest["action"], string>> = {
    schedule: "Do not do the work now, and do not wait for it: you will be prompted.",
    change: "You will be prompted when it is due.",
    check: recipes,
  }

  /** A watch never fires for what its command prints already. */
  const adviceFor = ({ action, watch }: ToolRequest): string | undefined =>
    (action === "schedule" || action === "change") && watch?.trim() && !isNone(watch)
      ? "If its present output calls for the work, do that now. Do not wait for a change: you will be prompted."
      : advice[action]

  return Requests.of({
    originOf,
    answer: (request, caller) =>
      (caller.by === "model" ? replyToModel : reply)(request, caller).pipe(
        Effect.map((text) => ({ reply: text, text: [text, adviceFor(request)].filter(Boolean).join("\n") })),
        Effect.catchTag("Refused", (refused) =>
          caller.by === "model"
            ? new Refused({ message: `${refused.message}\n${recipes}`, reply: refused.message })
            : refused,
        ),
        Effect.withSpan("Requests.answer", { attributes: { action: request.action } }),
      ),
  })
})

export const RequestsLive = Layer.effect(Requests, make)
