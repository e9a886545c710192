// The small project in which the tour plays, and what the user and the night's job are to do in it.
export const GREET = "src/greet.js"
export const APP = "src/app.js"
export const BUILD = "sh build.sh"

export const FILES = {
  "package.json": `{ "name": "app", "type": "module" }\n`,
  [GREET]: "export function greet(name) {\n  return `Hello, ${name}!`\n}\n",
  // It lacks its import, so the build fails.
  [APP]: `console.log(greet("world"))\n`,
  "build.sh": `# The pause stands for a slow build.\nsleep 5\nnode ${APP}\n`,
}

export const NIGHT_TASK = "Make greet refuse an empty name"

/** What the tour asks the user to type. */
export const TYPED = {
  inbox: "/wakeup inbox",
  keep: "/wakeup keep 0",
  build: "Run the build and fix what fails",
  marker: `!echo '// LLM! add a goodbye' >> ${GREET}`,
}
