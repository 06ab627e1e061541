import { MAX_COUNT } from "./counts.ts";

const TAB_COLUMNS = 8;
const RESET = "\x1b[0m";
const STARTS_WITH_RESET = /^\x1b\[0*[;m]/;
/** A progress bar may set colours for ever and never reset them. The newest ones decide how it looks. */
const MAX_STYLE_LENGTH = 128;
const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/u;
const WIDE =
  /[\u1100-\u115f\u2e80-\u303e\u3040-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u;

interface Cell {
  /** Empty in the later columns of a wide character or a tab. */
  readonly text: string;
  /** The colour sequences that were in force when it was written. */
  readonly style: string;
}

const BLANK: Cell = { text: " ", style: "" };
const blanks = (count: number): Cell[] => new Array<Cell>(Math.max(0, count)).fill(BLANK);

function styleChange(from: string, to: string): string {
  if (to.startsWith(from)) return to.slice(from.length);
  return STARTS_WITH_RESET.test(to) ? to : RESET + to;
}

/** One row of a terminal that never wraps: text is written at a cursor, over whatever is there. */
export class TerminalRow {
  #cells: Cell[] = [];
  #column = 0;
  /** Text at the end of the row that is not yet split into cells. Most text is never edited, and need not be. */
  #appended = "";
  #style = "";

  get column(): number {
    this.#layOut();
    return this.#column;
  }

  /** Whether the next text goes after all that is there. */
  get isAtEnd(): boolean {
    return this.#column >= this.#cells.length;
  }

  /** The row with its colours. Spaces to the right of the cursor only wiped something out, and are left off. */
  toString(): string {
    let end = this.#cells.length;
    while (end > this.#column && this.#cells[end - 1]?.text === " ") end--;
    let text = "";
    let style = "";
    for (let column = 0; column < end; column++) {
      const cell = this.#cells[column] as Cell;
      text += cell.style === style ? cell.text : styleChange(style, cell.style) + cell.text;
      style = cell.style;
    }
    return text + styleChange(style, this.#style) + this.#appended;
  }

  write(text: string): void {
    if (this.#column === this.#cells.length) this.#appended += text;
    else for (const character of text) this.#put(character);
  }

  setColour(sequence: string): void {
    this.#layOut();
    const style = STARTS_WITH_RESET.test(sequence) ? sequence : this.#style + sequence;
    this.#style = style.slice(Math.max(0, style.indexOf("\x1b", style.length - MAX_STYLE_LENGTH)));
  }

  moveTo(column: number): void {
    this.#layOut();
    this.#column = Math.max(0, Math.min(column, Math.max(this.#cells.length, MAX_COUNT)));
  }

  /** Empties the row and goes to its start. The colours stay in force. */
  clear(): void {
    this.#cells = [];
    this.#appended = "";
    this.#column = 0;
  }

  /** Blanks the columns from `start` up to `end`. */
  erase(start: number, end: number): void {
    this.#layOut();
    this.#splitAt(start);
    this.#splitAt(end);
    if (end < this.#cells.length) this.#cells.fill(BLANK, start, end);
    else this.#cells.length = Math.min(start, this.#cells.length);
  }

  /** Removes `count` columns at the cursor, and moves the rest left. */
  delete(count: number): void {
    this.#splitAt(this.column);
    this.#splitAt(this.#column + count);
    this.#cells.splice(this.#column, count);
  }

  /** Opens `count` blank columns at the cursor. */
  insert(count: number): void {
    this.#splitAt(this.column);
    const room = Math.max(1, MAX_COUNT - this.#cells.length);
    if (!this.isAtEnd) this.#cells.splice(this.#column, 0, ...blanks(Math.min(count, room)));
  }

  #layOut(): void {
    const text = this.#appended;
    if (text === "") return;
    this.#appended = "";
    for (const character of text) this.#put(character);
  }

  #put(character: string): void {
    const isAscii = character < "\x7f";
    if (character === "\t") this.#tab();
    else if (!isAscii && ZERO_WIDTH.test(character) && this.#cells[this.#column - 1]) this.#combine(character);
    else this.#fill(character, !isAscii && WIDE.test(character) ? 2 : 1);
  }

  /** A tab passes over text without erasing it. Past the end of the text it stays a tab. */
  #tab(): void {
    const stop = this.#column + TAB_COLUMNS - (this.#column % TAB_COLUMNS);
    this.#column = Math.min(stop, Math.max(this.#column, this.#cells.length));
    if (this.#column < stop) this.#fill("\t", stop - this.#column);
  }

  #combine(mark: string): void {
    const column = this.#startOf(this.#column - 1);
    const { text, style } = this.#cells[column] as Cell;
    this.#cells[column] = { text: text + mark, style };
  }

  #fill(text: string, width: number): void {
    while (this.#cells.length < this.#column) this.#cells.push(BLANK);
    if (!this.isAtEnd) {
      this.#splitAt(this.#column);
      this.#splitAt(this.#column + width);
    }
    for (let i = 0; i < width; i++) this.#cells[this.#column++] = { text: i === 0 ? text : "", style: this.#style };
  }

  #startOf(column: number): number {
    return this.#cells[column]?.text === "" ? this.#startOf(column - 1) : column;
  }

  /** An edit that starts or ends inside a wide character or a tab turns all of it into spaces. */
  #splitAt(column: number): void {
    if (this.#cells[column]?.text !== "") return;
    let at = this.#startOf(column);
    do this.#cells[at++] = BLANK;
    while (this.#cells[at]?.text === "");
  }
}
