import { routineAmong } from "./context.ts";
import type { Shown } from "./excerpt.ts";
import { foldLines, repeatedLines } from "./fold.ts";
import { isBlank, parseLine } from "./log-line.ts";
import { digestLine } from "./trouble.ts";

/** With an error and more routine lines than this, no log is shown whole. */
const MAX_PADDING = 10;

interface Choice {
  readonly maxBytes: number;
  readonly tailLines: number;
  readonly hasError: boolean;
  /** The numbers of the lines to leave out. */
  readonly unwanted: ReadonlySet<number>;
}

/** A small log without its noise and repeats, if that fits. It is `complete` if it had none. */
export function wholeLog(log: string, choice: Choice): (Shown & { complete: boolean }) | undefined {
  const { maxBytes, tailLines, hasError, unwanted } = choice;
  const texts = log.replace(/\n$/, "").toWellFormed().split("\n");
  const wanted = texts.flatMap((text, at) => (unwanted.has(at + 1) ? [] : { text, number: at + 1 }));
  const records = foldLines(wanted.map(({ text }) => text));
  const kept = records.flatMap(({ lines }) => lines);
  if (kept.every(isBlank) && !texts.every(isBlank)) return undefined;
  if (hasError && routineAmong(kept.map((text) => parseLine(0, text))).size > MAX_PADDING) return undefined;
  const rows = records.flatMap((record) =>
    record.lines.map((raw, at) => {
      const count = at === 0 ? record.count : 1;
      const number = wanted[record.places[at] as number]?.number as number;
      const { prefix, text, level } = parseLine(number, raw);
      const shown = repeatedLines({ ...record, lines: [raw], count }).join("\n");
      return { shown, data: digestLine(number, level ? prefix + text : raw, count, level) };
    }),
  );
  const plain = rows.map(({ shown }) => shown).join("\n");
  const numbered = rows.map(({ shown, data }) => shown && `${data.number}: ${shown}`).join("\n");
  const text = [rows.length > tailLines ? numbered : plain, plain].find((it) => Buffer.byteLength(it) <= maxBytes);
  const lines = rows.flatMap(({ data }) => (isBlank(data.text) ? [] : data));
  return text === undefined ? undefined : { text, lines, complete: kept.length === texts.length };
}
