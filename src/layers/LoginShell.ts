// Starts the account's shell as a terminal would, in the home folder, and has it list its environment.
import { userInfo } from "node:os"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import * as ChildProcess from "effect/process/ChildProcess"
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Result from "effect/Result"
import * as Stream from "effect/Stream"
import * as Struct from "effect/Struct"
import { parseVariables, usersOwn, type Variables, withOnPath } from "../domain/setup/Variables.ts"
import { explain } from "../domain/Text.ts"
import { Environment } from "../services/Environment.ts"
import { LoginShell, LoginShellError } from "../services/LoginShell.ts"
import { timeLimit } from "./internal/timeLimit.ts"

const LIMIT_SECONDS = 10
const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

/** The `env` of macOS 11 has no `-0`, so there Perl prints the same. */
export const PRINT_VARIABLES = `/usr/bin/env -0 || /usr/bin/perl -l0 -e "print join q(=), each %ENV for 1..keys %ENV"`
/** Any shell can read this line. The listing stands between two marks, so that a banner does no harm. */
const LIST = `/bin/sh -c 'printf "<%s>" rouse; ${PRINT_VARIABLES}; printf "</%s>" rouse'`
const LISTING = /<rouse>(.*\0)<\/rouse>/s
/** A question in the profile gets the first line, which is no yes. A shell that the profile changes to runs the second. */
const INPUT = `#\n ${LIST}\n`
/** Of a profile that prints without end, only this much is kept. */
const KEPT_CHARS = 2_000_000

/** A profile can test `PI_ROUSE_LOGIN`, and leave out what is slow or needs a terminal. */
const FOR_THE_PROFILE = { TERM: "dumb", PI_ROUSE_LOGIN: "1" }
const OF_THAT_SHELL = [...Struct.keys(FOR_THE_PROFILE), "PWD", "OLDPWD", "SHLVL", "_"]

/** Cron and direnv both change `SHELL`, so the account decides. One in a container may have no entry, or no shell. */
const accountShell = (): string => {
  const shell = Result.getOrUndefined(Result.try(() => userInfo().shell))
  return shell && !/(nologin|false)$/.test(shell) ? shell : "/bin/sh"
}

/** csh and tcsh take `-l` only as their one argument, so they get the line from their input. */
const argumentsOf = (shell: string): Array<string> => (/\/t?csh$/.test(shell) ? ["-l"] : ["-i", "-l", "-c", LIST])

export const makeLoginShell = Effect.fnUntraced(function* (shellOf: () => string) {
  const { dirname } = yield* Path.Path
  const spawner = yield* ChildProcessSpawner
  const { home } = yield* Environment

  /** Reads no further than the listing, since a program that the profile has started may keep the output open. */
  const listingOf = Effect.fnUntraced(function* (shell: string) {
    const child = yield* spawner.spawn(
      ChildProcess.make(shell, argumentsOf(shell), {
        cwd: home,
        env: { ...usersOwn(process.env), ...FOR_THE_PROFILE, SHELL: shell, PATH: SYSTEM_PATH },
        stdin: Stream.encodeText(Stream.make(INPUT)),
        stderr: "ignore",
        // An interactive shell ignores the usual signal.
        killSignal: "SIGKILL",
      }),
    )
    let printed = ""
    const listings = Stream.map(Stream.decodeText(child.stdout), (text) => {
      printed = (printed + text).slice(-KEPT_CHARS)
      return LISTING.exec(printed)?.[1]
    })
    return Option.getOrUndefined(yield* Stream.runHead(Stream.filter(listings, (listing) => listing !== undefined)))
  }, Effect.scoped)

  const variables = Effect.gen(function* (): Effect.gen.Return<Variables | undefined, LoginShellError> {
    if (process.platform === "win32") return undefined
    const shell = shellOf()
    const failure = (fault: string): LoginShellError => new LoginShellError({ shell, fault })
    const listing = yield* listingOf(shell).pipe(
      Effect.mapError((error) => failure(`could not start (${explain(error)})`)),
      timeLimit(`${LIMIT_SECONDS} seconds`, () => failure(`took over ${LIMIT_SECONDS} s to start`)),
    )
    if (listing === undefined) return yield* failure("ended before it ran a command")
    return withOnPath(Struct.omit(parseVariables(listing), OF_THAT_SHELL), dirname(process.execPath))
  })

  return LoginShell.of({ variables })
})

export const LoginShellLive = Layer.effect(LoginShell, makeLoginShell(accountShell))
