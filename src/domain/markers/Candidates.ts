// A quick test, on a file's bytes, of whether it may hold a marker. Near misses do not count.
import { keywords } from "./Marker.ts"
import { isAiders, wordOf } from "./Words.ts"

export const mayHoldMarker = (prefixes: ReadonlyArray<string>): ((bytes: Buffer) => boolean) => {
  // Only aider's words may be in any letter case. The others can be sought without decoding the file.
  if (prefixes.some(isAiders)) {
    const pattern = keywords(prefixes)
    return (bytes) => pattern.test(bytes.toString())
  }
  // Any white space may stand between the parts of a word, so only the first is sought.
  const words = prefixes.map((prefix) => Buffer.from(wordOf(prefix).replace(/ .*/, "")))
  return (bytes) => words.some((word) => bytes.includes(word))
}
