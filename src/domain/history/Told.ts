// The events that every Pi could send, and which of them does.
import * as Schema from "effect/Schema"
import { record, type Slice } from "./Slice.ts"

const MAX_KEYS = 2000

/** A Pi is about to send an event. The first to record its `key` does. */
export const TellsOf = record("told", { key: Schema.String, by: Schema.Int })

export interface Told {
  readonly senders: ReadonlyMap<string, number>
}

export const senderOf = ({ senders }: Told, key: string): number | undefined => senders.get(key)

export const withSender = (told: Told, key: string, by: number): Told =>
  told.senders.has(key) ? told : { senders: new Map([...told.senders].slice(1 - MAX_KEYS)).set(key, by) }

/** Makes these events news again. */
export const withoutKeys = (told: Told, isOver: (key: string) => boolean): Told =>
  told.senders.keys().some(isOver) ? { senders: new Map([...told.senders].filter(([key]) => !isOver(key))) } : told

export const ToldPiece = Schema.Array(Schema.Tuple([Schema.String, Schema.Int]))

export const toldSlice: Slice<Told, typeof ToldPiece.Type> = {
  empty: { senders: new Map() },
  pieces: ({ senders }) => [[...senders]],
  restore: (told, senders) => ({ senders: new Map([...senders, ...told.senders]) }),
}
