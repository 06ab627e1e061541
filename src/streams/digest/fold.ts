import { FRAME, grouped } from "../records/grouper.ts";
import { readable } from "../records/readable.ts";
import { splitPrefix } from "../text/prefix.ts";
import { isBlank, parseLine } from "./log-line.ts";
import { isNoise } from "./noise.ts";
import { isTrouble } from "./trouble.ts";

const TIME = /\d\d:\d\d:\d\d(?:[.,]\d+)?/g;
/** How a build counts its steps: `[382/400] rendered` or `[ 45%] Building`. */
const STEP = /^\s*\[\s*\d+(\/\d+|%)\] +([^\s\d]+)/;
/** A count takes about this many characters, so folding less would save nothing. */
const COUNT_LENGTH = 8;

/** Lines that came `count` times. They are the last of those, and `isExact` if all were the same. */
export interface Repeated {
  readonly lines: readonly string[];
  readonly count: number;
  readonly isExact: boolean;
}

/**
 * What repeats share: all but their times and, if they have a stack, the numbers in their messages. A build's counted
 * steps share only their first word.
 */
export function repeatKey(raw: readonly string[]): string {
  const [first = ""] = raw;
  const step = raw.length === 1 && STEP.exec(first);
  if (step && !isTrouble(first)) return step.slice(1).join(" ");
  const lines = raw.flatMap((text) => {
    const line = parseLine(0, text);
    return line.stack?.length ? [line.gist ?? "", ...line.stack].map((text) => ({ ...line, text })) : line;
  });
  const varying = lines.some(({ text }) => FRAME.test(text)) ? /\b[\da-f-]{8,}\b|\d+/g : TIME;
  return lines
    .map(({ source = "", text }) => source + (FRAME.test(text) ? text : text.replace(varying, "")))
    .join("\n");
}

export function joinRepeats<T extends Repeated>(earlier: Repeated, later: T): T {
  const isExact = earlier.isExact && later.isExact && earlier.lines.join("\n") === later.lines.join("\n");
  return { ...later, count: earlier.count + later.count, isExact };
}

export const countWords = ({ count, isExact }: Omit<Repeated, "lines">): string =>
  count < 2 ? "" : isExact ? ` [×${count}]` : ` [${count} like this]`;

/** The lines as a notice shows them: JSON made readable, and the count after the first. */
export const repeatedLines = (repeated: Repeated, isRaw = false): string[] =>
  repeated.lines
    .flatMap((line) => (isRaw ? line : readable(line)))
    .map((line, at) => (at === 0 ? line + countWords(repeated) : line));

/** A record that is left after folding, and the index of each of its lines. */
type Folded = Repeated & { readonly places: readonly number[] };

const savesRoom = (run: readonly Folded[]): boolean =>
  (run.length - 1) * (run[0]?.lines.join("\n").length ?? 0) >= COUNT_LENGTH || run.length > COUNT_LENGTH / 2;

/**
 * Drops noise, and keeps one of each repeat. Trouble is folded wherever it recurs, and stays at its last place, so that
 * the end of the text still says how things stand. Other lines are folded only with their neighbours.
 */
export function foldLines(texts: readonly string[]): Folded[] {
  const records = grouped(
    texts.map((text, at) => ({ text, at })).filter(({ text }) => !isNoise(splitPrefix(text).text)),
  );
  const kept = new Map<string | number, Folded & { key: string }>();
  for (const record of records) {
    const lines = record.map(({ text }) => text);
    const own = { lines, count: 1, isExact: true, places: record.map(({ at }) => at), key: repeatKey(lines) };
    const name = lines.length > 1 || isTrouble(lines[0] as string) ? own.key : (own.places[0] as number);
    const earlier = kept.get(name);
    kept.delete(name);
    kept.set(name, earlier ? joinRepeats(earlier, own) : own);
  }
  const runs: (Folded & { key: string })[][] = [];
  for (const record of kept.values()) {
    if (runs.at(-1)?.[0]?.key === record.key) runs.at(-1)?.push(record);
    else runs.push([record]);
  }
  const isFolded = kept.size < records.length;
  return runs.flatMap((run) => {
    if (isBlank(run[0]?.lines.join("") ?? "")) return isFolded ? run.slice(0, 1) : run;
    return savesRoom(run) ? run.reduce(joinRepeats) : run;
  });
}

/** `text` without its noise and repeats. `isRaw` leaves JSON lines as they are. Text that is all noise stays. */
export function foldText(text: string, isRaw = false): string {
  const body = text.replace(/\n$/, "");
  const folded = foldLines(body.split("\n")).flatMap((record) => repeatedLines(record, isRaw));
  return folded.every(isBlank) ? text : folded.join("\n") + text.slice(body.length);
}
