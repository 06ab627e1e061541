import { isBlank, type Row } from "./rows.ts";

const VISIBLE = /\S/;

interface Block {
  readonly text: string;
  readonly firstLine: number;
}

/** Keeps the last blocks of a log that show anything. */
export class Tail {
  readonly #blocks: Block[] = [];
  readonly #minLength: number;
  #length = 0;

  constructor(minLength: number) {
    this.#minLength = minLength;
  }

  push(text: string, firstLine: number): void {
    if (!VISIBLE.test(text)) return;
    this.#blocks.push({ text, firstLine });
    this.#length += text.length;
    while (this.#length - (this.#blocks[0] as Block).text.length > this.#minLength) {
      this.#length -= (this.#blocks.shift() as Block).text.length;
    }
  }

  /** The last `count` wanted lines that are not blank, and the blank ones among them. Oldest first. */
  rows(count: number, isWanted: (line: number) => boolean): Row[] {
    const rows: Row[] = [];
    let left = count;
    for (const { text, firstLine } of this.#blocks.toReversed()) {
      const lines = text.split("\n");
      for (let at = lines.length - 2; at >= 0 && left > 0; at--) {
        const blank = isBlank(lines[at] as string);
        const row = { line: firstLine + at, text: blank ? "" : (lines[at] as string) };
        if (!isWanted(row.line) || (blank && left === count)) continue;
        rows.push(row);
        if (!blank) left--;
      }
      if (left === 0) break;
    }
    return rows.reverse();
  }
}
