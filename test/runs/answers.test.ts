// How an answer is read: its word, whether it is quiet, and the line that stands for it.
import { expect, it } from "vitest"
import { readAnswer } from "../../src/domain/runs/Answer.ts"
import { firstSentence } from "../../src/domain/runs/Gist.ts"
import { isQuietAnswer, questionOf } from "../../src/domain/runs/LastWords.ts"

it.each([
  ["NO_REPLY", "", "NO_REPLY"],
  ["Nothing new.\n\n**NO_REPLY**\n", "Nothing new.", "NO_REPLY"],
  ["</think>NO_REPLY", "</think>", "NO_REPLY"],
  ["<answer>NO\\_REPLY</answer>", "", "NO_REPLY"],
  ["Status: NO_REPLY", "", "NO_REPLY"],
  ["NO_REPLY (you changed nothing, and have nothing to report)", "", "NO_REPLY"],
  ["All tests pass. ALL_DONE", "All tests pass.", "ALL_DONE"],
  ["已合并。ALL_DONE", "已合并。", "ALL_DONE"],
  ["हो गया। ALL_DONE।", "हो गया।", "ALL_DONE"],
  ["تم.\n\u200fALL_DONE.", "تم.", "ALL_DONE"],
  ["Done.\r\n**ALL_DONE**.", "Done.", "ALL_DONE"],
  ["Done.\n`ALL_DONE`", "Done.\n`ALL_DONE`", undefined],
  ["To do\n- [ ] ALL_DONE", "To do\n- [ ] ALL_DONE", undefined],
  ["✅ ALL_DONE 🎉", "", "ALL_DONE"],
  ["【ALL_DONE】\n\nIt is merged.", "It is merged.", "ALL_DONE"],
  ["**NEEDS_YOU**\n\nWhich key?", "Which key?", "NEEDS_YOU"],
  ["NEEDS_YOU: which key?", "which key?", "NEEDS_YOU"],
  ["I am stuck. NEEDS_YOU which key?", "I am stuck. which key?", "NEEDS_YOU"],
  ["Tried.\n- **NEEDS_YOU:** log in\nThe rest waits.", "Tried.\nlog in\nThe rest waits.", "NEEDS_YOU"],
  ["Merge it?\nNEEDS_YOU\nALL_DONE", "Merge it?", "NEEDS_YOU"],
  ["Fine.\nNO_REPLY\nALL_DONE", "Fine.", undefined],
])("the answer %j has its word taken off", (answer, text, word) =>
  expect(readAnswer(answer)).toMatchObject({ text, word }),
)

it.each([
  "I will not say ALL_DONE",
  "ALL_DONE: not yet",
  "ALL_DONE?",
  "❌ ALL_DONE",
  "~~ALL_DONE~~",
  "ALL DONE",
  "Once they pass I will reply ALL_DONE.",
  "Once they pass I will reply:\n\nALL_DONE",
  "First.\nALL_DONE\nLast.",
  "It is in Status.ALL_DONE",
  "NO_REPLY_ADDRESS",
  `It says "Over. ALL_DONE"`,
  "Run `echo over. ALL_DONE`",
  "It printed:\n```\nALL_DONE\n```",
  "It printed:\n```\nALL_DONE",
  "It printed:\n```\nNEEDS_YOU: a key\n```\nThat is old.",
  "It printed:\n> Fine. NO_REPLY",
  "It printed:\n\n    NO_REPLY",
  "<think>Is it over?\nALL_DONE\n</think>\nTwo still fail.",
  "no_reply",
])("the answer %j has no word", (answer) => expect(readAnswer(answer)).toEqual({ text: answer, word: undefined }))

it.each([
  ["Nothing new.\n\n---\n*NO_REPLY*", true],
  ["<think>\nOne.\nTwo.\n</think>\n\nNO_REPLY", true],
  [`${"a".repeat(300)}\nNO_REPLY`, true],
  ["NO_REPLY\nNothing has changed.", true],
  [`${"a".repeat(301)}\nNO_REPLY`, false],
  ["One.\nTwo.\nNO_REPLY", false],
  [`NO_REPLY\n\nNote: ${"the disk is full, ".repeat(6)}`, false],
])("the answer %j is quiet: %s", (answer, isQuiet) => expect(isQuietAnswer(answer)).toBe(isQuiet))

it.each([
  [
    "## Summary\n\nPerfect! Here is what I did:\n\n- Renamed **`fetch_all`** in [api.ts](src/api.ts). It passes.",
    "Renamed fetch_all in api.ts.",
  ],
  ["**Result**\n\nv2.14.0 fails, e.g. on login. More below.", "v2.14.0 fails, e.g. on login."],
  ["I found 2 failures:\n1. *lint* on main\n2. e2e", "I found 2 failures: lint on main"],
  ["好的！部署已经完成。其他无变化。", "部署已经完成。"],
  ["# Pods\n| Name | State |\n|---|---|\n| api | down |", "api · down"],
  ["```\nexit 3\n```", "exit 3"],
  ["<think>Let me look at all of it.</think>The backup is whole.", "The backup is whole."],
  ["Done.", "Done."],
])("the gist of %j", (answer, gist) => expect(firstSentence(answer)).toBe(gist))

it.each([
  ["## Summary\n|a|b|\n|-|-|\n\nShall I drop **v1**?\n\nNEEDS_YOU", "Shall I drop v1?"],
  [
    "The key has expired.\n\nWhich do you want?\n1. Renew it\n2. Skip\nNEEDS_YOU",
    "The key has expired. Which do you want? Renew it / Skip",
  ],
  ["Is it the cache? No.\nNEEDS_YOU: log in to AWS\nThe rest is fine.", "log in to AWS"],
])("the question of %j", (answer, question) => expect(questionOf(readAnswer(answer))).toBe(question))

it("a huge answer of marks is read, and has no word", () => {
  const answer = `${"* _ ".repeat(50_000)}NO_REPLY. ${". ".repeat(50_000)}DONE x`
  expect([readAnswer(answer).word, firstSentence(answer).length <= 300]).toEqual([undefined, true])
})
