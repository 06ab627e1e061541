// A folder and a name keep their port by a small file that claims it. docs/formats.md describes the format.
import { hash } from "node:crypto";
import { readFile, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, unlessGone } from "../../streams/errors.ts";
import { makePrivateFolder } from "./folders.ts";

export const PORTS_FOLDER = "_ports";
/** Above the usual defaults of servers, and below the ports that systems give to outgoing connections. */
const RANGE = { first: 20_000, size: 10_000 };
const CANDIDATES = 64;
/** Neighbours are left alone, since some servers also take the port after theirs. It shares no factor with the size. */
const STEP = 37;

/**
 * The port that `folder` and `name` used last, if `isFree`, or else one that nobody has claimed. A claim keeps two
 * worktrees apart even while neither has opened its port.
 */
export async function claimPort(
  root: string,
  folder: string,
  name: string,
  isFree: (port: number) => Promise<boolean>,
): Promise<number> {
  const owner = hash("sha256", `${folder}\0${name}`).slice(0, 32);
  const start = Number.parseInt(owner.slice(0, 8), 16);
  const pathOf = (port: number): string => join(root, PORTS_FOLDER, `${port}.v1`);
  const claimOf = async (port: number) => {
    const claimant = (await readFile(pathOf(port), "utf8").catch(unlessGone))?.trim();
    const usedAt = claimant === owner ? (await stat(pathOf(port)).catch(unlessGone))?.mtimeMs : undefined;
    return { port, claimant, usedAt: usedAt ?? 0 };
  };
  const ports = Array.from({ length: CANDIDATES }, (_, index) => RANGE.first + ((start + index * STEP) % RANGE.size));
  const usable = (await Promise.all(ports.map(claimOf))).filter(({ claimant = owner }) => claimant === owner);
  makePrivateFolder(join(root, PORTS_FOLDER));
  for (const { port, usedAt } of usable.sort((a, b) => b.usedAt - a.usedAt)) {
    if (!(await isFree(port))) continue;
    try {
      if (usedAt === 0) await writeFile(pathOf(port), `${owner}\n`, { flag: "wx", mode: 0o600 });
      await utimes(pathOf(port), new Date(), new Date());
      return port;
    } catch (error) {
      // Another Pi has just claimed it, or swept it.
      if (codeOf(error) !== "EEXIST") unlessGone(error);
    }
  }
  throw new Error(`No port is free for $PORT: ${CANDIDATES} were tried, from ${ports[0]} on.`);
}
