// Bundles what Pi loads. Unbundled, Effect alone would add 200 ms to every start of Pi.
import { existsSync } from "node:fs"
import { rm } from "node:fs/promises"
import { build } from "esbuild"

await rm("dist", { recursive: true, force: true })
await build({
  entryPoints: ["src/bundle.ts"],
  splitting: true,
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  platform: "node",
  target: "node22",
  external: ["fs-native-extensions"],
  logLevel: "warning",
})

// The harness shares nothing with that bundle: it must run on the very `effect` that the test imports. It takes in what
// pi-ai knows of errors, so that a test needs no Pi. Pi's own git install has no pi-ai to take it from.
const PI_AI = "@earendil-works/pi-ai"
await build({
  entryPoints: { testing: "src/testing/index.ts" },
  outdir: "dist",
  bundle: true,
  external: ["effect", "@effect/*", "croner", ...(existsSync(`node_modules/${PI_AI}`) ? [] : [PI_AI])],
  format: "esm",
  platform: "node",
  target: "node22",
  logLevel: "warning",
})
