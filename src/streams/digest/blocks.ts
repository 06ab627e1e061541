import { MAX_LINE_BYTES } from "../text/line-cutter.ts";
import { cut } from "./log-line.ts";
import { judge, mayHoldTrouble } from "./trouble.ts";

export const BLOCK_LENGTH: number = 32 * 1024;
/** A block ends with the line that passes its length, so this leaves room for any line from `sanitize()`. */
export const MAX_BLOCK_LENGTH: number = BLOCK_LENGTH + 2 * MAX_LINE_BYTES;
const KEPT_LENGTH = 1000;

/** Only a line that did not come from `sanitize()` can make a block too long. It loses its end. */
const withinLimit = (block: string): string =>
  block.length > MAX_BLOCK_LENGTH ? `${cut(block, 0, MAX_BLOCK_LENGTH - 1)}\n` : block;

/** Regroups text into blocks of whole lines, the same however the lines arrived. */
export class Blocks {
  /** The finished lines that are in no block yet. */
  pending = "";
  #firstPiece = "";
  /** A line in several pieces is reduced to its start, its worst trouble and its end. */
  #long: { trouble: string; severity: number; end: string } | undefined;
  /** Judging is slow, so only this many pieces of a log's long lines are searched. */
  #searchesLeft = 48;

  /** Takes whole lines, or one piece of a line, and gives the blocks that this finishes. */
  push(text: string): string[] {
    const newline = text.indexOf("\n");
    if (newline < 0 || this.#firstPiece) this.#addPiece(newline < 0 ? text : text.slice(0, newline));
    if (newline < 0) return [];
    let rest = this.#firstPiece ? this.#endLine() + text.slice(newline) : text;
    const blocks: string[] = [];
    for (; this.pending.length + rest.length > BLOCK_LENGTH; this.pending = "") {
      const end = rest.indexOf("\n", BLOCK_LENGTH - this.pending.length) + 1;
      blocks.push(withinLimit(this.pending + rest.slice(0, end)));
      rest = rest.slice(end);
    }
    this.pending += rest;
    return blocks;
  }

  flush(): string {
    const rest = this.pending + (this.#firstPiece && `${this.#endLine()}\n`);
    this.pending = "";
    return withinLimit(rest);
  }

  #addPiece(piece: string): void {
    if (this.#firstPiece === "") this.#firstPiece = piece;
    else for (const next of this.#long ? [piece] : [this.#firstPiece, piece]) this.#search(next);
  }

  #search(piece: string): void {
    this.#long ??= { trouble: "", severity: 0, end: "" };
    const line = this.#long;
    // The end of the piece before comes along, since the split may have fallen inside a message.
    const text = line.end + piece;
    line.end = structuredClone(cut(text, -KEPT_LENGTH));
    const judgement = line.severity < 1 && mayHoldTrouble(text) && this.#searchesLeft-- > 0 ? judge(text) : undefined;
    if (!judgement?.trouble || judgement.severity <= line.severity) return;
    line.trouble = `${cut(text, Math.max(0, judgement.index - 100), judgement.index + KEPT_LENGTH)}…`;
    line.severity = judgement.severity;
  }

  #endLine(): string {
    const [first, long] = [this.#firstPiece, this.#long];
    this.#firstPiece = "";
    this.#long = undefined;
    return long ? `${cut(first, 0, 100)}…${long.trouble}${long.end}` : first;
  }
}
