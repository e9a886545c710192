// A background job in its copy, with real git and real Pi: what it starts from, and what it cannot reach.
import { rmSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
import { waitFor } from "../support/wait.ts"
import { Repo, say, working } from "./repo-rig.ts"
import { isCleared, never } from "./support.ts"

const LINES = "one\ntwo\nthree\nfour\nfive\nsix\n"

test("a job that edits, removes and commits leaves the checkout byte for byte, and proposes only its own part", async ({
  sandbox,
}) => {
  const repo = await Repo.create(sandbox, {
    "src/a.txt": LINES,
    "old.txt": "old\n",
    "run.sh": "true\n",
    "same.txt": "same\n",
  })
  await repo.sh(`git checkout -qb feature; echo stashed >> old.txt; git stash -q; sed -i s/one/mine/ src/a.txt; git add src
    echo more >> src/a.txt; echo draft > draft.txt`)
  sandbox.model.script = working({
    Task: [
      "git branch --show-current; git stash list; cat draft.txt",
      `sed -i s/four/FOUR/ src/a.txt; rm draft.txt old.txt; chmod +x run.sh; ln -s run.sh link; printf 'a\\0b' > bin.dat
       git mv same.txt moved.txt; git add -A; git commit -qm job; git config user.name Worker; git branch spare HEAD~`,
    ],
  })
  expect(await repo.wakeup("--background now | Task")).toContain(
    "in a copy of the branch feature, with the uncommitted work",
  )
  const before = repo.fingerprint()
  const card = await repo.runDue()
  expect(repo.results()[0]).toBe("feature\ndraft")
  expect(card).toContain("Changed bin.dat, link, moved.txt, old.txt, run.sh, same.txt, src/a.txt\n")
  expect(card).toContain("It undid your uncommitted work in draft.txt. That part is left out")
  expect(card).toContain("in a copy of feature")
  const patch = await repo.wakeup("diff 0")
  expect(repo.fingerprint()).toEqual(before)

  const files = () =>
    repo.sh("find . -name .git -prune -o ! -type d -printf '%p %m %l\\n' | sort; cat src/a.txt bin.dat 2>&1 || true")
  const untouched = await files()
  expect(await repo.wakeup("keep 0")).toContain(
    "Kept #0: bin.dat, link, moved.txt, old.txt, run.sh, same.txt, src/a.txt.",
  )
  expect(repo.read("src/a.txt")).toBe("mine\ntwo\nthree\nFOUR\nfive\nsix\nmore\n")
  expect(repo.read("draft.txt")).toBe("draft\n")
  const kept = await files()
  expect(await repo.wakeup("undo 0")).toContain("Undid #0")
  expect(await files()).toBe(untouched)
  await repo.sh(`git apply ${sandbox.write("job.patch", patch)}`)
  expect(await files()).toBe(kept)
})

test("a job stays on the branch that it was set on, also during a rebase, and takes the default one if that is gone", async ({
  sandbox,
}) => {
  const repo = await Repo.create(sandbox, { "a.txt": "main\n" })
  await repo.sh("git checkout -qb feature; echo feature > a.txt; git commit -qam feature")
  sandbox.model.script = working({ Task: ["git branch --show-current; cat a.txt; git status -s; echo new > new.txt"] })
  const where = async (change: string) => {
    await repo.wakeup("--background --branch feature now | Task")
    await repo.sh(change)
    return [await repo.runDue(), repo.results()[0]]
  }
  expect(
    await where("git checkout -qb hotfix main; echo hot > a.txt; git commit -qam hot; echo wip > wip.txt"),
  ).toEqual([expect.stringContaining("in a copy of feature"), "feature\nfeature"])
  expect(await repo.wakeup("keep 0")).toMatch(/^ERROR #0 was made on feature, and you are on hotfix/)
  expect((await where("git checkout -q feature; git rebase hotfix || true"))[1]).toBe("feature\nfeature")
  expect(await repo.wakeup("keep 1")).toContain("A merge or a rebase is under way")
  expect(await where("git rebase --abort; git checkout -q hotfix; git branch -D feature")).toEqual([
    expect.stringContaining("The branch feature is gone, so it starts from main."),
    "main\nmain",
  ])
  expect(await repo.wakeup("--background --branch nope now | Task")).toMatch(/^ERROR There is no branch nope/)
})

test("nothing leads back into the checkout, and a one-off with the user's work cannot push", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "a.txt": "a\n" })
  await repo.addRemote()
  await repo.sh(`git config remote.origin.pushurl ../remote.git; echo wip >> a.txt`)
  const before = repo.fingerprint(join(sandbox.home, "remote.git"))
  await repo.job([
    call("write", { path: join(repo.cwd, "a.txt"), content: "gone" }),
    call("edit", { path: "~/app/a.txt", edits: [{ oldText: "a", newText: "b" }] }),
    "cd ~/app && echo gone > a.txt",
    call("read", { path: join(repo.cwd, "a.txt") }),
    `git commit -qam all; git push --no-verify; git push ${sandbox.home}/remote.git HEAD:other`,
  ])
  const [written, edited, shell, read, pushed] = repo.results()
  expect([written, edited]).toEqual([
    expect.stringContaining(`Use ${repo.copy()}/a.txt`),
    expect.stringContaining(`Use ${repo.copy()}/a.txt`),
  ])
  expect(shell).toContain(`cd ${repo.copy()} && echo gone`)
  expect(read).toBe("a\nwip")
  expect(pushed!.match(/pushing is refused/g)).toHaveLength(2)
  expect(repo.prompt()).toContain("Pushing is refused.")
  expect(repo.read("a.txt")).toBe("a\nwip\n")
  expect(repo.fingerprint(join(sandbox.home, "remote.git"))).toEqual(before)
})

test("a routine pulls, fixes and pushes twice beside uncommitted work, and leaves no proposal", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "a.txt": LINES })
  await repo.sh("git checkout -qb pr")
  await repo.addRemote()
  await repo.sh("echo wip >> a.txt; git clone -qb pr ../remote.git ../colleague")
  const colleague = new Repo(sandbox, join(sandbox.home, "colleague"))
  const review = async () => {
    await colleague.sh("git pull -q; echo note >> review.txt; git add .; git commit -qm review; git push -q")
    return "git pull -q && echo fix >> a.txt && git commit -qam fix && git push -q"
  }
  sandbox.model.script = working({ Babysit: ["git log --format=%s; git status -s", review, say("NO_REPLY")] })
  const pi = await sandbox.start()
  await pi.prompt("/wakeup --background every 1h | Babysit")
  const before = repo.fingerprint()
  const cards = () =>
    pi.eventsOf("entry_appended").flatMap(({ entry }) => (entry.type === "custom" ? [JSON.stringify(entry.data)] : []))
  for (const log of ["first", "fix\nreview\nfirst"]) {
    const count = cards().length
    await pi.waitFor(async () => (await pi.prompt("/wakeup run 0")).join().includes("Running"))
    await pi.waitFor(() => cards().length > count)
    expect(repo.results()[0]).toBe(log)
    expect(cards().at(-1)).toContain("Pushed to origin/pr")
  }
  expect(JSON.parse(await repo.wakeup("history --json")).runs).toEqual(
    Array(2).fill(expect.objectContaining({ ending: "done", branch: "pr", files: [] })),
  )
  expect(await repo.wakeup("keep 0")).toBe("ERROR #0 has changed no file, so there is nothing to keep.\n")
  expect(await colleague.sh("git pull -q; cat a.txt")).toBe(`${LINES}fix\nfix\n`)
  expect(repo.fingerprint()).toEqual(before)
})

test("commits that a job pulls or checks out are no part of its proposal", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "a.txt": LINES })
  await repo.addRemote()
  await repo.sh(`sed -i s/one/theirs/ a.txt; echo b > b.txt; git add .; git commit -qm theirs; git push -q; git reset -q --hard HEAD~
    git checkout -qb feature; echo c > c.txt; git add .; git commit -qm mine; echo wip > wip.txt`)
  expect(await repo.job(["git fetch -q; git merge -q --no-edit origin/main; sed -i s/six/SIX/ a.txt"])).toContain(
    "Changed a.txt\n",
  )
  expect(await repo.job(["git checkout -q main; echo d > d.txt"])).toContain("Changed d.txt\n")
  await repo.wakeup("keep 0")
  expect(repo.read("a.txt")).toBe(LINES.replace("six", "SIX"))
})

test("keep does not take back work that the job stashed", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "a.txt": LINES, "b.txt": "b\n" })
  await repo.sh("sed -i s/two/mine/ a.txt; echo mine >> b.txt; echo draft > draft.txt")
  expect(await repo.job(["git stash -qu; sed -i s/three/THREE/ a.txt"])).toContain(
    "undid your uncommitted work in a.txt, b.txt, draft.txt",
  )
  expect(await repo.wakeup("keep 0")).toContain("Kept #0: a.txt.")
  expect(await repo.sh("cat a.txt b.txt draft.txt; git stash list")).toBe(
    "one\nmine\nTHREE\nfour\nfive\nsix\nb\nmine\ndraft\n",
  )
  await repo.job(["git stash -q; echo job >> b.txt"])
  expect(await repo.wakeup("keep 1")).toContain("it overlaps your work in b.txt:2")
})

test("a job that is killed goes on from its own files and commits, after two others have used the copy", async ({
  sandbox,
}) => {
  const repo = await Repo.create(sandbox, { ".gitignore": "*.local\nbuilt/\n" })
  let isCutOff = false
  const look = "git log --format=%s; git status -s; ls *.local built"
  const firstTry = [
    "echo 1 > one.txt; git add .; git commit -qm one; echo 2 > two.txt; mkdir built; touch built/x",
    call("write", { path: "a.local", content: "x" }),
  ]
  sandbox.model.script = working({ Long: [...firstTry, () => ((isCutOff = true), never())] })
  const pi = await sandbox.start()
  await pi.prompt("/wakeup --background now | Long")
  await waitFor(() => isCutOff)
  pi.kill()
  await repo.wakeup("pause 0")
  for (const name of ["b", "c"]) {
    expect(
      await repo.job([`${look} 2>&1 | grep -v ^ls:; echo > ${name}.txt; git add .; git commit -qm ${name}`]),
    ).toContain(`Changed ${name}.txt\n`)
    expect(repo.results()).toEqual(["first\nbuilt:\nx"])
  }
  sandbox.model.script = working({ Long: [look] })
  await repo.wakeup("resume 0")
  expect(await repo.runDue()).toContain("Changed one.txt, two.txt, a.local\n")
  expect(repo.results().at(-1)).toBe("one\nfirst\n?? two.txt\na.local\n\nbuilt:\nx")
  expect(await repo.wakeup("keep 0 1 2")).not.toContain("ERROR")
  expect(await repo.sh("ls")).toBe("AGENTS.md\na.local\nb.txt\nc.txt\none.txt\ntwo.txt\n")
})

test("a Python project tests the copy's code, and the user's virtualenv is unchanged", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, {
    ".gitignore": ".venv/\n__pycache__/\n",
    "src/app.py": "WHERE = 'checkout'\n",
  })
  await repo.sh(`python3 -m venv --without-pip .venv; echo "$PWD/src" > $(echo .venv/lib/*/site-packages)/app.pth`)
  const install = `[ -n "$VIRTUAL_ENV" ] || { python3 -m venv --without-pip .venv; . .venv/bin/activate; }
    echo "$PWD/src" > $(python3 -c 'import site; print(site.getsitepackages()[0])')/app.pth`
  sandbox.model.script = working({
    Task: [`sed -i s/checkout/copy/ src/app.py; ${install}; python3 -c 'import app; print(app.WHERE)'; echo $KEPT`],
  })
  await repo.wakeup("--background now | Task")
  const before = repo.fingerprint()
  const venv = join(repo.cwd, ".venv")
  const profile = `export VIRTUAL_ENV=${venv} PATH=${venv}/bin:$PATH PYTHONPATH=${repo.cwd}/src KEPT=${repo.cwd}-data`
  sandbox.write(join(sandbox.home, ".profile"), profile)
  await repo.runDue()
  expect(repo.results()).toEqual([`copy\n${repo.cwd}-data`])
  expect(repo.prompt()).toContain("It lacks what git ignores: .venv/.")
  expect(repo.fingerprint()).toEqual(before)
})

test("Pi's files, trust and what .worktreeinclude lists come along as copies", async ({ createSandbox }) => {
  const sandbox = await createSandbox()
  const repo = await Repo.create(
    sandbox,
    { ".gitignore": ".env*\n.pi/\nsecret\n", ".worktreeinclude": ".env*\n" },
    "work/app",
  )
  sandbox.write(join(sandbox.home, "work/CLAUDE.md"), "Outer rule")
  repo.write(".pi/APPEND_SYSTEM.md", "Trusted rule")
  await repo.sh("echo key > ../key; ln -s ../key .env; echo s > secret; head -c 11000000 /dev/zero > big.bin")
  sandbox.write(join(sandbox.agentDir, "trust.json"), JSON.stringify({ [repo.cwd]: true }))
  sandbox.model.script = working({ Task: ["cat .env; echo changed > .env; ls -A"] })
  expect(await repo.wakeup("--background now | Task")).toContain(
    "Untracked files over 10 MB are left out of the copy: big.bin.",
  )
  expect(await repo.runDue()).not.toContain("Changed")
  expect(repo.results()).toEqual(["key\n.env\n.git\n.gitignore\n.pi\n.worktreeinclude\nAGENTS.md"])
  expect(sandbox.model.requests.at(-1)!.system).toMatch(/Trusted rule[^]*Outer rule[^]*# work\/app/)
  expect(repo.read("../key")).toBe("key\n")
  sandbox.write(join(sandbox.agentDir, "trust.json"), "{}")
  await repo.job(["cat .env"])
  expect([repo.results(), sandbox.model.requests.at(-1)!.system]).toEqual([
    ["key"],
    expect.not.stringContaining("Trusted rule"),
  ])
})

test("a copy that the worker wrecks, or that the user deletes, is made anew and costs no proposal", async ({
  sandbox,
}) => {
  const repo = await Repo.create(sandbox, { "a.txt": "a\n" })
  expect(
    await repo.job([`echo 1 > one.txt; echo junk > "$(git rev-parse --git-dir)/HEAD"; rm .git; git init -q`]),
  ).toMatch(/Changed one.txt\nIts commits cannot be read/)
  expect(await repo.job(['echo 2 > two.txt; echo junk > ../.rouse/index; rm -r "$PWD"'])).toContain(
    "Its copy was removed",
  )
  expect(await repo.job(["git status -s; echo 3 > three.txt"])).toContain("Changed three.txt\n")
  rmSync(join(sandbox.agentDir, "wakeup/copies"), { recursive: true })
  expect(await repo.wakeup("keep 0")).toContain("Kept #0: one.txt.")
  expect(await repo.wakeup("keep 2 --branch three")).toContain("as the branch three")
  expect(await repo.job(["ls"])).toContain("done")
  expect(repo.results()).toEqual(["AGENTS.md\na.txt\none.txt"])
  await repo.wakeup("--background now | Task")
  await repo.sh("mv .git ../away")
  expect(await repo.runDue()).toContain("waits for its repository: ~/app now holds none")
})

test("a link into the checkout leads into the copy, and a process that a job leaves is ended", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "dev.json": "mine\n" })
  await repo.sh('ln -s "$PWD/dev.json" current.json; git add .; git commit -qm link')
  const watcher = "sleep 100 > /dev/null 2>&1 & echo $!"
  expect(await repo.job(["echo job > current.json; git status -s", watcher])).toContain("Changed dev.json\n")
  const [status, pid] = repo.results()
  expect([status, repo.read("dev.json")]).toEqual(["M dev.json", "mine\n"])
  await waitFor(async () => !/^[^Z\s]/.test((await sandbox.run(["ps", "-o", "stat=", "-p", pid!])).stdout.trim()))
})

test("a wake-up in the chat that calls no tool runs no git", async ({ sandbox }) => {
  await Repo.create(sandbox)
  const pi = await sandbox.start({ env: { GIT_TRACE: join(sandbox.root, "trace") } })
  await pi.prompt("/wakeup now | Think")
  await pi.waitFor(() => isCleared(sandbox))
  expect([sandbox.model.requests.length, sandbox.read("trace")]).toEqual([1, ""])
})
