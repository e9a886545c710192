// Ordinary pages and code about language models, in which many a line can come to start with a marker word.

export const GUIDE = `# Talking to a model

This tool sends your text to an LLM and prints what comes back. Before the first request the LLM needs a key, which you can keep in the keychain or pass in the environment. When you log out, the LLM will remove the stored key and forget which model you chose last time.

LLM supports model aliases, so a short name can stand for a long one.

## Prompts

Each request has a system prompt and a user prompt. The variable PROMPT holds the second of these, and when PROMPT is empty the tool reads standard input instead. Is it wise to let a script write straight to the LLM? Usually it is, as long as the script cannot see your keys.

- A template fills in the blanks before the LLM sees the text, and fails if one is left over.
- A fragment is a file that many requests share, so that the LLM provider can cache it.
- A schema makes the LLM answer in JSON that another program can read.

> Never paste a customer's data into an LLM unless your contract with the LLM vendor allows that.

## Costs

Every token has a price, and a long conversation sends all its earlier turns to the LLM again with each new question. That surprises people who think of an LLM as having a memory. It has none: whatever the LLM seems to remember was in the PROMPT that it was just given.

LLM calls are logged to a small database, together with their cost and the time that they took.

## When things go wrong

A provider may refuse a request because it is too long, because it came too soon after the last one, or because the LLM behind the alias has been retired. The tool tries the LLM twice more, and then gives up with the provider's own words. Do not blame the LLM! Look at the log first, since the LLM rarely sees a request that fails in this way.

\`\`\`sh
LLM add a marker in a fence
\`\`\`
`

export const NOTES = `Meeting notes on the evaluation

We compared four models on the same two hundred questions and had a second LLM grade each answer against a reference. The grading LLM was not told which model had written what. Where the LLM and the reference disagreed we read the answer ourselves, and in most of those cases the LLM had been too strict about units.

LLM graders are cheap enough to run on every change, but they drift when the provider updates them.

Next time we will pin the version of the LLM that grades, keep the PROMPT for it under version control, and record how often the LLM declines to give a grade at all.
`

/** `wrap` fills a paragraph, and puts a prefix before each line. */
export const client = (wrap: (text: string, prefix: string) => string): string => `"""
${wrap("A thin client. It opens one connection to the LLM and keeps it for as long as the LLM answers in time, since every new connection to the LLM costs a handshake. The PROMPT is sent as it is.", "")}
"""
import os

LLM = os.environ.get("LLM", "small")
PROMPT = """
${wrap("You are a careful assistant. If the user asks which LLM you are, say that you are an LLM that runs on their own machine, and that no other LLM sees what they write.", "")}
"""

${wrap("The answer is cached because asking the LLM twice gives two answers, and the tests that compare what the LLM said with a stored copy would then fail. Should we call the LLM? Only on a miss.", "# ")}
def ask(question):
    url = "https://example.com/# LLM! not a comment"
    return cache.get(question) or send(url, PROMPT, question)  # LLM calls are slow
`

export const fill =
  (width: number) =>
  (text: string, prefix: string): string => {
    const lines = [""]
    for (const word of text.split(" ")) {
      const line = lines.pop()!
      lines.push(...(line && `${prefix}${line} ${word}`.length > width ? [line, word] : [`${line} ${word}`.trim()]))
    }
    return lines.map((line) => prefix + line).join("\n")
  }

/** Fills each paragraph of a plain text whose paragraphs are one line each. */
export const filled = (text: string, width: number): string =>
  text.replace(/^[^#`\n].*/gm, (line) => fill(width)(line, ""))
