// The one source of chance in a run.

export interface Dice {
  readonly chance: (probability: number) => boolean
  /** Both ends are included. */
  readonly between: (low: number, high: number) => number
  readonly pick: <const A>(options: readonly [A, ...Array<A>]) => A
  /** One of a list that may be empty. */
  readonly some: <A>(options: ReadonlyArray<A>) => A | undefined
}

/** Mulberry32. A seed must mean the same run for ever, so this cannot come from a library. */
export const makeDice = (seed: number): Dice => {
  let state = Math.imul(seed + 1, 0x9e3779b1)
  const next = (): number => {
    state = (state + 0x6d2b79f5) | 0
    let mixed = Math.imul(state ^ (state >>> 15), state | 1)
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61)
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }
  const between = (low: number, high: number): number => low + Math.floor(next() * (high - low + 1))
  const some: Dice["some"] = (options) => options[between(0, options.length - 1)]
  return {
    chance: (probability) => next() < probability,
    between,
    some,
    pick: (options) => some(options) ?? options[0],
  }
}
