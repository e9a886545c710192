// What an edit adds, for the guards that judge one.

/** Those of `after` that `before` lacks. A second copy counts, which it would not in a set. */
export const gained = (before: ReadonlyArray<string>, after: ReadonlyArray<string>): Array<string> => {
  const had = Map.groupBy(before, (one) => one)
  return after.filter((one) => had.get(one)?.pop() === undefined)
}
