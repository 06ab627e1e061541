import { hasControls, stripControls, withoutColours } from "./clean.ts";
import { MAX_COUNT } from "./counts.ts";
import { areAlike, continuesMessage, isCovered } from "./redraws.ts";
import { TerminalRow } from "./terminal-row.ts";

/** Stands for a carriage return that is part of the text. */
const KEPT_RETURN = "␍";
const EDIT = /[\b]|\x1b[78M]|(?:\x1b\[|\x9b)[\d;]*[@-HJKPX`abdefsu]/;
const STARTS_WITH_ERASE = /^(?:\x1b\[[\d;:]*m)*\x1b\[[02]?K/;
const COMMAND = /(\0+|[\b]|\x1b[78M]|(?:\x1b\[|\x9b)(?:[\d;]*[@-HJKPX`abdefsu]|[\d;:]*m))/;
/** Each backspace can make a frame of the whole row, so a line's frames may take only so many times its length. */
const FRAME_ALLOWANCE = 16;

export interface Cleaned {
  /** What the lines show in the end. */
  readonly text: string;
  /** The same, with the frames that were drawn over before each line's text, separated by `\r`. */
  readonly everyFrame: string;
  /** The raw text had no escape sequence, except for colours that were removed. */
  readonly isPlain?: boolean;
  /** For one line: raw text that plays to the same state, without the old frames. Not if it holds more than a row. */
  readonly summary?: string | undefined;
}

/** One raw line, played as a terminal would play it, except that text which a `\r` does not redraw is kept. */
export class LineReplay implements Cleaned {
  readonly #keepColors: boolean;
  readonly #row = new TerminalRow();
  readonly #frames: string[] = [];
  readonly #lastReturn: string;
  /** Text that can no longer be edited: it stood before a kept `\r`, or on another row of the screen. */
  #kept = "";
  /** What goes between that and the row, if the row shows anything. */
  #separator = "";
  /** What has been written since the last frame was saved. */
  #written = "";
  #frameRoom: number;
  #lastCharacter = "";
  #followsNul = false;
  #savedColumn: number | undefined;
  #screenRow: number | undefined;
  /** The line began with a `\r`, as only a line that is redrawn does. */
  #startsWithReturn = false;
  /** The row is known to be a frame: it was edited, or it is like the piece that it replaced. */
  #isFrame = false;

  constructor(raw: string, keepColors: boolean) {
    this.#keepColors = keepColors;
    this.#frameRoom = FRAME_ALLOWANCE * raw.length;
    const pieces = raw.split("\r");
    // Some programs put a `\r` at both ends of a frame. A file with CR line ends would have single ones as well.
    const isDoubled = pieces.length === 3 && pieces[1] === "";
    for (const [index, piece] of pieces.entries()) {
      if (piece === "") continue;
      const hasEdits = EDIT.test(piece);
      if (index > 0) this.#carriageReturn(piece, hasEdits);
      this.#play(piece);
      this.#isFrame ||= hasEdits || isDoubled;
    }
    this.#lastReturn = raw.endsWith("\r") ? "\r" : "";
    if (this.#lastReturn && this.#frames.length > 0) this.#row.moveTo(0);
  }

  get text(): string {
    const row = this.#row.toString();
    if (withoutColours(row) !== "") return this.#kept + this.#separator + row;
    return this.#kept.endsWith(row) ? this.#kept : this.#kept + row;
  }

  get everyFrame(): string {
    return [...this.#frames, this.text].join("\r");
  }

  get summary(): string | undefined {
    if (this.#kept !== "") return undefined;
    const moveTo = (column: number): string => `\x1b[${column + 1}G`;
    const saved = this.#savedColumn === undefined ? "" : `${moveTo(this.#savedColumn)}\x1b7`;
    const cursor = saved || !this.#row.isAtEnd ? saved + moveTo(this.#row.column) : "";
    return `${this.#frames.length > 0 ? "\r" : ""}${this.#row}${cursor}${this.#followsNul ? "\0" : ""}${this.#lastReturn}`;
  }

  /** Decides what the `\r` before `piece` means. */
  #carriageReturn(piece: string, hasEdits: boolean): void {
    const next = stripControls(piece);
    if (STARTS_WITH_ERASE.test(piece)) this.#startFrame();
    else if (hasEdits && !continuesMessage(next)) this.#moveTo(0);
    else if (next !== "") this.#redrawOrKeep(withoutColours(this.#row.toString()), next);
  }

  #redrawOrKeep(shown: string, next: string): void {
    this.#startsWithReturn ||= this.#kept === "" && shown === "";
    if (shown.trim() === "") this.#startFrame();
    else if (continuesMessage(next)) this.#keepRow(KEPT_RETURN);
    else if (areAlike(shown, next)) this.#startFrame(true);
    else if (this.#startsWithReturn || this.#isFrame || isCovered(shown, next)) this.#startFrame();
    else this.#keepRow(` ${KEPT_RETURN} `);
  }

  /** A frame replaces all of the one before, even a longer one. */
  #startFrame(isAlike = false): void {
    this.#saveFrame();
    this.#row.clear();
    this.#lastCharacter = "";
    this.#isFrame = isAlike;
  }

  #keepRow(separator: string): void {
    if (withoutColours(this.#row.toString()).trim() !== "") {
      this.#kept = this.text;
      this.#separator = separator;
      this.#written = "";
    }
    this.#startFrame();
  }

  #play(piece: string): void {
    for (const [index, part] of piece.split(COMMAND).entries()) {
      if (index % 2 === 1) this.#applyControl(part);
      else if (part !== "") this.#write(hasControls(part) ? stripControls(part) : part);
    }
  }

  #write(text: string): void {
    if (text === "") return;
    const needsSpace = this.#followsNul && this.#row.isAtEnd && /\S/.test(this.#lastCharacter) && /^\S/.test(text);
    const spaced = needsSpace ? ` ${text}` : text;
    this.#followsNul = false;
    this.#row.write(spaced);
    this.#written += spaced;
    this.#lastCharacter = text.slice((text.codePointAt(text.length - 2) ?? 0) > 0xffff ? -2 : -1);
  }

  #applyControl(command: string): void {
    const final = command.at(-1) as string;
    if (final === "\0") this.#followsNul = true;
    else if (final === "\b") this.#moveTo(this.#row.column - 1);
    else if (final !== "m") this.#edit(final, command.slice(command[0] === "\x9b" ? 1 : 2, -1));
    else if (this.#keepColors && command[0] === "\x1b") this.#row.setColour(command);
  }

  /** Carries out the sequence that ends in `final`. ECMA-48 defines the letters. */
  #edit(final: string, parameters: string): void {
    const first = Number.parseInt(parameters, 10) || 0;
    const row = this.#row;
    const count = Math.min(first || 1, MAX_COUNT);
    if (final === "D") this.#moveTo(row.column - count);
    else if ("Ca".includes(final)) row.moveTo(row.column + count);
    else if ("G`".includes(final)) this.#moveTo(first - 1);
    else if ("7s".includes(final)) this.#savedColumn = row.column;
    else if ("8u".includes(final)) this.#restoreCursor();
    else if (final === "b")
      this.#write(this.#lastCharacter.repeat(Math.max(0, Math.min(count, MAX_COUNT - row.column))));
    else if ("Hf".includes(final)) this.#goToRow(first || 1, (Number(parameters.split(";")[1]) || 1) - 1);
    else if ("ABEFMde".includes(final)) this.#goToRow(undefined, 0);
    else if (final === "K" || (final === "J" && first === 0)) this.#eraseInLine(first);
    else if (final === "X") row.erase(row.column, row.column + count);
    else if (final === "P") row.delete(count);
    else if (final === "@") row.insert(count);
  }

  #eraseInLine(extent: number): void {
    if (extent > 2 || (extent === 0 && this.#row.isAtEnd)) return;
    const { column } = this.#row;
    this.#saveFrame();
    this.#row.erase(extent === 0 ? column : 0, extent === 1 ? column + 1 : Number.POSITIVE_INFINITY);
  }

  #moveTo(column: number): void {
    if (column < this.#row.column) this.#saveFrame();
    this.#row.moveTo(column);
  }

  /** A place that was not saved on this row is on another. */
  #restoreCursor(): void {
    if (this.#savedColumn === undefined) this.#goToRow(undefined, 0);
    else this.#moveTo(this.#savedColumn);
  }

  /** Text on another row of the screen covers nothing on this one, so it goes after it. */
  #goToRow(screenRow: number | undefined, column: number): void {
    if (screenRow === undefined || screenRow !== this.#screenRow) {
      this.#keepRow(" ");
      this.#savedColumn = undefined;
    }
    this.#screenRow = screenRow;
    this.#moveTo(column);
  }

  /** Saves the row before it is drawn over, so that a matcher can still find what it said. */
  #saveFrame(): void {
    if (this.#written === "") return;
    const frame = this.#frameRoom > 0 ? this.#row.toString() : this.#written;
    this.#frameRoom -= frame.length;
    this.#frames.push(frame);
    this.#written = "";
  }
}
