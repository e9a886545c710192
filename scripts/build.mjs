// Bundles what Pi loads. Unbundled, Effect alone would add 200 ms to every start of Pi.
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

// The harness shares nothing with that bundle: it must run on the very `effect` that the test imports.
await build({
  entryPoints: { testing: "src/testing/index.ts" },
  outdir: "dist",
  bundle: true,
  packages: "external",
  format: "esm",
  platform: "node",
  target: "node22",
  logLevel: "warning",
})
