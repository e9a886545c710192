// What becomes a proposal, whatever a job does with real git, and how several steps go together.
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
import { Repo, working } from "./repo-rig.ts"

const LINES = "one\ntwo\nthree\nfour\nfive\nsix\n"
const FEATURE =
  "git checkout -qb feature; sed -i 's/one/F1/; s/five/F5/' a.txt; git commit -qam feature; git checkout -q main"

/** What the user has done, what the job does, what its card says, and what `keep` then leaves in `a.txt`. */
const CASES = {
  "resets the user's work away, and writes in its place": [
    "echo mine >> a.txt",
    "git reset -q --hard; echo job >> a.txt",
    /undid your uncommitted work in a.txt/,
    `${LINES}mine\n`,
  ],
  "removes a file with the user's lines in it": [
    "echo mine >> a.txt",
    "git rm -qf a.txt",
    /removes uncommitted lines of yours in a.txt/,
    "",
  ],
  "moves the user's lines to another file": [
    "echo 'mine()' >> a.txt",
    "sed -i /mine/d a.txt; echo '  mine();' > b.txt",
    /Changed a.txt, b.txt/,
    LINES,
  ],
  "only checks out another branch": [
    `${FEATURE}; sed -i s/one/mine/ a.txt`,
    "git checkout -qf feature",
    /Done.\n\$.*in a copy of feature/,
    LINES.replace("one", "mine"),
  ],
  "merges a branch that is on no remote": [
    FEATURE,
    "git merge -q feature",
    /Changed a.txt\n/,
    LINES.replace("one", "F1").replace("five", "F5"),
  ],
  "rebases the user's commit onto the remote's": [
    "git commit -q --allow-empty -m theirs; git push -q; git reset -q --hard HEAD~; sed -i s/two/mine/ a.txt; git commit -qam mine",
    "git pull -q --rebase; echo job > b.txt",
    /Changed b.txt\n/,
    LINES.replace("two", "mine"),
  ],
  "moves a file into an ignored folder": ["", "mkdir bin; git mv a.txt bin", /Changed a.txt, bin\/a.txt\n/, ""],
} as const

for (const [what, [mine, job, card, kept]] of Object.entries(CASES)) {
  test(`a job that ${what}`, async ({ sandbox }) => {
    const repo = await Repo.create(sandbox, { "a.txt": LINES, ".gitignore": "bin/\n" })
    await repo.addRemote()
    await repo.sh(mine)
    expect(await repo.job([job])).toMatch(card)
    await repo.wakeup("keep 0")
    expect(repo.read("a.txt")).toBe(kept)
  })
}

test("folders, links and files can take each other's places", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "docs/a.md": "a\n", "d/e.txt": "e\n" })
  const listing = () => repo.sh("find . -name .git -prune -o -printf '%p %y\\n' | sort")
  for (const [index, job] of [
    "mkdir site; mv docs site; ln -s site/docs docs; rm -r d; echo d > d",
    "rm docs d; cp -r site/docs docs",
  ].entries()) {
    await repo.job([job])
    const before = await listing()
    expect(await repo.wakeup(`diff ${index}`)).toMatch(/^diff --git/)
    expect(await repo.wakeup(`keep ${index}`)).toMatch(/^Kept .*back.\n$/)
    const kept = await listing()
    await repo.wakeup(`undo ${index}`)
    expect(await listing()).toBe(before)
    await repo.sh(job)
    expect(await listing()).toBe(kept)
    await repo.sh("git add -A; git commit -qm mine")
  }
})

test("an ignored file that the job made is new, and one that the user has does not hold up the rest", async ({
  sandbox,
}) => {
  const repo = await Repo.create(sandbox, { ".gitignore": "*.env\n", example: "key=\n" })
  repo.write("mine.env", "key=mine\n")
  const edit = (path: string) => call("edit", { path, edits: [{ oldText: "key=", newText: "key=job" }] })
  await repo.job(["cp example new.env; cp example mine.env; echo a > a.txt", edit("new.env"), edit("mine.env")])
  expect(await repo.wakeup("keep 0")).toMatch(/Kept #0: a.txt, new.env.*\nYour own mine.env stays/)
  expect(await repo.sh("cat mine.env new.env")).toBe("key=mine\nkey=job\n")
})

test("a branch has what its step builds on, and the other branches of every step", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "a.txt": LINES })
  const side = (name: string) => `git branch ${name} $(git commit-tree -p HEAD -m ${name} HEAD^{tree})`
  await repo.job([`sed -i 's/two/def f/; s/six/call f/' a.txt; ${side("deps-1")}`])
  await repo.job([`sed -i 's/call f/call f twice/' a.txt; ${side("deps-2")}`], "--background --after #0")
  expect(await repo.wakeup("keep 1 --branch both")).toContain("Its other commits are on deps-1, deps-2.")
  await repo.wakeup("keep 0")
  await repo.sh("git branch -D deps-2")
  expect(await repo.wakeup("keep 1 --branch own")).toContain("that is its first commit")
  expect(await repo.sh("git show own:a.txt; git diff own both")).toBe(
    LINES.replace("two", "def f").replace("six", "call f twice"),
  )
})

test("a follower starts from a step that was put on a branch, and a reply that pushes closes the step", async ({
  sandbox,
}) => {
  const repo = await Repo.create(sandbox)
  await repo.addRemote()
  await repo.job(["echo lib > lib.txt"])
  await repo.wakeup("keep 0 --branch lib")
  await repo.job(["cat lib.txt; echo more > more.txt"], "--background --after #0")
  expect(repo.results()).toEqual(["lib"])
  sandbox.model.script = working({ Push: ["git add .; git commit -qm all; git push -q"] })
  await repo.wakeup("reply 1 Push")
  expect(await repo.runDue()).toContain("Pushed to origin/main")
  expect(await repo.wakeup("inbox")).not.toContain("to review")
  expect(await repo.sh("git pull -q; ls")).toBe("AGENTS.md\nlib.txt\nmore.txt\n")
})

test("the commit of a chain's branch names each task in it", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "a.txt": "a\n" })
  sandbox.model.script = working({ Parser: ["echo p > parser.txt"], Tests: ["echo t > tests.txt"] })
  await repo.wakeup("--background now | Parser")
  await repo.wakeup("--background --after #0 now | Tests")
  await repo.runDue()
  await repo.wakeup("keep 1 --branch both")
  expect((await repo.sh("git log -1 --format=%B both")).trim()).toBe("Tests\n\nAlso: Parser")
})
