import { mkdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute, join } from "node:path";
import { pidExists } from "../../process/pid.ts";
import { isGone, isHeld } from "../../streams/errors.ts";

export const OWNER_FILE = "owner.pid";
export const POOL_FOLDER = "_pool";
export const FOLLOW_SUFFIX = ".detached.json";

export function stateRoot(): string {
  // Only Windows has a drive letter in LOCALAPPDATA, and only there is such a path absolute.
  const { XDG_STATE_HOME, LOCALAPPDATA } = process.env;
  const chosen = [XDG_STATE_HOME, LOCALAPPDATA?.match(/^[a-z]:.*/i)?.[0]].find((path) => path && isAbsolute(path));
  return join(chosen ?? join(homedir(), ".local", "state"), "pi-bg");
}

/** A session's id can be chosen by the user, so it is made safe as a file name. */
export const sessionFolder = (root: string, sessionId: string): string =>
  join(root, encodeURIComponent(sessionId).replace(/^[._]/, "%$&"));

export const sessionIdOf = (folder: string): string => decodeURIComponent(basename(folder).replace(/^%([._])/, "$1"));

export const makePrivateFolder = (path: string): void => void mkdirSync(path, { recursive: true, mode: 0o700 });

/** A reader sees the old content or the new, never half of either, unless it holds the file open on Windows. */
export function writeAtomically(path: string, content: string): void {
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, content, { mode: 0o600 });
  try {
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    if (!isHeld(error)) throw error;
    writeFileSync(path, content, { mode: 0o600 });
  }
}

/** The live Pis that have a session open. `pi -c` beside a running Pi makes a second. */
export function ownersOf(folder: string): number[] {
  try {
    return readFileSync(join(folder, OWNER_FILE), "utf8").split("\n").map(Number).filter(pidExists);
  } catch (error) {
    if (isGone(error)) return [];
    throw error;
  }
}

const otherOwners = (folder: string): number[] => ownersOf(folder).filter((pid) => pid !== process.pid);
const writeOwners = (folder: string, pids: number[]): void =>
  writeAtomically(join(folder, OWNER_FILE), `${pids.join("\n")}\n`);

/** Marks a session's folder as in use, so that no other Pi sweeps it. */
export function claimFolder(folder: string): void {
  makePrivateFolder(folder);
  writeOwners(folder, [process.pid, ...otherOwners(folder)]);
}

/** Withdraws the claim, and removes the folder if that empties it. */
export function releaseFolder(folder: string): void {
  try {
    const others = otherOwners(folder);
    if (others.length > 0) writeOwners(folder, others);
    else rmSync(join(folder, OWNER_FILE), { force: true });
    rmdirSync(folder);
  } catch {
    // It was never made, or it holds logs.
  }
}
