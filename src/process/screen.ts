import type { IBufferCell, IBufferLine, IMarker, Terminal } from "@xterm/headless";
import { type Observable, Subject } from "rxjs";

import { CountClamp } from "../streams/text/counts.ts";

/** The private OSC number under which a terminal's wrapper reports the exit. */
export const EXIT_OSC = 7770;
export const DEFAULT_SIZE = { columns: 120, rows: 40 } as const;
const BACKSPACE = 0x08;
const SCROLLBACK_ROWS = 1000;
/** Finished tasks are kept by the hundred. */
const FINAL_SCROLLBACK_ROWS = 50;
/** The private modes that decide what a terminal sends: cursor keys, mouse, focus and paste; and the cursor (25). */
export const SHARED_MODES: readonly number[] = [1, 9, 25, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 2004];

interface ScreenListener {
  /** The terminal's answer to a query from the program. */
  onReply(text: string): void;
  onExitMarker(marker: string): void;
  onResize(columns: number, rows: number): void;
}

function colour(base: 30 | 40, isRgb: boolean, isPalette: boolean, value: number): string[] {
  if (isRgb) return [`${base + 8};2;${value >> 16};${(value >> 8) & 255};${value & 255}`];
  return isPalette ? [`${base + 8};5;${value}`] : [];
}

function styleOf(cell: IBufferCell): string {
  if (cell.isAttributeDefault()) return "0";
  const flags = [cell.isBold(), cell.isDim(), cell.isItalic(), cell.isUnderline(), cell.isBlink(), 0];
  flags.push(cell.isInverse(), cell.isInvisible(), cell.isStrikethrough());
  return [
    "0",
    ...flags.flatMap((isSet, index) => (isSet ? [String(index + 1)] : [])),
    ...colour(30, cell.isFgRGB(), cell.isFgPalette(), cell.getFgColor()),
    ...colour(40, cell.isBgRGB(), cell.isBgPalette(), cell.getBgColor()),
  ].join(";");
}

function colouredRow(line: IBufferLine, columns: number, cell: IBufferCell): string {
  let row = "";
  let current = "0";
  for (let x = 0; x < columns && line.getCell(x, cell); x++) {
    if (cell.getWidth() === 0) continue; // the second half of a wide character
    const style = styleOf(cell);
    if (style !== current) row += `\x1b[${style}m`;
    current = style;
    row += cell.getChars() || " ";
  }
  return current === "0" ? row : `${row}\x1b[0m`;
}

/** The terminal that a PTY task draws on, whether or not anyone is looking. */
export class Screen {
  /** Emits after each piece of output has been drawn, and completes with the task. */
  readonly changes: Observable<void>;
  /** Those of `SHARED_MODES` that are on. */
  readonly modes = new Set<number>([25]);
  attached = false;
  readonly #terminal: Terminal;
  readonly #listener: ScreenListener;
  readonly #changes = new Subject<void>();
  readonly #counts = new CountClamp();
  #painted = false;
  #cleared = false;
  /** How many rows above `#lastRead` the cursor has been since. */
  #climbed = 0;
  #lastRead: IMarker | undefined;
  /** What stood below `#lastRead` when it was set. */
  #readBelow = "";

  constructor(TerminalClass: typeof Terminal, listener: ScreenListener) {
    this.changes = this.#changes.asObservable();
    this.#listener = listener;
    this.#terminal = new TerminalClass({
      cols: DEFAULT_SIZE.columns,
      rows: DEFAULT_SIZE.rows,
      scrollback: SCROLLBACK_ROWS,
      allowProposedApi: true,
      logLevel: "off",
      windowOptions: { getWinSizeChars: true },
    });
    this.#terminal.onData((text) => listener.onReply(text));
    this.#observeSequences();
  }

  get isFullScreen(): boolean {
    return this.#terminal.buffer.active.type === "alternate";
  }

  /** The program has moved the cursor about since the last `read`, so its log does not say what it shows. */
  get isPainted(): boolean {
    return this.isFullScreen || this.#painted;
  }

  /** Output since the last read has been cleared away, or has scrolled out of reach. */
  get hasLostRows(): boolean {
    const isFull = this.#terminal.buffer.normal.length >= SCROLLBACK_ROWS + this.#terminal.rows;
    return !this.isFullScreen && (this.#cleared || (this.#lastRead ? this.#lastRead.isDisposed : isFull));
  }

  get cursor(): { row: number; column: number } {
    const { cursorY, cursorX } = this.#terminal.buffer.active;
    return { row: cursorY + 1, column: cursorX + 1 };
  }

  get keypad(): boolean {
    return this.#terminal.modes.applicationKeypadMode;
  }

  write(bytes: Uint8Array, onDrawn: () => void): void {
    this.#terminal.write(this.#counts.apply(bytes, this.#terminal.rows), () => {
      if (bytes.includes(BACKSPACE)) this.#painted = true;
      onDrawn();
      this.#changes.next();
    });
  }

  /** The emulator draws a little behind the log. This resolves once it has caught up. */
  drawn(): Promise<void> {
    return new Promise((resolve) => this.#terminal.write("", resolve));
  }

  /** Calls back once all that was written has been drawn. */
  finish(onDrawn: () => void): void {
    this.#terminal.write("", () => {
      this.#terminal.options.scrollback = FINAL_SCROLLBACK_ROWS;
      onDrawn();
      this.#changes.complete();
    });
  }

  resize(columns: number, rows: number): void {
    this.#terminal.resize(columns, rows);
    this.#listener.onResize(columns, rows);
  }

  /** Plain text: all of a full-screen program, and otherwise the rows that may have changed since `markRead`. */
  text(): string {
    const buffer = this.#terminal.buffer.active;
    const top = this.isFullScreen ? 0 : Math.max(0, (this.#lastRead?.line ?? 0) - this.#climbed);
    let text = "";
    for (let y = top; y < buffer.length; y++) {
      const isWrapped = !this.isFullScreen && buffer.getLine(y + 1)?.isWrapped;
      const row = buffer.getLine(y)?.translateToString(true) ?? "";
      text += isWrapped ? row : `${row.trimEnd()}\n`;
    }
    return text.trimEnd();
  }

  markRead(): void {
    this.#painted = false;
    if (this.isFullScreen) return;
    [this.#cleared, this.#climbed] = [false, 0];
    this.#lastRead?.dispose();
    this.#lastRead = this.#terminal.registerMarker();
    this.#readBelow = this.#rowsBelowRead();
  }

  /** The row of the last read is left out: what follows a prompt there is only the echo of what was typed. */
  #rowsBelowRead(): string {
    const buffer = this.#terminal.buffer.normal;
    const top = this.#lastRead ? this.#lastRead.line + 1 : buffer.baseY;
    return Array.from({ length: buffer.length - top }, (_, y) => buffer.getLine(top + y)?.translateToString(true)).join(
      "",
    );
  }

  /** The visible rows, with colours and no other sequence. */
  colouredRows(columns: number): string[] {
    const buffer = this.#terminal.buffer.active;
    const cell = buffer.getNullCell();
    return Array.from({ length: this.#terminal.rows }, (_, y) => {
      const line = buffer.getLine(buffer.baseY + y);
      return line ? colouredRow(line, columns, cell) : "";
    });
  }

  /** Handlers that return false only look: the emulator still acts on the sequence. */
  #observeSequences(): void {
    const { parser } = this.#terminal;
    for (const final of ["h", "l"]) {
      parser.registerCsiHandler({ prefix: "?", final }, (modes) => {
        for (const mode of SHARED_MODES.filter((shared) => modes.includes(shared))) {
          if (final === "h") this.modes.add(mode);
          else this.modes.delete(mode);
        }
        return false;
      });
    }
    for (const final of ["H", "f", "d", "A", "F", "D", "P", "@"]) {
      parser.registerCsiHandler({ final }, ([count]) => {
        const { baseY, cursorY } = this.#terminal.buffer.normal;
        const rowsUp = "Hfd".includes(final) ? cursorY : "AF".includes(final) ? Number(count) || 1 : 0;
        const row = baseY + Math.max(0, cursorY - rowsUp);
        if (!this.isFullScreen) this.#climbed = Math.max(this.#climbed, (this.#lastRead?.line ?? 0) - row);
        this.#painted = true;
        return false;
      });
    }
    parser.registerCsiHandler({ final: "J" }, ([extent]) => {
      const { baseY, cursorY } = this.#terminal.buffer.normal;
      const wipes = Number(extent) >= 2 || baseY + cursorY < (this.#lastRead?.line ?? 0);
      if (!wipes || this.isFullScreen) return false;
      if (this.#rowsBelowRead() !== this.#readBelow) this.#cleared = true;
      this.#lastRead?.dispose();
      [this.#lastRead, this.#readBelow] = [undefined, ""];
      return false;
    });
    // A headless emulator has no colours to report, and some programs wait for them.
    for (const [id, rgb] of [[10, "ffff/ffff/ffff"] as const, [11, "0000/0000/0000"] as const]) {
      parser.registerOscHandler(id, (query) => {
        if (query === "?") this.#listener.onReply(`\x1b]${id};rgb:${rgb}\x1b\\`);
        return true;
      });
    }
    parser.registerOscHandler(EXIT_OSC, (marker) => {
      this.#listener.onExitMarker(marker);
      return true;
    });
  }
}
