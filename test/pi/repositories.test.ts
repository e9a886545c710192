// A job's way through the kinds of repository that people have, and `keep --branch`.
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
import { Repo, working } from "./repo-rig.ts"

const SUBMODULE = `git init -q ../lib; echo lib > ../lib/lib.txt; git -C ../lib add .; git -C ../lib commit -qm lib
  git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm submodule`

/** How each is set up, and the folder in which Pi is then opened. */
const KINDS = {
  "a monorepo's package": [
    "mkdir -p packages/web; cp a.txt AGENTS.md packages/web; git add .; git commit -qm web",
    "app/packages/web",
  ],
  "a worktree": ["git worktree add -q -b side ../side", "side"],
  "a shallow clone": [
    "git commit -q --allow-empty -m second; git clone -q --depth 1 file://$PWD ../shallow",
    "shallow",
  ],
  "a detached HEAD": ["git checkout -q --detach", "app"],
  "no commit": ["rm -rf .git; git init -q -b main", "app"],
  "a split and sparse index": [
    "mkdir far; echo f > far/f; git add .; git commit -qm far; git sparse-checkout set --no-cone '/*' '!/far'; git update-index --split-index",
    "app",
  ],
  "SHA-256": ["rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm first", "app"],
  "a submodule": [SUBMODULE, "app"],
} as const

for (const [kind, [setUp, folder]] of Object.entries(KINDS)) {
  test(`a proposal is made, kept and put on a branch with ${kind}`, async ({ sandbox }) => {
    const first = await Repo.create(sandbox, { "a.txt": "one\ntwo\nthree\n" })
    await first.sh(setUp)
    const repo = new Repo(sandbox, join(sandbox.home, folder))
    await repo.sh("sed -i s/one/mine/ a.txt")
    const before = repo.fingerprint(first.cwd)
    const card = await repo.job([
      "sed -i s/three/THREE/ a.txt && git add -A && git commit -qm job && git status -s && git log -1 --format=%s",
    ])
    expect(repo.results()).toEqual(["job"])
    expect(card).toMatch(/Changed (packages\/web\/)?a.txt\n/)
    expect(repo.fingerprint(first.cwd)).toEqual(before)
    expect(await repo.wakeup("keep 0 --branch")).toContain("as the branch rouse/0-task")
    const onBranch = kind === "no commit" ? "mine" : "one"
    expect(
      await repo.sh("git fsck --no-progress --no-dangling 2>/dev/null; git show rouse/0-task:./a.txt; cat a.txt"),
    ).toBe(`${onBranch}\ntwo\nTHREE\nmine\ntwo\nthree\n`)
    await repo.wakeup("keep 0")
    expect(repo.read("a.txt")).toBe("mine\ntwo\nTHREE\n")
  })
}

test("a submodule comes along with the user's work in it, and one that is not checked out is told of", async ({
  sandbox,
}) => {
  const repo = await Repo.create(sandbox)
  await repo.sh(`${SUBMODULE}; echo wip > lib/wip.txt`)
  expect(await repo.job(["cat lib/*; echo job >> lib/lib.txt; git -C lib status -s"])).toContain(
    "Changed lib/lib.txt\n",
  )
  expect(repo.results()).toEqual(["lib\nwip\n M lib.txt\n?? wip.txt"])
  await repo.wakeup("keep 0")
  expect(repo.read("lib/lib.txt")).toBe("lib\njob\n")
  await repo.sh("git submodule -q deinit -f lib")
  sandbox.model.script = working({ Task: ["ls -A lib | wc -l"] })
  expect(await repo.wakeup("--background now | Task")).toContain("The submodule lib is not checked out")
  expect(await repo.runDue()).toContain("The submodule lib is not checked out")
  expect(repo.results()).toEqual(["0"])
})

test("LFS files are real in the copy, in the checkout after keep, and on a branch", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox)
  await repo.sh(
    `git lfs install --local; git lfs track '*.bin'; echo big > a.bin; echo big > b.bin; git add .; git commit -qm lfs; echo mine >> b.bin`,
  )
  const before = repo.fingerprint()
  expect(
    await repo.job(["cat a.bin b.bin; echo job >> a.bin; git commit -qam job; git show HEAD:a.bin | head -c 7"]),
  ).toContain("Changed a.bin\n")
  expect(repo.results()).toEqual(["big\nbig\nmine\nversion"])
  expect(repo.fingerprint()).toEqual(before)
  // LFS at times borrows an object by a hard link.
  await repo.sh(`cp -Rlf .git/lfs/objects "${sandbox.agentDir}"/wakeup/jobs/*/git/clone/lfs/`)
  expect(await repo.wakeup("keep 0 --branch large")).toContain("Kept #0 as the branch large")
  expect(await repo.sh("git show large:a.bin | head -c 7; git show large:a.bin | git lfs smudge")).toBe(
    "versionbig\njob\n",
  )
  await repo.wakeup("keep 0")
  expect(repo.read("a.bin")).toBe("big\njob\n")
})

test("with core.autocrlf each file keeps the line ends that it has", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "crlf.txt": "a\nb\n", "lf.txt": "a\nb\n" })
  await repo.sh("git config core.autocrlf true; rm crlf.txt; git checkout -q crlf.txt")
  expect(await repo.job(["sed -i s/b/B/ *.txt"])).toContain("Changed crlf.txt, lf.txt\n")
  expect(await repo.wakeup("diff 0")).not.toContain("\r")
  await repo.wakeup("keep 0")
  expect([repo.read("crlf.txt"), repo.read("lf.txt")]).toEqual(["a\r\nB\r\n", "a\nB\n"])
})

test("the user's hooks run for the worker's commits, husky's too, and never for the copying", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { ".husky/pre-commit": "echo husky ran\n" })
  const hook = (path: string, body: string) => `printf '#!/bin/sh\\n%s\\n' '${body}' > ${path}; chmod +x ${path}`
  const spies = ["post-checkout", "post-index-change", "reference-transaction"].map((name) =>
    hook(`.git/hooks/${name}`, "echo $0 >> ~/spied"),
  )
  await repo.sh([hook(".git/hooks/pre-commit", "echo hook ran"), ...spies].join("\n"))
  await repo.job([call("write", { path: "a.txt", content: "a" })])
  expect(sandbox.read(join(sandbox.home, "spied"))).toBe("")
  await repo.job(["git commit -q --allow-empty -m job"])
  expect(repo.results()).toEqual(["hook ran"])
  await repo.sh(
    `mkdir .husky/_; echo '*' > .husky/_/.gitignore; ${hook(".husky/_/pre-commit", "sh .husky/pre-commit")}; git config core.hooksPath .husky/_`,
  )
  await repo.job(["git commit -q --allow-empty -m job; git config core.hooksPath elsewhere"])
  expect([repo.results(), await repo.sh("git config core.hooksPath")]).toEqual([["husky ran"], ".husky/_\n"])
})

test("a branch has the user's work as a first commit only if it needs that, and brings the job's other branches", async ({
  sandbox,
}) => {
  const repo = await Repo.create(sandbox, { "a.txt": "a\n" })
  await repo.sh("echo draft > draft.txt; git branch taken")
  const side = "git checkout -qb side; echo s > s.txt; git add s.txt; git commit -qm side; git checkout -q main"
  expect(await repo.job([`${side}; echo job >> draft.txt`])).toContain("Left commits on side")
  expect(await repo.wakeup("keep 0 --branch taken/x")).toBe("ERROR The branch name taken/x is taken. Give another.\n")
  for (const name of ["a..b", "-f", "a b"])
    expect(await repo.wakeup(`keep 0 --branch ${name}`)).toContain("cannot be the name of a branch")
  expect(await repo.wakeup("keep 0 --branch fix")).toMatch(/that is its first commit.\nIts other commits are on side/)
  expect(
    await repo.sh("git log --format=%s fix; git log -1 --format=%s side; git show fix:draft.txt; git status -s"),
  ).toBe("Task\nUncommitted work that the next commit builds on\nfirst\nside\ndraft\njob\n?? draft.txt\n")
})

test("a reply gets the job's conversation and commits back", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox)
  await repo.job(["echo a > a.txt; git add .; git commit -qm job"])
  sandbox.model.script = working({ "Add b": ["git log --format=%s; git status -s; echo b >> a.txt"] })
  await repo.wakeup("reply 0 Add b")
  expect(await repo.runDue()).toContain("⏰ #0 done")
  expect(repo.results()).toEqual([expect.any(String), "job\nfirst"])
  await repo.wakeup("keep 0")
  expect(repo.read("a.txt")).toBe("a\nb\n")
})

test("a job with --here is guarded and recorded, and a wake-up in the chat lists what its commands changed", async ({
  sandbox,
}) => {
  const repo = await Repo.create(sandbox, { "a.txt": "a\n", "b.txt": "b\n" })
  repo.write("draft.txt", "draft\n")
  const asUser = (script: string, next: object | string) => async () => (await repo.sh(script), next)
  const card = await repo.job(
    [
      call("read", { path: "a.txt" }),
      asUser("echo mine >> a.txt", call("write", { path: "a.txt", content: "job\n" })),
      asUser("git checkout -qb other", "rm b.txt"),
      "sed -i s/b/B/ b.txt; rm draft.txt",
    ],
    "--here",
  )
  expect(repo.results().slice(1, 3)).toEqual([
    expect.stringContaining("the user has saved it"),
    expect.stringContaining("switched from main to other"),
  ])
  expect(card).toContain("Changed b.txt, draft.txt\n")
  expect(await repo.wakeup("undo 0")).toMatch(/^ERROR These changed while a command of #0 ran.*b.txt, draft.txt/)
  const pi = await sandbox.start({ answer: () => true })
  expect((await pi.prompt("/wakeup undo 0")).join()).toContain("Undid #0")
  expect(await repo.sh("cat a.txt b.txt draft.txt")).toBe("a\nmine\nb\ndraft\n")

  sandbox.model.script = working({ Check: ["echo chat >> b.txt", { text: "NO_REPLY" }] })
  await pi.prompt("/wakeup --times 1 every 1h from now | Check")
  const latest = async () => JSON.parse(await repo.wakeup("history 1 --json")).runs[0]
  await pi.waitFor(async () => (await latest())?.ended)
  expect(await latest()).toMatchObject({ ending: "done", files: ["b.txt"] })
  await pi.prompt("Hello")
  expect(sandbox.model.requests.at(-1)!.body).toContain("echo chat")
})
