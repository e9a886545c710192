// Keeps the source in the shape that docs/architecture.md describes.
import { globSync, readFileSync } from "node:fs"
import { posix } from "node:path"
import { expect, it } from "vitest"

const sources = new Map(globSync("src/**/*.ts").map((file) => [file.replaceAll("\\", "/"), readFileSync(file, "utf8")]))

const importsOf = (file: string, { types = true } = {}) =>
  [...sources.get(file)!.matchAll(/^(?:import|export) (type )?[^"=]*?from "([^"]+)"/gm)]
    .filter(([, isType]) => types || !isType)
    .map(([, , name]) => (name!.startsWith(".") ? posix.join(posix.dirname(file), name!) : name!))

const partOf = (file: string) => /^src\/(\w+)/.exec(file)?.[1]

/** All that loading this file loads. */
const reach = (file: string, seen = new Set<string>()) => {
  if (seen.has(file)) return seen
  seen.add(file)
  if (sources.has(file)) for (const next of importsOf(file, { types: false })) reach(next, seen)
  return seen
}

const unbundled = [
  ...["extension", "pi/build", "pi/childOfRun", "pi/resting", "pi/workerGuard"].reduce(
    (seen, name) => reach(`src/${name}.ts`, seen),
    new Set<string>(),
  ),
]

const MAY_IMPORT: Record<string, Array<string>> = {
  domain: [],
  services: ["domain"],
  layers: ["domain", "services"],
  testing: ["domain", "services", "layers"],
  pi: ["domain", "services", "layers"],
  main: ["domain", "services", "layers", "pi"],
  bundle: ["main"],
  sifter: ["domain", "services", "layers"],
  extension: ["domain", "services", "pi", "bundle"],
}

it("imports run one way", () => {
  const wrong = [...sources.keys()].flatMap((file) =>
    importsOf(file)
      .filter((name) => sources.has(name) && ![partOf(file), ...MAY_IMPORT[partOf(file)!]!].includes(partOf(name)))
      .map((name) => `${file} imports ${name}`),
  )
  expect(wrong).toEqual([])
})

it("imports have no cycle", () => {
  const clean = new Set<string>()
  const visit = (file: string, path: Array<string>) => {
    expect(path, [...path, file].join(" -> ")).not.toContain(file)
    if (!clean.has(file) && sources.has(file)) for (const next of importsOf(file)) visit(next, [...path, file])
    clean.add(file)
  }
  for (const file of sources.keys()) visit(file, [])
})

it("the entry loads no Effect, and the bundle none of Pi and no barrel", () => {
  expect(unbundled.filter((name) => /^@?effect/.test(name))).toEqual([])
  expect(
    [...reach("src/main.ts")].filter((name) => /^(@earendil|typebox|effect$|@effect\/platform-node$)/.test(name)),
  ).toEqual([])
})

it("the package ships just the source that Pi loads unbundled", () => {
  const loaded = unbundled.filter((name) => sources.has(name))
  const files: Array<string> = JSON.parse(readFileSync("package.json", "utf8")).files
  expect(files.filter((name) => name.startsWith("src")).toSorted()).toEqual(loaded.toSorted())
})

it("only one file loads the addon, which would end an old Bun", () => {
  const loaders = [...sources].filter(([, text]) => text.includes('"fs-native-extensions"')).map(([file]) => file)
  expect(loaders).toEqual(["src/layers/internal/addon.ts"])
})

it("every file says in its first line what it owns", () => {
  expect([...sources].filter(([, text]) => !text.startsWith("// ")).map(([file]) => file)).toEqual([])
})

it("no module of Effect is taken apart, which would put all of it in the bundle", () => {
  const takesApart = (text: string) =>
    [...text.matchAll(/^import \* as (\w+) from "effect/gm)].some(([, name]) => text.includes(`} = ${name}\n`))
  expect([...sources].filter(([, text]) => takesApart(text)).map(([file]) => file)).toEqual([])
})
