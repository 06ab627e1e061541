import { MAX_LINE_BYTES } from "../line-cutter.ts";
import { countLines } from "../lines.ts";
import { cut, detached } from "./rows.ts";
import { judge, mayHoldTrouble } from "./trouble.ts";

const BLOCK_LENGTH = 32 * 1024;
/** A block ends with the line that passes its length, so this leaves room for any line from `sanitize()`. */
export const MAX_BLOCK_LENGTH: number = BLOCK_LENGTH + 2 * MAX_LINE_BYTES;
const KEPT_LENGTH = 1000;
/** Judging text is slow, so only this many pieces of a log's long lines are searched. */
const SEARCHED_PIECES = 48;

/** A line that came in several pieces, reduced to its start, its worst trouble and its end. */
interface LongLine {
  readonly start: string;
  readonly trouble: string;
  readonly severity: number;
  readonly end: string;
}

/** Only a line that did not come from `sanitize()` can make a block too long. It loses its end. */
const withinLimit = (block: string): string =>
  block.length > MAX_BLOCK_LENGTH ? `${cut(block, 0, MAX_BLOCK_LENGTH - 1)}\n` : block;

/** Regroups text into blocks of whole lines. Where it cuts depends on the lines alone, not on how they arrived. */
export class Blocks {
  #pending = "";
  #firstPiece = "";
  #long: LongLine | undefined;
  #searchesLeft = SEARCHED_PIECES;

  /** The finished lines that are in no block yet. */
  get pendingLines(): number {
    return countLines(this.#pending);
  }

  /** Takes whole lines, or one piece of a line, and gives the blocks that this finishes. */
  push(text: string): string[] {
    const newline = text.indexOf("\n");
    if (newline < 0) this.#addPiece(text);
    else if (this.#firstPiece === "") this.#pending += text;
    else {
      this.#addPiece(text.slice(0, newline));
      this.#pending += this.#endLine() + text.slice(newline);
    }
    const blocks: string[] = [];
    while (this.#pending.length > BLOCK_LENGTH) {
      const end = this.#pending.indexOf("\n", BLOCK_LENGTH) + 1;
      blocks.push(withinLimit(this.#pending.slice(0, end)));
      this.#pending = this.#pending.slice(end);
    }
    return blocks;
  }

  /** The last block, which may be empty. */
  flush(): string {
    return this.#firstPiece === "" ? this.#pending : withinLimit(`${this.#pending}${this.#endLine()}\n`);
  }

  #addPiece(piece: string): void {
    if (this.#firstPiece === "") {
      this.#firstPiece = piece;
      return;
    }
    const first = this.#firstPiece;
    this.#long ??= this.#extend({ start: cut(first, 0, KEPT_LENGTH / 10), trouble: "", severity: 0, end: "" }, first);
    this.#long = this.#extend(this.#long, piece);
  }

  #extend(line: LongLine, piece: string): LongLine {
    // The end of the piece before comes along, since the split may have fallen inside a message.
    const text = line.end + piece;
    const end = detached(cut(text, -KEPT_LENGTH));
    const searched = line.severity < 1 && this.#searchesLeft > 0 && mayHoldTrouble(text) && this.#searchesLeft-- > 0;
    const verdict = searched ? judge(text) : undefined;
    if (!verdict?.trouble || verdict.severity <= line.severity) return { ...line, end };
    const trouble = `${cut(text, Math.max(0, verdict.index - 100), verdict.index + KEPT_LENGTH)}…`;
    return { ...line, trouble, severity: verdict.severity, end };
  }

  #endLine(): string {
    const text = this.#long ? `${this.#long.start}…${this.#long.trouble}${this.#long.end}` : this.#firstPiece;
    this.#firstPiece = "";
    this.#long = undefined;
    return text;
  }
}
