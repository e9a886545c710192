// A POSIX tree of files in memory. Each method is one atomic system call, and throws its `ErrorCode` when it fails.
import type { OpenFlag } from "effect/FileSystem"
import type { ErrorCode } from "./DiskGate.ts"

interface Common {
  readonly ino: number
  readonly birthMs: number
  modifiedMs: number
  mode: number
  /** Every name that leads here. None, for a file that is removed but still open. */
  readonly links: Array<Name>
}
export interface File extends Common {
  readonly type: "File"
  /** The contents are the first `size` bytes. The rest is room to append in. */
  buffer: Uint8Array
  size: number
}
export interface Folder extends Common {
  readonly type: "Directory"
  readonly children: Map<string, Inode>
}
interface Symlink extends Common {
  readonly type: "SymbolicLink"
  readonly target: string
}
export type Inode = File | Folder | Symlink

interface Name {
  readonly folder: Folder
  readonly name: string
}

const MAX_SYMLINKS = 40
const UMASK = 0o022
const NO_BYTES = new Uint8Array(0)
export const READABLE = 0o400
export const WRITABLE = 0o200

export const refuse = (code: ErrorCode): never => {
  throw code
}

/** The one simulated user owns every file, and is not root. */
export const permit = (inode: Inode, bits: number): void => {
  if ((inode.mode & bits) !== bits) refuse("EACCES")
}

const parentOf = (folder: Folder): Folder => folder.links[0]?.folder ?? folder

const at = ({ folder, name }: Name): Inode | undefined => (name === "." ? folder : folder.children.get(name))

const pathOf = ({ folder, name }: Name): string =>
  (folder.links[0] ? pathOf(folder.links[0]) : "") + (name === "." ? "" : `/${name}`)

const encloses = (inode: Inode, folder: Folder): boolean =>
  inode === folder || (folder.links.length > 0 && encloses(inode, parentOf(folder)))

export class Inodes {
  readonly #nowMs: () => number
  readonly #notify: (watched: Inode, name: string) => void
  readonly #root: Folder
  #lastIno = 0

  /** `notify` is told what inotify would tell a watch on `watched`. */
  constructor(nowMs: () => number, notify: (watched: Inode, name: string) => void) {
    this.#nowMs = nowMs
    this.#notify = notify
    this.#root = { type: "Directory", children: new Map(), ...this.#fresh(0o777) }
  }

  find(path: string, follow = true): Inode | undefined {
    try {
      return at(this.#resolve(path, follow))
    } catch (code) {
      if (code === "ENOENT") return undefined
      throw code
    }
  }

  get(path: string, follow = true): Inode {
    return at(this.#resolve(path, follow)) ?? refuse("ENOENT")
  }

  realPath(path: string): string {
    const name = this.#resolve(path, true)
    return at(name) ? pathOf(name) || "/" : refuse("ENOENT")
  }

  list(path: string): Array<[string, Inode]> {
    const folder = this.get(path)
    if (folder.type !== "Directory") return refuse("ENOTDIR")
    permit(folder, READABLE)
    return [...folder.children].sort(([a], [b]) => (a < b ? -1 : 1))
  }

  open(path: string, flag: OpenFlag, mode = 0o666, follow = true): File | Folder {
    const exclusive = flag.includes("x")
    const name = this.#resolve(path, follow && !exclusive)
    const inode = at(name)
    if (!inode) {
      if (flag.startsWith("r")) return refuse("ENOENT")
      return this.#create<File>(name, { type: "File", buffer: NO_BYTES, size: 0, ...this.#fresh(mode) })
    }
    if (exclusive) return refuse("EEXIST")
    if (inode.type === "SymbolicLink") return refuse("ELOOP")
    if (inode.type === "Directory") return flag === "r" ? inode : refuse("EISDIR")
    permit(inode, flag === "r" ? READABLE : WRITABLE)
    if (flag.startsWith("w")) this.truncate(inode, 0)
    return inode
  }

  write(file: File, position: number, bytes: Uint8Array): void {
    this.#resize(file, Math.max(file.size, position + bytes.length))
    file.buffer.set(bytes, position)
    this.touch(file)
  }

  truncate(file: File, size: number): void {
    this.#resize(file, size)
    this.touch(file)
  }

  touch(inode: Inode, modifiedMs: number = this.#nowMs()): void {
    inode.modifiedMs = modifiedMs
    for (const { folder, name } of inode.links) this.#notify(folder, name)
  }

  makeFolder(path: string, mode = 0o777): void {
    this.#create(this.#resolve(path, false), { type: "Directory", children: new Map(), ...this.#fresh(mode) })
  }

  makeFolders(path: string, mode?: number): void {
    if (this.find(path)?.type === "Directory") return
    this.makeFolders(path.replace(/[^/]+\/*$/, ""), mode)
    this.makeFolder(path, mode)
  }

  symlink(target: string, path: string): void {
    this.#create(this.#resolve(path, false), { type: "SymbolicLink", target, ...this.#fresh(0o777) })
  }

  link(existing: string, path: string): void {
    const inode = this.get(existing, false)
    this.#create(this.#resolve(path, false), inode.type === "Directory" ? refuse("EPERM") : inode)
  }

  remove(path: string, recursive: boolean): void {
    const name = this.#writable(path)
    const inode = at(name) ?? refuse("ENOENT")
    if (inode.type === "Directory" && inode.children.size > 0) {
      if (!recursive) refuse("ENOTEMPTY")
      for (const child of inode.children.keys()) this.remove(`${path}/${child}`, true)
    }
    this.#put(name, undefined)
  }

  rename(fromPath: string, toPath: string): void {
    const from = this.#writable(fromPath)
    const to = this.#writable(toPath)
    const inode = at(from) ?? refuse("ENOENT")
    const old = at(to)
    if (old === inode) return
    if (encloses(inode, to.folder)) refuse("EINVAL")
    if (old && old.type !== "Directory" && inode.type === "Directory") refuse("ENOTDIR")
    if (old?.type === "Directory" && inode.type !== "Directory") refuse("EISDIR")
    if (old?.type === "Directory" && old.children.size > 0) refuse("ENOTEMPTY")
    this.#put(from, undefined)
    this.#put(to, inode)
  }

  swap(pathA: string, pathB: string): void {
    const a = this.#writable(pathA)
    const b = this.#writable(pathB)
    const atA = at(a) ?? refuse("ENOENT")
    const atB = at(b) ?? refuse("ENOENT")
    this.#put(a, atB)
    this.#put(b, atA)
  }

  /** The folder and name that a path leads to, whether or not anything is there. Relative paths start at the root. */
  #resolve(path: string, follow: boolean): Name {
    let folder = this.#root
    let symlinks = 0
    const names = path.split("/").reverse()
    for (let name = names.pop(); name !== undefined; name = names.pop()) {
      if (name === "..") folder = parentOf(folder)
      if (name === "" || name === "." || name === "..") continue
      const inode = folder.children.get(name)
      const isLast = names.every((rest) => rest === "")
      if (inode?.type === "SymbolicLink" && (follow || !isLast)) {
        if (++symlinks > MAX_SYMLINKS) refuse("ELOOP")
        if (inode.target.startsWith("/")) folder = this.#root
        names.push(...inode.target.split("/").reverse())
      } else if (isLast) return { folder, name }
      else folder = inode?.type === "Directory" ? inode : refuse(inode ? "ENOTDIR" : "ENOENT")
    }
    return { folder, name: "." }
  }

  #writable(path: string): Name {
    const name = this.#resolve(path, false)
    permit(name.folder, WRITABLE)
    return name
  }

  #fresh(mode: number): Common {
    const nowMs = this.#nowMs()
    return { ino: ++this.#lastIno, birthMs: nowMs, modifiedMs: nowMs, mode: mode & ~UMASK, links: [] }
  }

  #create<I extends Inode>(name: Name, inode: I): I {
    if (at(name)) refuse("EEXIST")
    permit(name.folder, WRITABLE)
    this.#put(name, inode)
    return inode
  }

  #put({ folder, name }: Name, inode: Inode | undefined): void {
    const old = folder.children.get(name)
    if (old) {
      const index = old.links.findIndex((link) => link.folder === folder && link.name === name)
      old.links.splice(index, 1)
      // A folder that is moved or removed tells its own watch too, under its own name.
      this.#notify(old, name)
    }
    if (inode) folder.children.set(name, inode)
    else folder.children.delete(name)
    inode?.links.push({ folder, name })
    folder.modifiedMs = this.#nowMs()
    this.#notify(folder, name)
  }

  #resize(file: File, size: number): void {
    if (size > file.buffer.length) {
      const grown = new Uint8Array(Math.max(size, file.size * 2))
      grown.set(file.buffer)
      file.buffer = grown
    }
    file.buffer.fill(0, size, file.size)
    file.size = size
  }
}
