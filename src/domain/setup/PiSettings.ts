// Those of Pi's own settings that say how a job runs.
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"

const text = Schema.optionalKey(Schema.String)

const PiSettings = Schema.Struct({
  shellPath: text,
  shellCommandPrefix: text,
  defaultProvider: text,
  defaultModel: text,
  enabledModels: Schema.optionalKey(Schema.Array(Schema.String)),
})
export type PiSettings = typeof PiSettings.Type

/** A key of the wrong type counts as absent, and costs no other. */
export const readPiSettings = (file: Readonly<Record<string, unknown>> = {}): PiSettings =>
  Object.keys(PiSettings.fields)
    .filter((key) => key in file)
    .flatMap((key) => Option.toArray(Schema.decodeOption(PiSettings)({ [key]: file[key] })))
    .reduce((all, one) => ({ ...all, ...one }), {})

/** The model that Pi starts with, if the settings name it outright. */
export const namedModel = ({ defaultProvider, defaultModel, enabledModels = [] }: PiSettings): string | undefined => {
  const model = defaultProvider && defaultModel ? `${defaultProvider}/${defaultModel}` : undefined
  return model && (enabledModels.length === 0 || enabledModels.includes(model)) ? model : undefined
}
