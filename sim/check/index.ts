// The checker: every rule, applied to one run's trace.
import { only, type Trace } from "../Trace.ts"
import { doneMeansAnswered } from "./done.ts"
import { eventsComeOnce, needsAreHeard } from "./heard.ts"
import { budgetsHold, changesAreTold, jobsEndOnce, jobsGoOn } from "./jobs.ts"
import { liveness, nothingLost } from "./lost.ts"
import { editsWaitForQuiet, markersRunOnce } from "./markers.ts"
import { eachRunIsLimited, onlyTheUserLifts, runsAreLimited, spendingIsLimited, workersAreLimited } from "./money.ts"
import { outagesAreWaitedOut, outagesUseNothingUp } from "./outages.ts"
import { changesAreProposed, onlyKeepReaches, ownWorkStays } from "./proposals.ts"
import { editsStand, notesSurvive, sentAsPlanned } from "./readable.ts"
import { routing } from "./routing.ts"
import { numbersStay, requestsStand, runsAreCounted } from "./stands.ts"
import { breach, type Finding, type Rule, tell } from "./Story.ts"
import { checkedAtItsTurn, neverEarly } from "./timing.ts"
import { cancelledStaysSo, neverTwice } from "./twice.ts"
import { afterRunsOnce, goalEndsRepeat, newsComesOnce } from "./waits.ts"
import { refreshesAreCounted, refreshesHaveAWakeup, refreshesStopAtTheBrake } from "./warming.ts"

const RULES: ReadonlyArray<Rule> = [
  nothingLost,
  neverTwice,
  cancelledStaysSo,
  requestsStand,
  numbersStay,
  runsAreCounted,
  jobsGoOn,
  jobsEndOnce,
  budgetsHold,
  changesAreTold,
  routing,
  doneMeansAnswered,
  outagesUseNothingUp,
  outagesAreWaitedOut,
  sentAsPlanned,
  editsStand,
  notesSurvive,
  onlyTheUserLifts,
  runsAreLimited,
  spendingIsLimited,
  refreshesHaveAWakeup,
  refreshesStopAtTheBrake,
  refreshesAreCounted,
  eachRunIsLimited,
  workersAreLimited,
  markersRunOnce,
  editsWaitForQuiet,
  ownWorkStays,
  onlyKeepReaches,
  changesAreProposed,
  afterRunsOnce,
  newsComesOnce,
  goalEndsRepeat,
  needsAreHeard,
  eventsComeOnce,
  neverEarly,
  checkedAtItsTurn,
  liveness,
]

/** Earliest first. */
export const check = (trace: Trace): Array<Finding> => {
  const [runaway] = only(trace, "runaway")
  if (runaway) return [breach("defect", runaway, "the Pis never came to rest")]
  const story = tell(trace)
  return RULES.flatMap((rule) => [...rule(story)]).sort((a, b) => a.at - b.at)
}

export const isViolation = ({ excuse }: Finding): boolean => excuse === undefined
