// Refuses a Node that Pi cannot run on. After `npm ci --ignore-scripts`, npm scripts silently get the system's Node.
export function setup(): void {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number)
  if (major < 22 || (major === 22 && minor < 19)) {
    throw new Error(`The tests need Node 22.19 or newer, not ${process.version}. Run \`npm ci\`, then \`npm test\`.`)
  }
}
