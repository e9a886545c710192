// What the slices of history share. Each owns its records, a state that is never changed in place, and the queries on it.
import * as HashMap from "effect/HashMap"
import * as Iterable from "effect/Iterable"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"

export const Ms = Schema.Finite
export const optional: typeof Schema.optional = Schema.optional
export const Flag = optional(Schema.Boolean)

/** One line of the history file. */
export const record = <const Type extends string, Fields extends Schema.Struct.Fields>(
  type: Type,
  fields: Fields,
): Schema.Struct<{ v: Schema.Literal<1>; type: Schema.Literal<Type>; atMs: typeof Ms } & Fields> =>
  Schema.Struct({ v: Schema.Literal(1), type: Schema.Literal(type), atMs: Ms, ...fields })

/** How a slice outlasts a cut: restoring all of its pieces, in order, to `empty` gives the same state. */
export interface Slice<State, Piece> {
  readonly empty: State
  readonly pieces: (state: State) => ReadonlyArray<Piece>
  readonly restore: (state: State, piece: Piece) => State
}

/** A piece is one line, and a line that is damaged should take little with it. */
export const inBatches = <A>(items: Iterable<A>): Array<Array<A>> => [...Iterable.chunksOf(items, 20)]

export const lookUp = <Key, A>(map: HashMap.HashMap<Key, A>, key: Key): A | undefined =>
  Option.getOrUndefined(HashMap.get(map, key))

/** Copies of a small map, with one key set or taken out. */
export const withKey = <Key, A>(map: ReadonlyMap<Key, A>, key: Key, value: A): ReadonlyMap<Key, A> =>
  new Map(map).set(key, value)

export const withoutKey = <Key, A>(map: ReadonlyMap<Key, A>, key: Key): ReadonlyMap<Key, A> =>
  map.has(key) ? new Map([...map].filter(([other]) => other !== key)) : map
