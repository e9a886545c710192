// One step of bringing the plan and history into agreement.
import type { HistoryRecord } from "../../history/HistoryRecord.ts"
import type { Entry } from "../../plan/Entry.ts"
import type { Item } from "../../plan/Item.ts"
import { firstFew } from "../../Text.ts"
import { SECOND_MS } from "../../Time.ts"
import type { Notice, Snapshot } from "../Snapshot.ts"
import type { Rewrite } from "./Revise.ts"

/** How long we leave what the user typed alone, so as not to rewrite a file that they are still saving. */
export const QUIET_MS = 5 * SECOND_MS

/** A save whose time is far in the future was made before the clock was set back, so it counts as quiet too. */
export const isQuiet = (savedMs: number, nowMs: number): boolean => Math.abs(nowMs - savedMs) >= QUIET_MS

export interface StepResult {
  /** Lines that change, or are added, with no new revision. */
  readonly replaced?: ReadonlyMap<Item, Item>
  readonly added?: ReadonlyArray<Item>
  readonly rewrites?: ReadonlyArray<Rewrite>
  readonly log?: ReadonlyArray<HistoryRecord>
  readonly notices?: ReadonlyArray<Notice>
}

/** It sees the plan and history as the steps before it have left them. */
export type ReconcileStep = (snapshot: Snapshot) => StepResult

export const indexList = (entries: ReadonlyArray<Pick<Entry, "index">>): string =>
  firstFew(
    entries.map(({ index }) => `#${index}`),
    20,
  ).join(", ")
