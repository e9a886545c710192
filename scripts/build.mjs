// Bundles what Pi loads. Unbundled, Effect alone would add 200 ms to every start of Pi.
import { rm } from "node:fs/promises"
import { build } from "esbuild"

await rm("dist", { recursive: true, force: true })
await build({
  entryPoints: ["src/main.ts"],
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  platform: "node",
  target: "node22",
  external: ["fs-native-extensions"],
  logLevel: "warning",
})
