// Effect's own logger writes to standard output, which is Pi's screen. Ours gives a notice, and can keep a debug log.
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Option from "effect/Option"
import * as References from "effect/References"
import * as Tracer from "effect/Tracer"
import { explain } from "../domain/Text.ts"
import { CurrentSession } from "./CurrentSession.ts"
import { tell } from "./Ui.ts"

/** Writes each span to the log as it ends, under the names of the spans that it is in. */
const loggingTracer = (log: (line: string) => void): Tracer.Tracer =>
  Tracer.make({
    span: (options) => {
      const span = Tracer.nativeTracer.span(options)
      const end = span.end.bind(span)
      span.end = (endTime, exit) => {
        end(endTime, exit)
        const facts = Array.from(span.attributes, ([key, value]) => ` ${key}=${String(value)}`).join("")
        log(`${pathOf(span)} ${Number((endTime - options.startTime) / 1000n) / 1000}ms ${exit._tag}${facts}`)
      }
      return span
    },
  })

const pathOf = (span: Tracer.AnySpan | undefined): string =>
  span?._tag === "Span" ? [pathOf(Option.getOrUndefined(span.parent)), span.name].filter(Boolean).join(" > ") : ""

export const LoggerLive = Layer.unwrap(
  Effect.gen(function* () {
    const { current, whenOpen } = yield* CurrentSession
    const notices = Logger.make(({ message, cause, logLevel }) => {
      const ctx = current()?.ctx
      const parts = [message, cause.reasons.length > 0 ? Cause.pretty(cause) : []].flat()
      if (ctx && logLevel !== "Debug")
        tell(ctx, `pi-rouse: ${parts.map(String).join(": ")}`, logLevel === "Warn" ? "warning" : "error")
    })
    const path = process.env.PI_ROUSE_LOG
    const opened = path ? yield* Effect.result(Logger.toFile(Logger.formatLogFmt, path, { mode: 0o600 })) : undefined
    if (opened?._tag === "Failure")
      yield* whenOpen(({ ctx }) => tell(ctx, `Cannot write PI_ROUSE_LOG: ${explain(opened.failure)}`, "warning"))
    if (opened?._tag !== "Success") return Logger.layer([notices])

    const logging = Layer.merge(
      Logger.layer([notices, opened.success]),
      Layer.succeed(References.MinimumLogLevel, "Debug"),
    )
    const run = Effect.runSyncWith(yield* Layer.build(logging))
    const tracer = loggingTracer((line) => run(Effect.annotateLogs(Effect.logDebug(line), { pid: process.pid })))
    return Layer.merge(logging, Layer.succeed(Tracer.Tracer, tracer))
  }),
)
