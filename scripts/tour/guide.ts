// A Pi extension that shows the tour's next step above the editor. It only reads: the user and pi-rouse do the rest.
import { join } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { type ExtensionAPI, type ExtensionContext, getAgentDir, type Theme } from "@earendil-works/pi-coding-agent"
import { truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui"
import { readProgress } from "./progress.ts"
import { GREET } from "./project.ts"
import { type Advice, adviceFor, adviceInList } from "./steps.ts"

type Paint = Pick<Theme, "fg" | "bold">

const LOOK_MS = 200
const PLAIN: Paint = { fg: (_, text) => text, bold: (text) => text }

function linesOf({ happened, title, text, type, more }: Advice, paint: Paint): Array<string> {
  const lines = [
    happened && paint.fg("success", `✓ ${happened}`),
    `${paint.bold(paint.fg("accent", title))} ${text}`,
    type && `${paint.fg("accent", "Type:")} ${paint.bold(type)}`,
    more && paint.fg("muted", more),
  ]
  return lines.filter((line) => line !== undefined)
}

/** A bar at its left sets the tour's words apart from pi-rouse's own. */
function draw({ mode, ui }: ExtensionContext, advice: Advice): void {
  if (mode !== "tui") return ui.setWidget("tour", linesOf(advice, PLAIN))
  ui.setWidget("tour", (_, theme) => ({
    render: (width) =>
      linesOf(advice, theme)
        .flatMap((line) => wrapTextWithAnsi(line, Math.max(1, width - 2)))
        .map((row) => truncateToWidth(`${theme.fg("accent", "▌")} ${row}`, width, "")),
    invalidate: () => {},
  }))
}

function adviceNow(cwd: string, isListOpen: boolean): Advice {
  try {
    const progress = readProgress(getAgentDir())
    return isListOpen ? adviceInList(progress) : adviceFor(progress, join(cwd, GREET))
  } catch (error) {
    return {
      title: "The tour has lost its place.",
      text: "Leave with Ctrl+D, and start it again.",
      more: String(error),
    }
  }
}

export default function guide(pi: ExtensionAPI): void {
  let timer: NodeJS.Timeout | undefined
  let isListOpen = false
  pi.on("ui_prompt_start", () => void (isListOpen = true))
  pi.on("ui_prompt_end", () => void (isListOpen = false))
  pi.on("session_shutdown", () => clearInterval(timer))
  pi.on("session_start", (_, ctx) => {
    let shown: Advice | undefined
    const look = (): void => {
      const advice = adviceNow(ctx.cwd, isListOpen)
      if (!isDeepStrictEqual(advice, shown)) draw(ctx, advice)
      shown = advice
    }
    look()
    timer = setInterval(look, LOOK_MS).unref()
  })
}
