import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { countNewlines } from "../text/lines.ts";
import type { RollState } from "./log-roller.ts";
import { rolledParts } from "./rolled.ts";

async function linesIn(path: string): Promise<number> {
  let lines = 0;
  for await (const bytes of createReadStream(path)) lines += countNewlines(bytes);
  return lines;
}

/** Where the last writer of a log stopped, read from its files. The log was begun at `begunAt`. */
export async function rollStateOf(path: string, begunAt: number): Promise<RollState> {
  const older = rolledParts(path).at(-1);
  const own = { size: (await stat(path)).size, lines: await linesIn(path) };
  if (!older) return { ...own, start: 0, linesBefore: 0, since: begunAt };
  const linesBefore = older.linesBefore + (await linesIn(older.path));
  return { ...own, start: older.end, linesBefore, since: (await stat(older.path)).mtimeMs, older: older.path };
}
