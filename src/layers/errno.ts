// Reads the system's name for a fault out of what Node threw.
import * as Predicate from "effect/Predicate"

export const errorCode = (thrown: unknown): string =>
  Predicate.hasProperty(thrown, "code") ? String(thrown.code) : "UNKNOWN"
