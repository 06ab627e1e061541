/**
 * A log that rolls is its own file, which holds the newest output, and the part before that in `<log>.rolled/`. A roll
 * is one rename, and the part's name says where it belongs, so a reader never finds a roll half done.
 */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../errors.ts";
import { OpenFile } from "./open-file.ts";

export const ROLLED_SUFFIX = ".rolled";
/**
 * The oldest part gets this suffix, so that no reader finds it, and is then emptied and removed. Emptying frees its
 * space even while some process holds it open.
 */
export const DROPPED_SUFFIX = ".dropped";
/** A log that fills faster than this is a runaway, and does not roll. */
export const MIN_ROLL_SECONDS = 10;
const PART_NAME = /^v1-(\d+)-(\d+)-(\d+)(?:\.gz)?$/;

interface RolledPart {
  /** Without the `.gz` that it gets once the log is over. */
  readonly path: string;
  /** The log's offsets at the part's first byte, and just past its last. */
  readonly start: number;
  readonly end: number;
  /** The newlines in the log before `start`. */
  readonly linesBefore: number;
}

/** A file rolls a little short of the limit, since a writer cannot know how much comes next. */
export const rollingSize = (limitBytes: number): number => limitBytes - Math.floor(limitBytes / 64);

export const rolledFolder = (logPath: string): string => logPath.replace(/\.gz$/, "") + ROLLED_SUFFIX;

/** It takes text too, so that a shell script can name its variables. */
export const partName = (start: number | string, end: number | string, linesBefore: number | string): string =>
  `v1-${start}-${end}-${linesBefore}`;

/** Oldest first. There is one, or two for an instant during a roll. */
export function rolledParts(logPath: string): RolledPart[] {
  const folder = rolledFolder(logPath);
  const names = existsSync(folder) ? unlessMissing(() => readdirSync(folder)) : undefined;
  const parts = (names ?? []).flatMap((name) => {
    const [start, end, linesBefore] = PART_NAME.exec(name)?.slice(1).map(Number) ?? [];
    if (start === undefined || end === undefined || linesBefore === undefined) return [];
    return { path: join(folder, partName(start, end, linesBefore)), start, end, linesBefore };
  });
  return parts.sort((a, b) => a.start - b.start);
}

/** The log's offset at the first byte of its own file: 0 unless it has rolled. */
export const rolledBytes = (logPath: string): number => rolledParts(logPath).at(-1)?.end ?? 0;

/** Runs `look`, given the offset at which the log's own file starts, and again if the log rolled meanwhile. */
export function betweenRolls<T>(logPath: string, look: (start: number) => T): T {
  for (;;) {
    const start = rolledBytes(logPath);
    const result = look(start);
    if (rolledBytes(logPath) === start) return result;
  }
}

const tryOpen = (path: string, orGzipped: boolean): OpenFile | undefined =>
  unlessMissing(() => new OpenFile(path)) ?? (orGzipped ? unlessMissing(() => new OpenFile(`${path}.gz`)) : undefined);

export interface OpenPart {
  readonly file: OpenFile;
  /** The log's offset at the file's first byte. */
  readonly start: number;
  /** Known for a rolled part. */
  readonly linesBefore?: number;
}

/** Opens the file that holds a log's byte at `offset`, or the oldest one if that byte has been dropped. */
export function openPartAt(logPath: string, offset: number, orGzipped: boolean): OpenPart | undefined {
  for (;;) {
    const parts = rolledParts(logPath);
    for (const { path, start, end, linesBefore } of parts) {
      const file = offset < end ? tryOpen(path, true) : undefined;
      if (file) return { file, start, linesBefore };
    }
    const start = parts.at(-1)?.end ?? 0;
    const file = tryOpen(logPath, orGzipped || start > 0);
    if (rolledBytes(logPath) === start) return file && { file, start };
    file?.close(); // it rolled meanwhile
  }
}
