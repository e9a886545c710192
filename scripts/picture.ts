// `npm run picture`: plays a night in real Pi, and draws the morning's review as docs/screen.svg.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { visibleWidth } from "@earendil-works/pi-tui"
import type { Script } from "../test/support/model.ts"
import { CHECKOUT, Sandbox } from "../test/support/pi.ts"
import { startTui } from "../test/support/tmux.ts"
import { NIGHT_TASK } from "./tour/project.ts"
import { playNight } from "./tour/scene.ts"
import { script } from "./tour/script.ts"

const [COLUMNS, ROWS] = [88, 45]
const [CELL_WIDTH, CELL_HEIGHT, MARGIN] = [8.4, 17, 12]
const [FOREGROUND, BACKGROUND] = ["#d4d4d4", "#18181e"]

interface Style {
  readonly fill?: string
  readonly back?: string
  readonly bold?: boolean
}

/** Pi's themes use 24-bit colour, and tmux writes one attribute to a sequence. */
function restyle(style: Style, sequence: string): Style {
  const [code, , ...rgb] = sequence.split(";").map(Number)
  const colour = `rgb(${rgb.join()})`
  const changes: Record<number, Style> = {
    1: { bold: true },
    38: { fill: colour },
    39: { fill: undefined },
    48: { back: colour },
    49: { back: undefined },
  }
  return code === 0 ? {} : { ...style, ...changes[code ?? 0] }
}

function draw(screen: string): string {
  const shapes: Array<string> = []
  let style: Style = {}
  for (const [row, line] of screen.split("\n").entries()) {
    const y = MARGIN + row * CELL_HEIGHT
    let column = 0
    for (const [at, part] of line.split("\u001b[").entries()) {
      const text = at === 0 ? part : part.slice(part.indexOf("m") + 1)
      if (at > 0) style = restyle(style, part.slice(0, part.indexOf("m")))
      const box = (from: number, cells: number): string =>
        `x="${(MARGIN + from * CELL_WIDTH).toFixed(1)}" y="${y}" width="${(cells * CELL_WIDTH).toFixed(1)}"`
      if (style.back && text)
        shapes.push(
          `<rect ${box(column, visibleWidth(text))} height="${CELL_HEIGHT + 0.5}" fill="${style.back}" shape-rendering="crispEdges"/>`,
        )
      // Word by word, so that a font's own widths cannot move a column.
      for (const { 0: word, index } of text.matchAll(/\S+/g)) {
        const x = (MARGIN + (column + visibleWidth(text.slice(0, index))) * CELL_WIDTH).toFixed(1)
        const escaped = word.replaceAll("&", "&amp;").replaceAll("<", "&lt;")
        shapes.push(
          `<text x="${x}" y="${y + 13}" fill="${style.fill ?? FOREGROUND}"${style.bold ? ` font-weight="bold"` : ""}>${escaped}</text>`,
        )
      }
      column += visibleWidth(text)
    }
  }
  const size = `width="${Math.ceil(COLUMNS * CELL_WIDTH + 2 * MARGIN)}" height="${ROWS * CELL_HEIGHT + 2 * MARGIN}"`
  const font = `font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14"`
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${font}>\n<rect ${size} rx="8" fill="${BACKGROUND}"/>\n${shapes.join("\n")}\n</svg>\n`
}

/** The night's jobs beside the tour's, with their answers. */
const REPORTS: Record<string, string> = {
  "Summarise the CI failures": "Two of 14 builds failed, both on a time-out in the upload step.",
  "Deploy to staging": "The staging key has expired. Which one should I use?\nNEEDS_YOU",
}

const withReports: Script = (request) => REPORTS[request.last.text.split("\n")[1] ?? ""] ?? script(request)

/** A zone in which it is now between 2 and 3 at night. These names count the hours west of UTC. */
function nightZone(): string {
  const west = ((new Date().getUTCHours() - 2 + 36) % 24) - 12
  return `Etc/GMT${west < 0 ? "" : "+"}${west}`
}

const sandbox = await Sandbox.create({ script: withReports, settings: { theme: "dark" }, zone: nightZone() })
try {
  await playNight(sandbox, [...Object.keys(REPORTS), NIGHT_TASK])
  const tui = await startTui(sandbox, { width: COLUMNS, height: ROWS, ready: "While you were away" })
  await tui.submit("/wakeup diff 2")
  await tui.waitForText(/While you were away[^]*k keep/)
  writeFileSync(join(CHECKOUT, "docs", "screen.svg"), draw(await tui.screen({ colours: true })))
} finally {
  await sandbox.dispose()
}
