// Runs before and after `npm pack`. A git install needs these packages to build the bundle; the tarball has the bundle.
import { readFileSync, writeFileSync } from "node:fs"

const BUNDLED = ["@effect/platform-node", "croner", "effect", "esbuild"]

const isPacking = process.argv[2] === "for-tarball"
const manifest = JSON.parse(readFileSync("package.json", "utf8"))
const all = Object.entries({ ...manifest.dependencies, ...manifest.devDependencies }).sort(([a], [b]) =>
  a < b ? -1 : 1,
)
const isInstalled = ([name]) => (BUNDLED.includes(name) ? !isPacking : name in manifest.dependencies)
const dependencies = Object.fromEntries(all.filter(isInstalled))
const devDependencies = Object.fromEntries(all.filter((entry) => !isInstalled(entry)))
writeFileSync("package.json", `${JSON.stringify({ ...manifest, dependencies, devDependencies }, null, 2)}\n`)
