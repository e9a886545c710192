// Effect's own logger writes to standard output, which belongs to Pi's screen. Ours gives a notice.
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import { Attachment } from "./Attachment.ts"
import { tell } from "./PiHost.ts"

export const LoggerLive = Layer.unwrap(
  Effect.map(Attachment, ({ current }) =>
    Logger.layer([
      Logger.make(({ message, cause, logLevel }) => {
        const ctx = current()?.ctx
        const parts = [message, cause.reasons.length > 0 ? Cause.pretty(cause) : []].flat()
        if (ctx) tell(ctx, `pi-rouse: ${parts.map(String).join(": ")}`, logLevel === "Warn" ? "warning" : "error")
      }),
    ]),
  ),
)
