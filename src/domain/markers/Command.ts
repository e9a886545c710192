// The words of `/llmiterate`.

export const VERBS = {
  show: "Show the panel",
  hide: "Hide the panel",
  status: "Show the panel",
  run: "Run a held or failed marker: run [file:line]",
  scan: "Queue the markers that have not run",
  why: "Say why a file's markers did or did not run: why <file>",
  watch: "Watch more of this project: watch <glob>",
  cancel: "End the running job",
  undo: "Restore the last job's files",
  reload: "Reread the settings and restart the watcher",
  reset: "Forget which markers ran",
} as const

export interface Command {
  readonly verb: keyof typeof VERBS | "toggle"
  readonly argument: string
}

const isVerb = (word: string): word is keyof typeof VERBS => Object.hasOwn(VERBS, word)

export const parseCommand = (args: string): Command | undefined => {
  const [, word = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(args.trim()) ?? []
  const verb = word.toLowerCase()
  const argument = rest.replace(/^(@?)(["'])(.*)\2$/s, "$1$3")
  return verb === "" ? { verb: "toggle", argument } : isVerb(verb) ? { verb, argument } : undefined
}
