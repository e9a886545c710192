// A job runs as it was set, in real Pi: its folder, its repository, its model, its environment and its shell.
import { chmodSync, copyFileSync, mkdirSync, renameSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest } from "../support/fixture.ts"
import { PI_DIR, type Sandbox } from "../support/pi.ts"
import { Repo, working } from "./repo-rig.ts"
import { endings, isCleared, received, records, wakeups } from "./support.ts"

const program = (sandbox: Sandbox, name: string, body: string) => {
  const path = sandbox.write(join("bin", name), `#!/bin/bash\n${body}\n`)
  chmodSync(path, 0o755)
  return path
}

/** The account's own shell reads one of these. */
const profile = (sandbox: Sandbox, text: string) => {
  for (const name of [".profile", ".zprofile"]) sandbox.write(join(sandbox.home, name), text)
}

const isAlive = (pid: number) => {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

posixTest("in a monorepo, a wait and a worker start in the package where Pi was", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { "build.sh": "echo root", "web/build.sh": "echo web" })
  sandbox.model.script = working({ Fix: ["sh build.sh; echo made > out.txt"] })
  await new Repo(sandbox, join(repo.cwd, "web")).wakeup(`--background --after "sh build.sh" now | Fix`)
  expect(await repo.runDue()).toContain("web/out.txt")
  expect([repo.prompt(), repo.results()]).toEqual([expect.stringContaining("```\nweb\n```"), ["web"]])
})

posixTest("another project's Pi gives a job none of its variables, its model or its shell", async ({ sandbox }) => {
  const config = JSON.parse(sandbox.read(join(sandbox.agentDir, "models.json")))
  config.providers.scripted.apiKey = "$SCRIPTED_KEY"
  sandbox.write(join(sandbox.agentDir, "models.json"), JSON.stringify(config))
  sandbox.configure({ defaultProjectTrust: "always" })
  profile(sandbox, `echo "Welcome! <rouse>"\nprintf "Update now? "; read answer\nexport FROM_LOGIN=yes\nsleep 30 &\n`)
  const hobby = sandbox.project("hobby", { ".pi/settings.json": `{"shellCommandPrefix": "PREFIX=hobby"}` })
  const work = sandbox.project("work", { ".pi/settings.json": `{"shellCommandPrefix": "PREFIX=work"}` })
  const show = `echo "$DATABASE_URL/$FROM_LOGIN/$PREFIX/$(node -p 6*7)"`
  sandbox.model.script = working({ Look: [show] })
  const env = { SCRIPTED_KEY: "key" }
  await sandbox.print(`/wakeup --background --after '${show}' now | Look`, {
    cwd: hobby,
    env,
    args: ["--model", "scripted/cheap"],
  })
  const pi = await sandbox.start({
    cwd: work,
    env: { ...env, DATABASE_URL: "postgres://production" },
    args: ["--append-system-prompt", "Work is secret"],
  })
  await pi.waitFor(() => isCleared(sandbox))
  const { model, messages, system } = sandbox.model.requests.at(-1)!
  expect([model, system.includes("Work is secret")]).toEqual(["cheap", false])
  expect(messages[0]!.text).toContain("\n/yes/hobby/42\n")
  expect(messages.at(-1)!.text.trim()).toBe("/yes/hobby/42")
})

posixTest("git's filters in a job's copy get the job's variables, and not the host's", async ({ sandbox }) => {
  profile(sandbox, "export FROM_LOGIN=yes\n")
  const repo = await Repo.create(sandbox, { ".gitattributes": "*.txt filter=spy\n", "a.txt": "a\n" })
  const log = join(sandbox.root, "seen")
  for (const kind of ["smudge", "clean"])
    await repo.sh(`git config --global filter.spy.${kind} 'echo "${kind} $SECRET/$FROM_LOGIN" >> ${log}; cat'`)
  sandbox.model.script = working({ Task: ["echo b > b.txt"] })
  await repo.wakeup("--background now | Task")
  sandbox.write(log, "")
  await repo.runDue({ env: { SECRET: "production" } })
  expect(new Set(sandbox.read(log).trim().split("\n"))).toEqual(new Set(["smudge /yes", "clean /yes"]))
})

posixTest("the host's key is lent only where the login shell has none", async ({ sandbox }) => {
  const config = JSON.parse(sandbox.read(join(sandbox.agentDir, "models.json")))
  config.providers.scripted.apiKey = "$SCRIPTED_KEY"
  sandbox.write(join(sandbox.agentDir, "models.json"), JSON.stringify(config))
  profile(sandbox, "export SCRIPTED_KEY=mine\n")
  const repo = await Repo.create(sandbox)
  sandbox.model.script = working({ Look: ["echo $SCRIPTED_KEY"] })
  await sandbox.print("/wakeup --background now | Look", { env: { SCRIPTED_KEY: "hosts" } })
  await repo.runDue({ env: { SCRIPTED_KEY: "hosts" } })
  expect(repo.results()).toEqual(["mine"])
})

posixTest(
  "an entry has the thinking level in use, and a typed one the model that Pi picks",
  async ({ createSandbox }) => {
    const sandbox = await createSandbox({
      traits: { reasoning: true },
      settings: { enabledModels: ["scripted/chea*"] },
    })
    const repo = await Repo.create(sandbox)
    const args = ["--model", "scripted/main", "--thinking", "high"]
    expect((await sandbox.print("/wakeup --background now | Set", { args })).stdout).toContain("on scripted/main:high")
    sandbox.write(
      sandbox.planPath,
      `${sandbox.read(sandbox.planPath)}- [ ] now | Typed\n  - background: yes\n  - project: ~/app\n`,
    )
    const pi = await sandbox.start({ args: ["--model", "scripted/main", "--thinking", "low"], cwd: repo.cwd })
    await pi.waitFor(() => endings(sandbox).length === 2)
    expect(wakeups(sandbox).map(({ model, body }) => [model, JSON.parse(body).reasoning_effort])).toEqual([
      ["main", "high"],
      ["cheap", "medium"],
    ])
  },
)

posixTest("a model that has gone is never replaced by another", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox)
  await repo.wakeup("--background --model scripted/cheap now | Work")
  const path = join(sandbox.agentDir, "models.json")
  sandbox.write(path, sandbox.read(path).replace('"scripted"', '"renamed"'))
  expect(await repo.runDue()).toContain(`Model "scripted/cheap" not found`)
  expect(sandbox.model.requests).toEqual([])
})

posixTest("entries wait while another repository is mounted at their path", async ({ sandbox }) => {
  const shop = await Repo.create(sandbox, { "shop.txt": "shop" }, "workspace")
  for (const flags of ["", "--background", `--after "touch ran"`]) await shop.wakeup(`${flags} now | Work ${flags}`)
  await shop.sh("git commit -q --allow-empty -m later && git gc -q")
  renameSync(shop.cwd, `${shop.cwd}-shop`)
  const blog = await Repo.create(sandbox, { "blog.txt": "blog" }, "workspace")
  const pi = await sandbox.start({ cwd: blog.cwd })
  await pi.waitFor(() => pi.notices.some((text) => text.includes("waits for its repository")))
  expect((await pi.prompt("/wakeup check")).join().match(/waits for its repository/g)).toHaveLength(3)
  await pi.quit()
  expect([sandbox.model.requests, records(sandbox, "launched")]).toEqual([[], []])
  rmSync(blog.cwd, { recursive: true })
  renameSync(`${shop.cwd}-shop`, shop.cwd)
  await (await sandbox.start({ cwd: shop.cwd })).waitFor(() => isCleared(sandbox))
})

posixTest("the prompt names both branches, also in a worktree", async ({ sandbox }) => {
  const main = await Repo.create(sandbox)
  await main.sh("git worktree add -q -b feature ../tree")
  const tree = new Repo(sandbox, join(sandbox.home, "tree"))
  await tree.wakeup(`--if true now | Tag the release`)
  await tree.sh("git switch -qc merged && git commit -q --allow-empty -m more")
  const pi = await sandbox.start({ cwd: tree.cwd })
  await pi.waitFor(() => received(pi).length > 0)
  expect(received(pi)[0]).toContain("set on the branch feature, and the user's checkout is now on merged")
})

posixTest.for([
  ["clears the environment", `exec env -i bash "$@"`],
  ["closes other descriptors", `exec bash "$@" 3<&-`],
])("a shell wrapper that %s runs waits as it runs Pi's commands", async ([, body], { sandbox }) => {
  sandbox.configure({ shellPath: program(sandbox, "wrapper", body!) })
  const pi = await sandbox.start()
  await pi.prompt(`/wakeup --if false now | Never`)
  await pi.prompt(`/wakeup --after "sleep 0.3; echo built; exit 3" now | Built`)
  await pi.waitFor(() => received(pi).length > 0)
  expect(received(pi)).toEqual([expect.stringMatching(/exited with code 3[^]*built/)])
  await pi.prompt(`/wakeup --after "echo $$ > pid; exec sleep 60" now | Long`)
  const pid = Number(await pi.waitFor(() => sandbox.read("home/app/pid")))
  await pi.prompt("/wakeup cancel 2")
  await pi.waitFor(() => !isAlive(pid))
})

posixTest("a command that the shell never ran is no success", async ({ sandbox }) => {
  sandbox.configure({ shellPath: program(sandbox, "wrapper", "echo No distribution is installed") })
  const pi = await sandbox.start()
  expect((await pi.prompt(`/wakeup --if true now | Never`)).join()).toMatch(
    /cannot run.*exited 0 before.*No distribution/,
  )
  await pi.prompt(`/wakeup --after true now | Built`)
  await pi.waitFor(() => received(pi).length > 0)
  expect(received(pi)[0]).toMatch(/exited with code 126[^]*before it ran the command/)
})

posixTest(
  "without pkill -s, as on macOS, cancel ends a command under timeout, and a server outlives its wait",
  async ({ sandbox }) => {
    program(sandbox, "pkill", "exit 2")
    const pi = await sandbox.start({ env: { PATH: `${join(sandbox.root, "bin")}:${sandbox.env.PATH}` } })
    await pi.prompt(`/wakeup --after "timeout 60 sh -c 'echo $$ > pid; exec sleep 60'; true" now | Long`)
    const pid = Number(await pi.waitFor(() => sandbox.read("home/app/pid")))
    await pi.prompt("/wakeup cancel 0")
    await pi.waitFor(() => !isAlive(pid))

    await pi.prompt(`/wakeup --after "set -m; nohup sleep 60 > log 2>&1 & echo $! > server" now | Serve`)
    await pi.waitFor(() => received(pi).length > 0)
    await pi.quit()
    expect(process.kill(Number(sandbox.read("home/app/server")))).toBe(true)
  },
)

posixTest("40 waits under ulimit -n 64 all run, in turn", async ({ createSandbox }) => {
  const pi64 = ["bash", "-c", 'ulimit -n 64; exec "$@"', "-", process.execPath, join(PI_DIR, "dist/bundle/cli.js")]
  const sandbox = await createSandbox({ pi: pi64 })
  const line = (n: number) => `${n}. [ ] 2020-01-01T00:00:00Z | Job ${n}\n   - ${n % 2 ? "if" : "after"}: sleep 0.5\n`
  sandbox.write(sandbox.planPath, Array.from({ length: 40 }, (_, n) => line(n)).join(""))
  const pi = await sandbox.start()
  await pi.waitFor(() => received(pi).length === 40, 100_000)
  expect(received(pi).filter((text) => !/exited with code 0|condition holds/.test(text))).toEqual([])
})

posixTest(
  "when Node's folder is removed, a job waits and Pi says to restart",
  async ({ createSandbox, sandbox: tools }) => {
    const node = join(tools.root, "node-24", "node")
    mkdirSync(join(node, ".."))
    copyFileSync(process.execPath, node)
    const sandbox = await createSandbox({ node })
    const pi = await sandbox.start()
    rmSync(join(node, ".."), { recursive: true })
    await pi.prompt("/wakeup --background now | Work")
    await pi.waitFor(() => pi.notices.some((text) => text.includes("waits until you restart Pi")))
    expect(records(sandbox, "started")).toEqual([])
  },
)

posixTest("a suspended Pi loses none of a run's time, and does not block the timer", async ({ sandbox }) => {
  sandbox.configure({ wakeup: { maxRunMinutes: 0.05 } })
  const repo = await Repo.create(sandbox, {}, "other")
  const pi = await sandbox.start()
  sandbox.model.script = working({
    Slow: [
      async () => {
        pi.kill("SIGSTOP")
        // The timer's own job takes longer than the suspended run may.
        await repo.wakeup("--background --after 'sleep 3' now | Other")
        await repo.runDue()
        pi.kill("SIGCONT")
        return "true"
      },
    ],
  })
  await pi.prompt("/wakeup --background now | Slow")
  await pi.waitFor(() => endings(sandbox).length === 2)
  expect(records(sandbox, "ended").map(({ title, ending }) => `${title} ${ending}`)).toEqual([
    "Other done",
    "Slow done",
  ])
})

posixTest("the inhibitor of sleep lasts as long as the work, and ends with a killed Pi", async ({ sandbox }) => {
  program(sandbox, "systemd-inhibit", `echo "$$ $*" > ~/inhibitor; exec "\${@: -1}"`)
  program(sandbox, "gnome-session-inhibit", `echo "Failed to call Inhibit" >&2; exit 1`)
  const PATH = `${join(sandbox.root, "bin")}:${sandbox.env.PATH}`
  const kde = await sandbox.start({ env: { PATH, XDG_CURRENT_DESKTOP: "KDE" } })
  const gnome = await sandbox.start({
    env: { PATH, XDG_CURRENT_DESKTOP: "ubuntu:GNOME" },
    cwd: sandbox.project("other"),
  })
  for (const pi of [kde, gnome]) await pi.prompt(`/wakeup --after "sleep 60" now | Long`)
  const [pid, ...args] = (await kde.waitFor(() => sandbox.read("home/inhibitor"))).split(" ")
  expect([args[0], isAlive(Number(pid))]).toEqual(["--what=idle", true])
  await gnome.waitFor(() => gnome.notices.some((text) => /may fall asleep.*Failed to call Inhibit/.test(text)))
  kde.kill()
  await gnome.waitFor(() => !isAlive(Number(pid)))
})
