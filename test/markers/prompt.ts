// Reads a job's prompt as a model would.

export const markerIn = (prompt: string): { file: string; line: number; text: string } => {
  const [, file = "", line = "", text = ""] = /marker at (.*):(\d+):\n\n`+\n(.*?)\n`{3}/s.exec(prompt) ?? []
  return { file, line: Number(line), text }
}
