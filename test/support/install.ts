// Installs this checkout as users do, with `pi install`. It works on a copy, because packing rebuilds `dist/`.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { cpSync, existsSync, mkdtempSync, rmSync, symlinkSync } from "node:fs"
import { type AddressInfo, createServer } from "node:net"
import { homedir } from "node:os"
import { join } from "node:path"
import { CHECKOUT, type Env, type Sandbox } from "./pi.ts"

/** What npm needs to reach its registry and its cache, which the sandbox's home and environment hide. */
const npmEnv = {
  npm_config_userconfig: join(homedir(), ".npmrc"),
  npm_config_cache: join(homedir(), ".npm"),
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) =>
      /^(npm_config_(userconfig|globalconfig|cache|registry|cafile)|https?_proxy|NODE_EXTRA_CA_CERTS)$/i.test(name),
    ),
  ),
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
}

// On Windows npm is a batch file.
const NPM = process.platform === "win32" ? ["cmd", "/c", "npm"] : ["npm"]

/** Copies the working tree's tracked and unignored files. */
async function copyCheckout(sandbox: Sandbox): Promise<string> {
  const copy = mkdtempSync(join(sandbox.root, "copy-"))
  const list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
  const files = await sandbox.exec(["git", "-c", `safe.directory=${CHECKOUT}`, ...list], { cwd: CHECKOUT })
  for (const file of files.split("\0")) {
    if (file && existsSync(join(CHECKOUT, file))) cpSync(join(CHECKOUT, file), join(copy, file))
  }
  return copy
}

/** A copy that has its dependencies, and no `dist/`. */
export async function unbuiltCopy(sandbox: Sandbox): Promise<string> {
  const copy = await copyCheckout(sandbox)
  symlinkSync(join(CHECKOUT, "node_modules"), join(copy, "node_modules"), "junction")
  return copy
}

export async function install(sandbox: Sandbox, source: string, env: Env = {}): Promise<string> {
  await sandbox.exec(sandbox.piCommand({ args: ["install", source] }), { env: { ...npmEnv, ...env } })
  return source
}

/** Gives the path of the tarball that `npm publish` would upload. */
export async function pack(sandbox: Sandbox): Promise<string> {
  const copy = await unbuiltCopy(sandbox)
  try {
    const output = await sandbox.exec([...NPM, "pack"], { cwd: copy, env: npmEnv })
    return join(copy, output.trim().split("\n").at(-1)!)
  } finally {
    rmSync(join(copy, "node_modules"))
  }
}

/** For a sandbox with `loadPackage: false`. Gives the source, as `pi remove` takes it. */
export async function installFromTarball(sandbox: Sandbox): Promise<string> {
  return install(sandbox, `npm:pi-rouse@file:${await pack(sandbox)}`)
}

/** For a sandbox with `loadPackage: false`. Gives the source, which is served until the sandbox is disposed. POSIX only. */
export async function installFromGit(sandbox: Sandbox, env?: Env): Promise<string> {
  return serveAndInstall(sandbox, await copyCheckout(sandbox), env)
}

async function serveAndInstall(sandbox: Sandbox, copy: string, env?: Env): Promise<string> {
  const served = mkdtempSync(join(sandbox.root, "git-"))
  const git = (...args: Array<string>): Promise<string> => sandbox.exec(["git", ...args], { cwd: copy })
  await git("init", "--initial-branch=main")
  await git("add", "--all")
  await git("commit", "--message=Snapshot")
  await git("clone", "--bare", ".", join(served, "test", "pi-rouse.git"))

  // The socket is ours, so no other test can take its port, and each daemon ends with its connection.
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    const daemon = ["daemon", "--inetd", "--export-all", "--log-destination=none", `--base-path=${served}`]
    spawn("git", daemon, { env: sandbox.env, stdio: [socket, socket, "ignore"] }).on("close", () => socket.destroy())
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  sandbox.defer(() => once(server.close(), "close"))
  return install(sandbox, `git:git://127.0.0.1:${(server.address() as AddressInfo).port}/test/pi-rouse.git`, env)
}

/** As `installFromGit`, in a Pi that is set to use pnpm. */
export async function installWithPnpm(sandbox: Sandbox): Promise<string> {
  sandbox.configure({ npmCommand: [join(await installPackages(sandbox, "pnpm@12.31.0"), ".bin", "pnpm")] })
  // pnpm reads none of npm's variables.
  const registry = await sandbox.exec([...NPM, "config", "get", "registry"], { env: npmEnv })
  // With no lockfile of its own, pnpm takes half a minute to resolve devDependencies that it then leaves out.
  const copy = await copyCheckout(sandbox)
  await sandbox.exec([...NPM, "pkg", "delete", "devDependencies"], { cwd: copy, env: npmEnv })
  return serveAndInstall(sandbox, copy, { pnpm_config_registry: registry.trim() })
}

/** Installs packages from the registry into a scratch folder, and gives its `node_modules`. */
export async function installPackages(sandbox: Sandbox, ...names: Array<string>): Promise<string> {
  const folder = mkdtempSync(join(sandbox.root, "packages-"))
  sandbox.write(join(folder, "package.json"), JSON.stringify({ allowScripts: { node: true, bun: true, pnpm: true } }))
  await sandbox.exec([...NPM, "install", "--legacy-peer-deps", ...names], { cwd: folder, env: npmEnv })
  return join(folder, "node_modules")
}

/** Builds the release at this commit, on the checkout's dependencies, and gives its folder. POSIX only. */
export async function buildRelease(sandbox: Sandbox, commit: string): Promise<string> {
  const folder = mkdtempSync(join(sandbox.root, "release-"))
  const archive = join(folder, "source.tar")
  await sandbox.exec(["git", "-c", `safe.directory=${CHECKOUT}`, "archive", "--output", archive, commit], {
    cwd: CHECKOUT,
  })
  await sandbox.exec(["tar", "-xf", archive], { cwd: folder })
  symlinkSync(join(CHECKOUT, "node_modules"), join(folder, "node_modules"))
  await sandbox.exec([process.execPath, "scripts/build.mjs"], { cwd: folder })
  return folder
}
