// Each language's comments and strings as data, and the comments that they give a text.
import { escape } from "effect/RegExp"

/** `line` and `literals` are patterns. A literal is matched only so that no comment sign inside it counts. */
interface Language {
  readonly line?: ReadonlyArray<string>
  readonly block?: ReadonlyArray<readonly [open: string, close: string]>
  readonly literals: ReadonlyArray<string>
  /** Whether a line outside a comment is ordinary text: always, or where it stands between tags. */
  readonly text?: "prose" | "markup"
}

export interface Comment {
  /** Its part of one line, with the signs. */
  readonly source: string
  readonly text: string
  /** No code comes before it on the line. */
  readonly isAlone: boolean
}

export interface Layout {
  /** By line, counted from 0. */
  readonly comments: ReadonlyMap<number, ReadonlyArray<Comment>>
  /** The lines that start inside a string. */
  readonly quoted: ReadonlySet<number>
  readonly text: Language["text"]
}

const END = "(?![^])"
const between = (open: string, close = open): string => `${escape(open)}[^]*?(?:${escape(close)}|${END})`
const escaping = (quote: string): string => String.raw`${quote}(?:\\[^]|[^])*?(?:${quote}|${END})`
/** As in `$#` and `https://`, a sign that touches the word before it starts no comment. */
const spaced = (sign: string): string => String.raw`(?<!\S)${sign}`

const DOUBLE = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"`
/** The apostrophe in "don't" opens no string, but the one in `f'…'` does. */
const SINGLE = String.raw`'(?<=(?:^|\W)[bfrtuBEFNRU]{0,2}')[^'\\\n]*(?:\\.[^'\\\n]*)*'`
const CHARACTER = String.raw`'(?:\\.[^'\n]{0,8}|[^\\\n])'`
const QUOTES = [DOUBLE, SINGLE]
const TRIPLES = [escaping('"""'), escaping("'''")]
const TEMPLATE = "`(?:[^`\\\\$]+|\\\\[^]|\\$\\{(?:[^}`]|`[^`]*`){0,300}\\}|[^`])*`?"
const REGEX = String.raw`/(?<=(?:[=(,:;!&|?{[~]|=>|return)\s{0,40}/)(?:\\.|\[(?:\\.|[^\]\\\n]){0,200}\]|[^/\\[\n]){1,300}/`
const heredoc = (opener: string): string => String.raw`${opener}['"]?(?<tag>[A-Z_]+)\b[^]*?(?:\n[ \t]*\k<tag>\b|${END})`

const STARS = ["/*", "*/"] as const
const TAG = ["<!--", "-->"] as const
const C: Language = { line: ["//"], block: [STARS], literals: [between('"""'), DOUBLE, CHARACTER] }
const SCRIPT: Language = { ...C, literals: [...QUOTES, TEMPLATE, REGEX] }
const HASH: Language = { line: ["#"], literals: [...TRIPLES, ...QUOTES] }
const CONFIG: Language = { line: [spaced("#")], literals: QUOTES }
/** For a file of an unknown type: any usual sign at the start of a line, and the two commonest after code. */
const UNKNOWN: Language = { line: [spaced("(?://|#)"), "^[ \\t]*(?:--|;|%)"], block: [TAG], literals: QUOTES }

/** By extension, or by the whole name. */
const LANGUAGES: Readonly<Record<string, Language>> = {
  "java kt kts scala sc swift m mm zig v sv sol proto fs fsx glsl hlsl wgsl d jsonc": C,
  "c h cc cpp cxx hh hpp cu ino": { ...C, literals: [between('R"(', ')"'), ...C.literals] },
  cs: { ...C, literals: ['@"[^"]*(?:""[^"]*)*"', ...C.literals] },
  go: { ...C, literals: [between("`"), ...C.literals] },
  rs: { ...C, literals: [String.raw`\br(?<hashes>#*)"[^]*?(?:"\k<hashes>|${END})`, escaping('"'), CHARACTER] },
  "dart groovy gradle jenkinsfile json json5 prisma": { ...C, literals: HASH.literals },
  "ts mts cts mjs cjs": SCRIPT,
  "js jsx tsx": { ...SCRIPT, line: ["(?<!https?:)//"], text: "markup" },
  css: { block: [STARS], literals: QUOTES },
  "scss sass less styl": { ...C, line: ["(?<![:(])//"], literals: QUOTES },
  php: { line: ["//", "#(?!\\[)"], block: [STARS, TAG], literals: [heredoc("<<<"), ...QUOTES] },
  "tf tfvars hcl": { line: ["//", "#"], block: [STARS], literals: [heredoc("<<-?"), DOUBLE] },
  "py pyi pyw bzl toml r ex exs gd nim graphql gql cmake coffee": HASH,
  jl: { line: ["#"], block: [["#=", "=#"]], literals: [...TRIPLES, DOUBLE, CHARACTER] },
  nix: { line: ["#"], block: [STARS], literals: [between("''"), DOUBLE] },
  "rb rake gemfile rakefile cr pl pm": { line: ["(?<!\\$)#"], literals: [heredoc("<<[-~]?"), ...QUOTES, REGEX] },
  "sh bash zsh fish ksh": { ...CONFIG, literals: [heredoc("(?<!<)<<-? ?"), escaping('"'), between("'")] },
  "ps1 psm1": { ...CONFIG, block: [["<#", "#>"]], literals: [between('@"', '"@'), '"[^"\\n]*"', SINGLE] },
  "makefile mk dockerfile containerfile justfile": CONFIG,
  "yml yaml": { ...CONFIG, text: "markup" },
  "ini cfg conf properties": { ...CONFIG, line: [spaced("[#;]")] },
  "sql psql": { line: ["--"], block: [STARS], literals: [between("'"), DOUBLE] },
  "lua luau": { line: ["--"], block: [["--[[", "]]"]], literals: [between("[[", "]]"), ...QUOTES] },
  "hs elm purs": { line: ["--"], block: [["{-", "-}"]], literals: C.literals },
  "adb ads vhd vhdl": { line: ["--"], literals: C.literals },
  "ml mli": { block: [["(*", "*)"]], literals: C.literals },
  "clj cljs cljc edn el lisp scm rkt": { line: [";"], literals: [escaping('"')] },
  "erl hrl": { line: ["%"], literals: QUOTES },
  "f90 f95 f03": { line: ["!"], literals: QUOTES },
  "vb vbs bas": { line: ["'"], literals: ['"[^"\\n]*"'] },
  "vim vimrc": { line: [spaced('"(?=[^"\\n]*$)'), '^[ \\t]*"'], literals: QUOTES },
  "html htm vue svelte astro": {
    line: [spaced("//")],
    block: [TAG, STARS],
    literals: [...QUOTES, "`[^`]*`"],
    text: "markup",
  },
  "xml svg xaml plist csproj": { block: [TAG], literals: [between("<![CDATA[", "]]>")], text: "markup" },
  "md mdx markdown": { block: [TAG, ["{/*", "*/}"]], literals: ["`[^`\\n]+`"], text: "prose" },
  "tex sty": { line: ["%"], literals: [], text: "prose" },
  "txt text rst adoc org readme": { ...UNKNOWN, text: "prose" },
}

const BY_NAME = new Map(
  Object.entries(LANGUAGES).flatMap(([names, language]) => names.split(" ").map((name) => [name, language] as const)),
)

/** What doubles or decorates a sign, as in `///`, `;;` and the star that starts each line of a block. */
const DECORATION = /^[/#;%!*|'-]*\s*/

const tokensOf = ({ line = [], block = [], literals }: Language): RegExp => {
  const blocks = block.map(([open, close]) => between(open, close)).join("|") || "(?!)"
  const signs = line.join("|") || "(?!)"
  return new RegExp([`(?<block>${blocks})`, `(?<sign>${signs}).*`, ...literals, "\\\\."].join("|"), "gm")
}

export const layoutOf = (file: string, lines: ReadonlyArray<string>): Layout => {
  const language = BY_NAME.get(file.replace(/^.*[./\\]/s, "").toLowerCase()) ?? UNKNOWN
  const comments = new Map<number, Array<Comment>>()
  const quoted = new Set<number>()
  let row = 0
  let rowStart = 0
  const rowEnd = (): number => rowStart + (lines[row]?.length ?? 0)
  for (const { 0: token, index, groups: { block, sign } = {} } of lines.join("\n").matchAll(tokensOf(language))) {
    while (index > rowEnd()) {
      rowStart = rowEnd() + 1
      row++
    }
    if (!block && !sign) {
      for (let more = token.split("\n").length - 1; more > 0; more--) quoted.add(row + more)
      continue
    }
    const [open, close] = language.block?.find(([opener]) => block?.startsWith(opener)) ?? [sign ?? "", ""]
    const body = token.slice(open.length, token.endsWith(close) ? token.length - close.length : undefined).split("\n")
    const isFirst = /^\s*\{?$/.test(lines[row]?.slice(0, index - rowStart) ?? "")
    for (const [offset, source] of token.split("\n").entries()) {
      const text = (body[offset] ?? "").trim().replace(DECORATION, "")
      const onLine = comments.get(row + offset) ?? []
      onLine.push({ source: source.trim(), text, isAlone: isFirst || offset > 0 })
      comments.set(row + offset, onLine)
    }
  }
  return { comments, quoted, text: language.text }
}
