import { BLOCK_LENGTH } from "./blocks.ts";
import { isBlank, type LogLine, lastLineOf, parseLine } from "./log-line.ts";

/** Keeps the last blocks of a log that show anything. */
export class Tail {
  readonly #blocks: { text: string; firstLine: number }[] = [];

  push(text: string, firstLine: number, minLength: number): void {
    if (/\S/.test(text)) this.#blocks.push({ text, firstLine });
    if (this.#blocks.length > 2 + minLength / BLOCK_LENGTH) this.#blocks.shift();
  }

  /** The last `count` lines, as far as they are kept. */
  last(count: number): LogLine[] {
    return this.#blocks
      .flatMap(({ text, firstLine }) =>
        text
          .split("\n")
          .slice(0, -1)
          .map((raw, at) => ({ raw, line: firstLine + at })),
      )
      .slice(-count)
      .map(({ raw, line }) => parseLine(line, raw));
  }

  /** The last `count` wanted lines that are not blank, and the blank ones among them. Equal neighbours become one. */
  newestFirst(count: number, isWanted: (line: number) => boolean): LogLine[] {
    const found: LogLine[] = [];
    let left = count;
    for (const { text, firstLine } of this.#blocks.toReversed()) {
      const texts = text.split("\n");
      for (let at = texts.length - 2; at >= 0 && left > 0; at--) {
        const line = parseLine(firstLine + at, texts[at] as string);
        if (!isWanted(line.line) || (isBlank(line.text) && left === count)) continue;
        const next = found.at(-1);
        const isRepeat = next?.text === line.text && next.source === line.source && next.line === line.line + 1;
        found.push(isRepeat ? { ...line, through: lastLineOf(found.pop() as LogLine) } : line);
        if (!isBlank(line.text)) left--;
      }
    }
    return found;
  }
}
