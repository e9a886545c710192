// Each language's comments and strings, as data.
import { escape } from "effect/RegExp"

type Block = readonly [open: string, close: string]

/** All of these are patterns. A literal is matched only so that no comment sign inside it counts. */
export interface Language {
  readonly line?: ReadonlyArray<string>
  readonly block?: ReadonlyArray<Block>
  readonly literals: ReadonlyArray<string>
  /** Whether a line outside a comment is ordinary text: always, or where it stands between tags. */
  readonly text?: "prose" | "markup" | undefined
  /** Its signs are a guess, so any other may start a comment too. */
  readonly isGuess?: boolean | undefined
}

export const END = "(?![^])"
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
/** A tag is in capitals or in quotes, which the `b` of `a <<b` is not. */
const heredoc = (opener: string): string =>
  String.raw`${opener}(?:['"\\]|(?=[A-Z_]))(?<tag>\w+)\b[^]*?(?:\n[ \t]*\k<tag>\b|${END})`

const pair = (open: string, close: string): Block => [escape(open), escape(close)]
const STARS = pair("/*", "*/")
/** Among text, the `/*` of a path such as `src/*.ts` starts no comment. */
const STARS_IN_TEXT: Block = [String.raw`/\*(?:(?<![\w*.]..)|(?=\s.{0,200}\*/))`, STARS[1]]
const TAG = pair("<!--", "-->")
/** A template can be of any type of text, under that type's name. */
const TEMPLATES: ReadonlyArray<Block> = [
  // Jinja, Django, Twig and Nunjucks. Svelte's `{#if}`, Markdown's `{#id}` and a shell's `${#a}` are none.
  [String.raw`(?<![$\{])\{#(?!\w[\w-]*[\s}])[-+~]?`, String.raw`[-+~]?#\}`],
  // Liquid and Django.
  [String.raw`\{%-? *comment *-?%\}`, String.raw`\{%-?\s*endcomment\s*-?%\}`],
  [String.raw`\{%-? *#`, String.raw`-?%\}`],
  // Handlebars, Blade and Mustache.
  [String.raw`\{\{~?!?--(?!\w+\s*\}\})`, String.raw`--~?\}\}`],
  [String.raw`\{\{~?!(?=\s|[A-Z])`, String.raw`~?\}\}`],
  // Go and Helm.
  [String.raw`\{\{-? */\*`, String.raw`\*/\s*-?\}\}`],
  // JSP, ASP.NET and HEEx; ERB and EJS; FreeMarker; Razor; Smarty.
  ["<%!?--", "--%>"],
  ["<%-? ?#", "-?%>"],
  ["<#--", "-->"],
  [String.raw`@\*(?=\s)`, String.raw`\*@`],
  [String.raw`\{\*(?=\s)`, String.raw`\*\}`],
]
const C: Language = { line: ["//"], block: [STARS], literals: [between('"""'), DOUBLE, CHARACTER] }
const SCRIPT: Language = { ...C, literals: [...QUOTES, TEMPLATE, REGEX] }
const HASH: Language = { line: ["#"], literals: [...TRIPLES, ...QUOTES] }
const CONFIG: Language = { line: [spaced("#")], literals: QUOTES }
/** For a file of an unknown type: any usual sign at the start of a line, and the two commonest after code. */
const UNKNOWN: Language = {
  line: [spaced("(?://|#)"), "^[ \\t]*(?:--|;|%)"],
  block: [...TEMPLATES, TAG, [spaced(String.raw`/\*(?=[\s*])`), STARS[1]]],
  literals: [escaping('"""'), ...QUOTES],
  isGuess: true,
}

/** By extension, or by the whole name. */
const LANGUAGES: Readonly<Record<string, Language>> = {
  "java kt kts scala sc swift mm zig sv sol proto fsx glsl hlsl wgsl jsonc": C,
  // Several languages share each of these.
  "m v d fs": { ...C, isGuess: true },
  "c h cc cpp cxx hh hpp cu ino": { ...C, literals: [between('R"(', ')"'), ...C.literals] },
  cs: { ...C, literals: ['@"[^"]*(?:""[^"]*)*"', ...C.literals] },
  go: { ...C, literals: [between("`"), ...C.literals] },
  rs: { ...C, literals: [String.raw`\br(?<hashes>#*)"[^]*?(?:"\k<hashes>|${END})`, escaping('"'), CHARACTER] },
  "dart groovy gradle jenkinsfile json json5 ipynb prisma": { ...C, literals: HASH.literals },
  "ts mts cts mjs cjs": SCRIPT,
  "js jsx tsx": { ...SCRIPT, line: ["(?<!https?:)//"], block: [STARS_IN_TEXT], text: "markup" },
  css: { block: [STARS], literals: QUOTES },
  "scss sass less styl": { ...C, line: ["(?<![:(])//"], literals: QUOTES },
  php: { line: ["//", "#(?!\\[)"], block: [...TEMPLATES, STARS_IN_TEXT, TAG], literals: [heredoc("<<<"), ...QUOTES] },
  "tf tfvars hcl": { line: ["//", "#"], block: [STARS], literals: [heredoc("<<-?"), DOUBLE] },
  "py pyi pyw bzl toml r ex exs gd nim graphql gql cmake coffee": HASH,
  jl: { line: ["#"], block: [pair("#=", "=#")], literals: [...TRIPLES, DOUBLE, CHARACTER] },
  nix: { line: ["#"], block: [STARS], literals: [between("''"), DOUBLE] },
  "rb rake gemfile rakefile cr pl pm": { line: ["(?<!\\$)#"], literals: [heredoc("<<[-~]?"), ...QUOTES, REGEX] },
  "sh bash zsh fish ksh": { ...CONFIG, literals: [heredoc("(?<!<)<<-? ?"), escaping('"'), between("'")] },
  "ps1 psm1": { ...CONFIG, block: [pair("<#", "#>")], literals: [between('@"', '"@'), '"[^"\\n]*"', SINGLE] },
  "makefile mk dockerfile containerfile justfile": CONFIG,
  "yml yaml": { ...CONFIG, block: TEMPLATES, text: "markup" },
  "ini cfg conf properties": { ...CONFIG, line: [spaced("[#;]")], block: TEMPLATES },
  "sql psql": { line: ["--"], block: [...TEMPLATES, STARS], literals: [between("'"), DOUBLE] },
  "lua luau": { line: ["--"], block: [pair("--[[", "]]")], literals: [between("[[", "]]"), ...QUOTES] },
  "hs elm purs": { line: ["--"], block: [pair("{-", "-}")], literals: C.literals },
  "adb ads vhd vhdl": { line: ["--"], literals: C.literals },
  "ml mli": { block: [pair("(*", "*)")], literals: C.literals },
  "clj cljs cljc edn el lisp scm rkt": { line: [";"], literals: [escaping('"')] },
  "erl hrl": { line: ["%"], literals: QUOTES },
  "f90 f95 f03": { line: ["!"], literals: QUOTES },
  "vb vbs bas": { line: ["'"], literals: ['"[^"\\n]*"'] },
  "vim vimrc": { line: [spaced('"(?=[^"\\n]*$)'), '^[ \\t]*"'], literals: QUOTES },
  "html htm vue svelte astro": {
    line: [spaced("//")],
    block: [...TEMPLATES, TAG, STARS_IN_TEXT],
    literals: [...QUOTES, "`[^`]*`"],
    text: "markup",
  },
  "xml svg xaml plist csproj": {
    block: [...TEMPLATES, TAG],
    literals: [between("<![CDATA[", "]]>"), `=${DOUBLE}`],
    text: "markup",
  },
  "md mdx markdown": { block: [...TEMPLATES, TAG, pair("{/*", "*/}")], literals: ["`[^`\\n]+`"], text: "prose" },
  "tex sty": { line: ["%"], literals: [], text: "prose" },
  rst: { ...UNKNOWN, line: [...(UNKNOWN.line ?? []), String.raw`^[ \t]*\.\.(?= )`], literals: QUOTES, text: "prose" },
  "txt text adoc org readme": { ...UNKNOWN, literals: QUOTES, text: "prose" },
}

const BY_NAME = new Map(
  Object.entries(LANGUAGES).flatMap(([names, language]) => names.split(" ").map((name) => [name, language] as const)),
)

export const languageOf = (file: string): Language =>
  BY_NAME.get(file.replace(/^.*[./\\]/s, "").toLowerCase()) ?? UNKNOWN
