// A line of code in each language, its comment signs, and a string that only looks like a comment with a marker.

export interface Sample {
  readonly file: string
  readonly code: string
  readonly comment: (text: string) => string
  readonly decoy: string
}

const sample = (file: string, code: string, signs: string, decoy = `s = "@"`): Sample => {
  const [open, close] = signs.split(" ")
  const comment = (text: string): string => [open, text, close].filter(Boolean).join(" ")
  return { file, code, comment, decoy: decoy.replace("@", comment("LLM! decoy")) }
}

export const LANGUAGES: ReadonlyArray<Sample> = [
  sample("a.ts", "const quote = /[\"'`]/.test(`${a}//`)", "//", "const s = `${a ? `x` : ''}\n@\n`"),
  sample("a.js", "fetch('https://example.com')", "//", "s = 'it\\'s @'"),
  sample("a.tsx", "<p>Don't see https://example.com</p>", "{/* */}"),
  sample("a.py", "half = total // 2", "#", `s = f${"'".repeat(3)}\n@\n${"'".repeat(3)}`),
  sample("A.java", "char quote = '\"';", "//", 's = """\n@\n""";'),
  sample("a.c", "int half = total / 2;", "/* */"),
  sample("a.cpp", "auto million = 1'000'000;", "//", 's = R"(\n@\n)";'),
  sample("a.cs", 'var path = @"C:\\";', "//"),
  sample("a.go", "path := `C:\\`", "//", "s := `\n@\n`"),
  sample("a.rs", "fn first<'a>(s: &'a str) -> &'a str {", "//", 's = r#"a "\n@\n"#;'),
  sample("a.rb", 'puts "#{name}"', "#", "s = <<~TEXT\n  @\nTEXT"),
  sample("a.php", "#[Route('/')]", "//", "$s = <<<'TEXT'\n@\nTEXT;"),
  sample("a.swift", 'let name = "\\(first)"', "///"),
  sample("a.kt", "val items = listOf(1)", "//"),
  sample("a.scala", "val items = List(1)", "/** */"),
  sample("a.dart", "final url = 'http://a';", "//"),
  sample("a.sh", "echo $# ${#items[@]} 'C:\\'", "#", "cat <<EOF\n@\nEOF"),
  sample("a.ps1", '$path = "C:\\"', "#"),
  sample("a.sql", "select 'it''s' from a", "--", "select '\n@\n'"),
  sample("a.lua", "local count = #items", "--", "s = [[\n@\n]]"),
  sample("a.hs", "total' = foldl' (+) 0", "--"),
  sample("a.ex", "total = Enum.sum(items)", "#", 's = """\n@\n"""'),
  sample("a.erl", "total(Items) -> ok.", "%%"),
  sample("a.clj", "(def items '(1 2))", ";;"),
  sample("a.R", "total <- sum(items)", "#"),
  sample("a.pl", "my $last = $#items;", "#"),
  sample("a.html", "<p>Don't</p>", "<!-- -->", '<a title="@">'),
  sample("a.vue", "const url = 'http://a'", "//"),
  sample("a.css", "a { background: url(//a/b.png) }", "/* */", 'a { content: "@" }'),
  sample("a.yaml", "url: http://a/#top", "#", 's: "@"'),
  sample("a.toml", 'colour = "#fff"', "#"),
  sample("a.tf", "count = 2", "#"),
  sample("a.md", "Don't miss this.", "<!-- -->", "Write `@` there."),
  sample("a.tex", "It costs 5\\% more.", "%", "\\@"),
  sample("Makefile", "all: build", "#"),
  sample("Dockerfile", "FROM scratch", "#"),
  sample("a.unheard-of", "do it", "#"),
]
