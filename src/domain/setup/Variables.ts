// Which of a Pi's environment variables say who and where the user is, and so belong to no project.
import * as Record from "effect/Record"

export type Variables = Readonly<Record<string, string | undefined>>

const USERS_OWN = [
  /^(HOME|USER|LOGNAME|TMPDIR|TZ)$/,
  /^(LANG|LANGUAGE|LC_\w+)$/,
  /^SSH_AUTH_SOCK$/,
  /^(DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_\w+_(HOME|DIR)|XDG_CURRENT_DESKTOP|WSL_\w+)$/,
  /^((https?|all|no)_proxy|NODE_EXTRA_CA_CERTS)$/i,
  // Pi's settings, without what it tells its commands about one session.
  /^PI_(?!SESSION_|PROVIDER$|MODEL$|REASONING_LEVEL$|ROUSE_(RUN|COPY)$)/,
]

export const usersOwn = (variables: Variables): Variables =>
  Record.filter(variables, (_, name) => USERS_OWN.some((pattern) => pattern.test(name)))

/** Reads what `env -0` prints. */
export const parseVariables = (listed: string): Variables =>
  Object.fromEntries(Array.from(listed.matchAll(/([^\0=]+)=([^\0]*)\0/g), ([, name, value]) => [name, value]))

/** Puts a folder at the end of `PATH`, unless it is there already. */
export const withOnPath = (variables: Variables, folder: string): Variables => {
  const folders = variables["PATH"]?.split(":") ?? []
  return folders.includes(folder) ? variables : { ...variables, PATH: [...folders, folder].join(":") }
}
