// Git Bash replaces a process whenever it runs one of its own programs, so Windows loses track of whose child that is,
// and `taskkill /T` misses it. Git Bash itself still knows: everything that a shell starts stays in its session.
import { pidExists } from "../../pid.ts";
import { outputOf } from "./programs.ts";

/** Shell text that names the session on stderr, and then gives both outputs one pipe, which keeps their order. */
export const ANNOUNCE_SESSION = 'echo "pi-bg-session $$" >&2; exec 2>&1; ';
const ANNOUNCEMENT = /pi-bg-session (\d+)\n/;

/** Builtins only, since starting a program is slow here. */
const LIST_PROCESSES =
  "cd /proc && for p in [0-9]*; do read -r s <$p/sid && read -r w <$p/winpid && echo $p $s $w; done";

export interface BashSession {
  /** The bash whose session it is. Each installation numbers its processes by itself. */
  readonly shell: string;
  readonly id: number;
}

/** Takes the announcement out of a piece of the shell's stderr. */
export function takeAnnouncement(bytes: Buffer): { id: number | undefined; rest: Buffer } {
  const text = bytes.toString("latin1");
  const id = ANNOUNCEMENT.exec(text)?.[1];
  return { id: id ? Number(id) : undefined, rest: Buffer.from(text.replace(ANNOUNCEMENT, ""), "latin1") };
}

/** The Windows pids in a session. Once its shell has exited, a live process with the shell's number is a stranger. */
export function parseSession(listing: string, id: number, hasShellExited: boolean): number[] {
  const members = [...listing.matchAll(/^(\d+) (\d+) (\d+)$/gm)]
    .map((row) => ({ pid: Number(row[1]), session: Number(row[2]), winpid: Number(row[3]) }))
    .filter(({ session, winpid }) => session === id && pidExists(winpid));
  return hasShellExited && members.some(({ pid }) => pid === id) ? [] : members.map(({ winpid }) => winpid);
}

export async function sessionPids({ shell, id }: BashSession, hasShellExited: boolean): Promise<number[]> {
  const { BASH_ENV: _startUpFile, ...env } = process.env;
  const listing = await outputOf(shell, ["--norc", "-c", LIST_PROCESSES], env).catch(() => "");
  return parseSession(listing, id, hasShellExited);
}
