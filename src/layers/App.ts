// Everything above the edge, composed once for the real Pi and for the harness alike.
import * as Layer from "effect/Layer"
import { MarkersLive } from "./Markers.ts"
import { PeersLive } from "./Peers.ts"
import { AttendanceLive } from "./wakeups/Attendance.ts"
import { HistoryLive } from "./wakeups/History.ts"
import { OwnerMirrorLive } from "./wakeups/OwnerMirror.ts"
import { PlanStoreLive } from "./wakeups/PlanStore.ts"
import { SchedulerLive } from "./wakeups/Scheduler.ts"
import { WakeupsLive } from "./wakeups/Wakeups.ts"

/** Layers close from the top down, so a run records its end before this Pi's presence goes. */
export const AppLive = Layer.mergeAll(SchedulerLive, AttendanceLive, OwnerMirrorLive, MarkersLive).pipe(
  Layer.provideMerge(WakeupsLive),
  Layer.provideMerge(Layer.mergeAll(PlanStoreLive, HistoryLive, PeersLive)),
)
