// An action that names one of Pi's prompt templates or skills, and the text that it stands for. Pi's manual gives the forms.

const SKILL = "skill:"

/** A template, or a skill. */
export interface Resource {
  readonly path: string
  readonly folder: string
  /** Without its front matter. */
  readonly body: string
  /** A skill that only the user may call for. */
  readonly isHidden: boolean
}

export interface Invocation {
  /** Without the slash. */
  readonly name: string
  readonly rest: string
}

/** A path such as `/etc/hosts` names nothing. */
export const invocationIn = (action: string): Invocation | undefined => {
  const [, name, rest = ""] = /^\/([^\s/]+)(?:\s+(.*))?$/s.exec(action) ?? []
  return name === undefined ? undefined : { name, rest }
}

export const isSkill = ({ name }: Invocation): boolean => name.startsWith(SKILL)

/** A quote counts only at the start of an argument, and only if it is closed. */
const ARGUMENT = /(["'])((?:\\\1|(?!\\\1|\1).)*)\1(\S*)|\S+/gs

const argumentsIn = (rest: string): Array<string> =>
  Array.from(rest.matchAll(ARGUMENT), ([whole, quote, quoted = "", tail = ""]) =>
    quote === undefined ? whole : quoted.replaceAll(`\\${quote}`, quote) + tail,
  )

const WHICH = String.raw`\d+|@|ARGUMENTS`
const PLACEHOLDER = new RegExp(
  String.raw`\$(?<bare>${WHICH})|\$\{(?<named>${WHICH}):-(?<otherwise>[^}]*)\}|\$\{@:(?<from>\d+)(?::(?<count>\d+))?\}`,
  "g",
)

const filledIn = (body: string, given: ReadonlyArray<string>): string => {
  // `$1` is one argument, and `$@` and `$ARGUMENTS` are all of them.
  const valueOf = (which: string): string => (/^\d/.test(which) ? (given[Number(which) - 1] ?? "") : given.join(" "))
  return body.replace(PLACEHOLDER, (_, bare?: string, named?: string, otherwise = "", from = "1", count?: string) => {
    if (bare !== undefined) return valueOf(bare)
    if (named !== undefined) return valueOf(named) || otherwise
    const later = given.slice(Math.max(1, Number(from)) - 1)
    return later.slice(0, count === undefined ? undefined : Number(count)).join(" ")
  })
}

/** What Pi would send if the user typed it. */
export const expanded = (invocation: Invocation, { path, folder, body }: Resource): string => {
  const { name, rest } = invocation
  if (!isSkill(invocation)) return filledIn(body, argumentsIn(rest))
  const opening = `<skill name="${name.slice(SKILL.length)}" location="${path}">`
  const skill = `${opening}\nReferences are relative to ${folder}.\n\n${body.trim()}\n</skill>`
  return rest.trim() ? `${skill}\n\n${rest.trim()}` : skill
}

export const goneText = (invocation: Invocation): string =>
  `its ${isSkill(invocation) ? "skill" : "template"} /${invocation.name} has gone, or Pi does not trust the project that has it`
