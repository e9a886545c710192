// The user's editor, which takes no lock and saves whatever its buffer holds.
import * as Effect from "effect/Effect"
import type { Buffer, World } from "../World.ts"

export const load = (world: World, path: string): Buffer => {
  const text = world.files.get(path) ?? ""
  const buffer = { text, base: text, deleted: [] }
  world.buffers.set(path, buffer)
  return buffer
}

const writeSlowly = Effect.fnUntraced(function* ({ harness, dice }: World, path: string, text: string) {
  const file = yield* harness.fs.open(path, { flag: "w" })
  yield* Effect.sleep(dice.pick([1, 20, 200]))
  yield* file.writeAll(new TextEncoder().encode(text))
}, Effect.scoped)

/** Changes a file's buffer, which the user may not have reloaded for a long time, and saves it. */
export const editAndSave = Effect.fnUntraced(function* (
  world: World,
  path: string,
  change: (buffer: Buffer) => string,
) {
  const { harness, dice } = world
  if (world.isSaving) return
  const buffer = (!world.isCalm && dice.chance(0.5) && world.buffers.get(path)) || load(world, path)
  const text = change(buffer)
  const isStale = buffer.base !== (world.files.get(path) ?? "")
  buffer.base = buffer.text = text
  world.note({ type: "saved", path, text, isStale, deleted: [...buffer.deleted] })
  world.isSaving = true
  const how = dice.pick(["in place", "by rename", "slowly"])
  const write = how === "slowly" ? Effect.orDie(writeSlowly(world, path, text)) : harness.write(path, text, how)
  const finish = Effect.map(write, () => (world.isSaving = false))
  yield* how === "slowly" ? harness.fork(finish) : finish
})
