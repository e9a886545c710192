// Tells ordinary text that happens to start with a marker word from a request.

/** Fewer words than this are a label or a heading. */
const SENTENCE_WORDS = 4
/** Nothing wraps a line that has fewer words than this. */
const WRAPPED_WORDS = 7

/** In lower case, and without punctuation. */
export const wordsOf = (text: string): Array<string> => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? []

/** Whether `text` has the words of `phrase` in a row, however either is quoted, escaped or wrapped. */
export const mentions = (text: string, phrase: string): boolean =>
  ` ${wordsOf(text).join(" ")} `.includes(` ${wordsOf(phrase).join(" ")} `)

/** For a line among tags or keys. */
export const isPlainText = (line: string): boolean =>
  /\p{L}/u.test(line) && !/[<>{}=]|[;([]$|^[-/]|^\S+:(\s|$)/.test(line)

/** Whether a line of text stops in the middle of a sentence. A heading or a table's row does not. */
export const isOpenSentence = (line: string): boolean =>
  /(?:[\p{L}\p{N},;–—][)*_`"'’”]*)$/u.test(line) && !/^[#|=]/.test(line) && wordsOf(line).length >= SENTENCE_WORDS

/** Whether a sentence was wrapped from one line into the next. */
export const goesOnIn = (line: string, next: string): boolean =>
  isOpenSentence(line) && wordsOf(line).length >= WRAPPED_WORDS && /^[(`"]?\p{Ll}/u.test(next)

/**
 * Gives a function that finds the old line of which a line with a marker word says much again. Where the old line had
 * that word too, half of the shorter one is enough, so that adding words or moving a line break still counts.
 */
export const rewordedIn = (oldLines: ReadonlyArray<string>): ((line: string) => string | undefined) => {
  const candidates = oldLines.map((text) => ({ text, oldWords: new Set(wordsOf(text)) }))
  return (line) => {
    const words = [...new Set(wordsOf(line))]
    const [keyword = ""] = words
    return candidates.find(({ oldWords }) => {
      const shared = words.filter((word) => oldWords.has(word)).length
      return (
        shared >= 2 && 2 * shared >= (oldWords.has(keyword) ? Math.min(words.length, oldWords.size) : words.length + 1)
      )
    })?.text
  }
}
