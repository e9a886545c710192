// Everything above the edge, composed once for the real Pi and for the harness alike.
import * as Layer from "effect/Layer"
import { AgentFolderLive } from "./AgentFolder.ts"
import { AlertsLive } from "./Alerts.ts"
import { ChangeSetsLive } from "./ChangeSets.ts"
import { CommandsLive } from "./Commands.ts"
import { HistoryLive } from "./History.ts"
import { afterYield } from "./internal/inPieces.ts"
import { JobFoldersLive } from "./JobFolders.ts"
import { JobsLive } from "./Jobs.ts"
import { MarkersLive } from "./Markers.ts"
import { PeersLive } from "./Peers.ts"
import { PlanStoreLive } from "./PlanStore.ts"
import { ProblemsLive } from "./Problems.ts"
import { ProvidersLive } from "./Providers.ts"
import { RequestsLive } from "./Requests.ts"
import { RunDueLive } from "./RunDue.ts"
import { RunnerLive } from "./Runner.ts"
import { WarmingLive } from "./runs/warming.ts"
import { SchedulerLive } from "./Scheduler.ts"
import { SettingsLive } from "./Settings.ts"
import { SetupsLive } from "./Setups.ts"
import { TimerLive } from "./Timer.ts"
import { VigilLive } from "./Vigil.ts"
import { WaitsLive } from "./Waits.ts"
import { WakeupsLive } from "./Wakeups.ts"
import { OwnerMirrorLive } from "./wakeups/ownerMirror.ts"
import { WorkplacesLive } from "./Workplaces.ts"

/** Layers close from the top down, so a run records its end before this Pi's presence goes. */
export const AppLive = afterYield(Layer.merge(CommandsLive, RunDueLive)).pipe(
  Layer.provideMerge(afterYield(Layer.merge(RequestsLive, MarkersLive))),
  Layer.provide(Layer.mergeAll(SchedulerLive, OwnerMirrorLive, TimerLive, WarmingLive)),
  Layer.provide(afterYield(Layer.mergeAll(WakeupsLive, WaitsLive, WorkplacesLive))),
  Layer.provideMerge(afterYield(Layer.merge(RunnerLive, JobsLive))),
  Layer.provide(ChangeSetsLive),
  Layer.provide(Layer.mergeAll(PlanStoreLive, PeersLive, ProvidersLive, JobFoldersLive)),
  Layer.provide(Layer.merge(AlertsLive, VigilLive)),
  Layer.provide(afterYield(SetupsLive)),
  Layer.provide(SettingsLive),
  Layer.provideMerge(HistoryLive),
  Layer.provide(afterYield(Layer.merge(AgentFolderLive, ProblemsLive))),
)
