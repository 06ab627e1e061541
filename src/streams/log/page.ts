import { defer, last, map, type OperatorFunction, startWith, takeWhile } from "rxjs";
import type { Gap, Line, Passage } from "../shapes.ts";
import { firstBytes } from "../text/clip.ts";
import type { LineMatcher } from "../text/line-matcher.ts";
import { linesOf } from "../text/lines.ts";

/** A read position: the raw offset of a line, and how many of its cleaned characters have been read. */
export interface Cursor {
  readonly offset: number;
  readonly skip: number;
}

export interface PageSize {
  readonly maxLines: number;
  readonly maxBytes: number;
}

export interface PageOptions extends PageSize {
  /** The position from which the passages were read. */
  readonly from: Cursor;
  readonly filter?: LineMatcher | undefined;
  /** Whether an unfinished last line is shown. */
  readonly showUnfinished: boolean;
}

export interface Page {
  readonly text: string;
  readonly next: Cursor;
  /** What a roll had dropped between `from` and the page. */
  readonly gap?: Gap | undefined;
  /** The page is full, and the log goes on. */
  readonly more: boolean;
  /** The current frame of a last line that is still being redrawn, and so is not in the page. */
  readonly redrawing?: string | undefined;
}

/** A line as it appears in a page. Filtered lines are not neighbours, so each gets a line end. */
export const printed = (line: Line, filtered: boolean): string =>
  (line.partial || line.unterminated) && !filtered ? line.text : `${line.text}\n`;

export const redrawing = (last: Passage | undefined, { showUnfinished, filter }: PageOptions): string | undefined =>
  last && !showUnfinished && !filter && last.everyFrame !== last.text ? last.text : undefined;

class PageBuilder {
  more = false;
  readonly #options: PageOptions;
  readonly #parts: string[] = [];
  #room: number;
  #next: Cursor;
  #unfinished: Passage | undefined;
  #gap: Gap | undefined;

  constructor(options: PageOptions) {
    this.#options = options;
    this.#room = options.maxBytes;
    this.#next = options.from;
  }

  add(passage: Passage): this {
    if (passage.gap && passage.start > this.#next.offset) {
      // A page tells only of a gap at its start, so a later gap ends the page.
      this.more = this.#next !== this.#options.from;
      if (this.more) return this;
      this.#gap = passage.gap;
      this.#next = { offset: passage.start, skip: 0 };
    }
    this.#unfinished = passage.partial ? passage : undefined;
    if (passage.partial) return this;
    if (this.#addLinesOf(passage)) this.#next = { offset: passage.end, skip: 0 };
    return this;
  }

  finish(): Page {
    const last = this.#unfinished;
    if (last?.text && this.#options.showUnfinished) this.#addLinesOf(last);
    const text = this.#parts.join("");
    return { text, gap: this.#gap, next: this.#next, more: this.more, redrawing: redrawing(last, this.#options) };
  }

  #addLinesOf(passage: Passage): boolean {
    this.more = !(this.#options.filter ?? linesOf)(passage).every((line) => this.#addLine(line));
    return !this.more;
  }

  #addLine(line: Line): boolean {
    const { from, filter, maxLines, maxBytes } = this.#options;
    const skip = line.start === from.offset ? from.skip : 0;
    const text = printed(line, filter !== undefined).slice(skip);
    const bytes = Buffer.byteLength(text);
    const hasRow = text === "" || this.#parts.length < maxLines;
    if (hasRow && bytes <= this.#room) {
      this.#parts.push(text);
      this.#room -= bytes;
      this.#next = { offset: line.end, skip: 0 };
      return true;
    }
    // Only a line that no page could hold is split.
    const head = hasRow && bytes > maxBytes ? firstBytes(text, this.#room) : "";
    this.#parts.push(head);
    this.#next = { offset: line.start, skip: skip + head.length };
    return false;
  }
}

/** The first page of a log. Reading on from `next` neither overlaps it nor skips anything. */
export function firstPage(options: PageOptions): OperatorFunction<Passage, Page> {
  return (passages) =>
    defer(() => {
      const page = new PageBuilder(options);
      return passages.pipe(
        map((passage) => page.add(passage)),
        startWith(page),
        takeWhile(() => !page.more, true),
        last(),
        map(() => page.finish()),
      );
    });
}
