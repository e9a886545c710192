// Small pure helpers for text: making it safe and short, and comparing it. Pi loads this unbundled, so it has no imports.

/** Shows control and bidirectional characters as symbols, so that no text can drive the terminal. */
export const printable = (text: string): string =>
  text
    .replace(/\r\n?/g, "\n")
    .replaceAll("\t", "  ")
    .replace(/[^\P{Cc}\n]|[\u2028-\u202e\u2066-\u2069]/gu, (char) =>
      char < " " ? String.fromCharCode(0x2400 + char.charCodeAt(0)) : "\ufffd",
    )

/** The text on one line, cut to `max` characters. */
export const brief = (text: string, max = 80): string => {
  const line = text.replace(/\s+/g, " ").trim()
  return line.length > max ? `${line.slice(0, max - 1).toWellFormed()}…` : line
}

/** The text in at most `max` characters. Of a longer one both ends stay, and the gap is marked. */
export const shortened = (text: string, max: number): string => {
  if (text.length <= max) return text
  const gap = (length: number): string => `\n[… ${length} characters left out …]\n`
  const room = max - gap(text.length).length
  const start = text.slice(0, Math.ceil((2 * room) / 3))
  const end = text.slice(start.length - room)
  return (start + gap(text.length - room) + end).toWellFormed()
}

/** Backticks that the text cannot close: more than in any run of its own, and at least `shortest`. */
export const fenceFor = (text: string, shortest: string): string =>
  (text.match(/`+/g) ?? []).reduce((most, run) => (run.length >= most.length ? `${run}\`` : most), shortest)

/** For a prompt. */
export const codeBlock = (text: string): string => {
  const fence = fenceFor(text, "```")
  return `${fence}\n${text}\n${fence}`
}

/** JSON that `printable` leaves as it is, and that a terminal can show. */
export const jsonText = (value: object): string =>
  JSON.stringify(value).replace(
    /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )

/** One word for a POSIX shell, whatever the text holds. */
export const shellWord = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`

/** The first few lines, and a count of the rest. */
export const firstFew = (lines: ReadonlyArray<string>, most: number): Array<string> =>
  lines.length > most ? [...lines.slice(0, most), `and ${lines.length - most} more`] : [...lines]

export const plural = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`

export const dollars = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`

/** An error in words for the user. Node's own message names the cause ("no space left on device"); Effect's does not. */
export const explain = (error: unknown): string => {
  if (!(error instanceof Error)) return String(error)
  const cause = "reason" in error && error.reason instanceof Error ? error.reason.cause : undefined
  return cause instanceof Error ? cause.message : error.message
}

/** FNV-1a over UTF-16 units. History and llmiterate's ledger store these hashes, so the function must never change. */
export const hashOf = (text: string): number => {
  let hash = 0x811c9dc5
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193)
  return hash >>> 0
}

/** Those of `after` that `before` lacks. A second copy counts, which it would not in a set. */
export const gained = (before: ReadonlyArray<string>, after: ReadonlyArray<string>): Array<string> => {
  const had = Map.groupBy(before, (one) => one)
  return after.filter((one) => had.get(one)?.pop() === undefined)
}

const withoutOneLetter = (word: string): Array<string> => [
  word,
  ...Array.from(word, (_, at) => word.slice(0, at) + word.slice(at + 1)),
]

/** Whether `word` is `name`, or `name` with one letter more, fewer, wrong or out of place. */
export const isNearly = (word: string, name: string): boolean =>
  Math.abs(word.length - name.length) <= 1 &&
  withoutOneLetter(word).some((near) => withoutOneLetter(name).includes(near))
