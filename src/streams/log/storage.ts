import { mkdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";

export const OWNER_FILE = "owner.pid";
export const POOL_FOLDER = "_pool";
export const FOLLOW_SUFFIX = ".detached.json";

export function stateRoot(): string {
  const state = process.env.XDG_STATE_HOME;
  return join(state && isAbsolute(state) ? state : join(homedir(), ".local", "state"), "pi-bg");
}

/** A session's id can be chosen by the user, so it is made safe as a file name. */
export const sessionFolder = (root: string, sessionId: string): string =>
  join(root, encodeURIComponent(sessionId).replace(/^[._]/, "%$&"));

export const makePrivateFolder = (path: string): void => void mkdirSync(path, { recursive: true, mode: 0o700 });

/** A reader sees the old content or the new, never half of either. */
export function writeAtomically(path: string, content: string): void {
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, content, { mode: 0o600 });
  renameSync(draft, path);
}

/** Marks a session's folder as in use, so that no other Pi sweeps it. */
export function claimFolder(folder: string): void {
  makePrivateFolder(folder);
  writeAtomically(join(folder, OWNER_FILE), `${process.pid}\n`);
}

/** Withdraws the claim, and removes the folder if that empties it. */
export function releaseFolder(folder: string): void {
  try {
    if (Number(readFileSync(join(folder, OWNER_FILE), "utf8")) === process.pid) rmSync(join(folder, OWNER_FILE));
    rmdirSync(folder);
  } catch {
    // It was never made, or it holds logs.
  }
}
