// Pi's own modules. The entry hands them in, because a bundle that imports them stalls Pi for a second.
import type * as Agent from "@earendil-works/pi-coding-agent"
import type * as Tui from "@earendil-works/pi-tui"
import * as Context from "effect/Context"

export class PiKit extends Context.Service<PiKit, { readonly agent: typeof Agent; readonly tui: typeof Tui }>()(
  "pi-rouse/pi/PiKit",
) {}
