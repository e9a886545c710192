// Bundles what Pi loads. Unbundled, Effect alone would add 200 ms to every start of Pi.
import { randomUUID } from "node:crypto"
import { existsSync, readFileSync } from "node:fs"
import { mkdir, rename, rm, writeFile } from "node:fs/promises"
import { basename } from "node:path"

/** A Pi that finds no bundle runs this, perhaps while other Pis build it or load it. So it removes nothing. */
const isFromPi = process.argv.includes("--from-pi")
const PI_AI = "@earendil-works/pi-ai"
const COMMON = {
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node22",
  logLevel: isFromPi ? "silent" : "warning",
}

/** Each file appears whole, and `bundle.js` last, so whoever sees that one can load them all. */
async function publish(files) {
  const isEntry = ({ path }) => basename(path) === "bundle.js"
  await mkdir("dist", { recursive: true })
  for (const { path, contents } of files.toSorted((a, b) => isEntry(a) - isEntry(b))) {
    const draft = `${path}.${randomUUID()}`
    await writeFile(draft, contents, { flush: true })
    await rename(draft, path)
  }
}

try {
  const { build } = await import("esbuild")
  const { outputFiles } = await build({
    ...COMMON,
    entryPoints: ["src/bundle.ts"],
    splitting: true,
    minify: true,
    external: ["fs-native-extensions"],
    write: false,
  })
  // A program of its own, which shares no chunk with the bundle, so that Pi loads no more files for it.
  const sifter = await build({ ...COMMON, entryPoints: ["src/sifter.ts"], minify: true, write: false })
  if (!isFromPi) await rm("dist", { recursive: true, force: true })
  await publish([...outputFiles, ...sifter.outputFiles])

  // The harness shares nothing with that bundle: it must run on the very `effect` that the test imports. It takes in what
  // pi-ai knows of errors, so that a test needs no Pi. Pi's own git install has no pi-ai to take it from.
  if (!isFromPi) {
    await build({
      ...COMMON,
      entryPoints: { testing: "src/testing/index.ts" },
      external: ["effect", ...(existsSync(`node_modules/${PI_AI}`) ? [] : [PI_AI])],
    })
    const licences = ["effect", "croner"].map(
      (name) => `# ${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`,
    )
    const piAi = `# ${PI_AI}, in testing.js\n\nBy Mario Zechner, under the same MIT terms.\n`
    await writeFile("dist/LICENSES.md", [...licences, piAi].join("\n"))
  }
} catch (error) {
  // Pi shows this to the user, who has no use for a stack.
  console.error(error.message)
  process.exitCode = 1
}
