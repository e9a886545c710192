// The one hash of a text that is ever stored.

/** FNV-1a over UTF-16 units, as llmiterate has it. Effect's is over UTF-8, and a library is free to change its own. */
export const markOf = (text: string): number => {
  let hash = 0x811c9dc5
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193)
  return hash >>> 0
}
