import { mkdir, rename, rmdir, stat } from "node:fs/promises";
import { codeOf, unlessGone } from "../streams/errors.ts";
import { compress } from "../streams/log/compress.ts";

const MAX_BYTES = 5 * 2 ** 20;
const GENERATIONS = 5;
/** A lock this old was left by a Pi that died. */
const STALE_LOCK_MS = 60_000;

const isLarge = async (path: string): Promise<boolean> => ((await stat(path).catch(unlessGone))?.size ?? 0) > MAX_BYTES;

async function takeLock(lock: string): Promise<boolean> {
  const held = await stat(lock).catch(unlessGone);
  if (held && Date.now() - held.mtimeMs > STALE_LOCK_MS) await rmdir(lock).catch(unlessGone);
  try {
    await mkdir(lock);
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}

/** Moves a log past 5 MiB to `path.1.gz`, and the older ones up to `path.5.gz`. A lock keeps out other Pis. */
export async function rotate(path: string): Promise<boolean> {
  const lock = `${path}.lock`;
  if (!(await isLarge(path)) || !(await takeLock(lock))) return false;
  try {
    if (!(await isLarge(path))) return false;
    // Renamed first: writers open the log for each line, and are done with this file by the time it is read.
    await rename(path, `${path}.1`);
    for (let n = GENERATIONS - 1; n >= 1; n--) await rename(`${path}.${n}.gz`, `${path}.${n + 1}.gz`).catch(unlessGone);
    await compress(`${path}.1`);
    return true;
  } finally {
    await rmdir(lock);
  }
}
