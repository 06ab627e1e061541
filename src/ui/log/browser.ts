import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import { merge, type Observable } from "rxjs";
import { messageOf } from "../../streams/errors.ts";
import type { Level } from "../../streams/records/level.ts";
import type { Line } from "../../streams/shapes.ts";
import { oneLine, withoutColours } from "../../streams/text/clean.ts";
import { withoutTabs } from "../parts/fit.ts";
import { fromLevel, shownLines } from "./entries.ts";
import { FilteredLines } from "./filtered.ts";
import { allLines } from "./lines.ts";
import { Pager } from "./pager.ts";
import { both, type LinePicker, parseQuery, type Query, troubleLines } from "./query.ts";
import { GUTTER, logRows } from "./rows.ts";
import { problemWords, Searcher } from "./searcher.ts";
import type { LogSource } from "./source.ts";
import { TimeColumn } from "./time-column.ts";
import type { RowPosition } from "./viewport.ts";

const SIDEWAYS_COLUMNS = 20;

/** The levels that one key steps through, after showing all. */
const LEAST_LEVELS: readonly (Level | undefined)[] = ["info", "warn", "error"];

/** What is hidden: by a text, by a level, or by both. */
interface Filter {
  readonly text: string;
  readonly least: Level | undefined;
  readonly pick: LinePicker;
  readonly lines: FilteredLines;
}

/** The log's part of the log view: where it is scrolled to, what is searched for and what is filtered. It knows no keys. */
export class LogBrowser {
  readonly changes: Observable<unknown>;
  readonly pager: Pager;
  readonly times: TimeColumn;
  /** What the last action has to say. */
  message = "";
  wrap = false;
  isRaw = false;
  readonly #source: LogSource;
  readonly #searcher: Searcher;
  #size = { width: 80, height: 1 };
  #column = 0;
  #query: Query | undefined;
  #filter: Filter | undefined;
  #found: Line | undefined;

  constructor(source: LogSource) {
    this.#source = source;
    this.pager = new Pager(allLines(source));
    this.#searcher = new Searcher(source);
    this.times = new TimeColumn(source);
    this.changes = merge(this.pager.changes, this.#searcher.changes, this.times.changes);
  }

  get isSearching(): boolean {
    return this.#searcher.searched !== undefined;
  }

  /** What is going on, or else the last message. */
  get activity(): string {
    const share = (bytes: number): number => Math.min(99, Math.floor((100 * bytes) / (this.pager.viewport?.size || 1)));
    const [searched, lines] = [this.#searcher.searched, this.#filter?.lines];
    if (searched !== undefined) return `Searching… ${share(searched)}%`;
    return lines && !lines.isComplete && !this.pager.problem ? `Filtering… ${share(lines.scannedTo)}%` : this.message;
  }

  /** The ways in which the screen is not simply the log. */
  get remarks(): string[] {
    const nextLine = this.pager.viewport?.rows[0]?.line.gap?.nextLine;
    return [
      this.#filter?.least ? `hiding below ${this.#filter.least.toUpperCase()} (l changes it)` : "",
      this.isRaw ? "original lines (o formats them)" : "",
      this.#filter?.text ? `filter: ${oneLine(this.#filter.text, 60)} (& and enter clears it)` : "",
      this.#column ? `from column ${this.#column + 1}` : "",
      nextLine ? `the log has dropped what came before line ${nextLine}` : "",
      this.times.remark(this.pager.viewport?.rows ?? []),
    ].filter(Boolean);
  }

  render(theme: Theme, width: number, height: number): string[] {
    const drawn = this.#renderLog(theme, Math.max(0, width - this.times.width), height);
    return this.times.beside(drawn, (!this.pager.problem && this.pager.viewport?.rows) || [], theme, width);
  }

  #renderLog(theme: Theme, width: number, height: number): string[] {
    this.#size = { width: width - GUTTER, height };
    this.pager.layOut({ ...this.#size, wrap: this.wrap, isRaw: this.isRaw });
    const empty = this.#filter && (this.#filter.lines.isComplete ? "(no line matches the filter)" : "");
    const options = { column: this.#column, found: this.#found?.start, empty };
    try {
      return logRows(this.pager, theme, width, { ...options, query: this.#query });
    } catch (error) {
      this.#dropQuery(error);
      return logRows(this.pager, theme, width, options);
    }
  }

  scrollPages(pages: number): void {
    this.pager.scroll(Math.trunc(pages * Math.max(1, this.#size.height - 1)));
  }

  scrollSideways(direction: 1 | -1): void {
    const widest = Math.max(0, ...(this.pager.viewport?.rows ?? []).map(({ text }) => visibleWidth(text)));
    if (direction < 0 || this.#column + this.#size.width < widest)
      this.#column = Math.max(0, this.#column + direction * SIDEWAYS_COLUMNS);
  }

  goTo(position: RowPosition | "end"): void {
    this.#column = 0;
    this.pager.jump(position);
  }

  async goToTime(text: string): Promise<void> {
    try {
      const line = await this.times.lineAt(text);
      this.message = line ? "" : "Nothing came after that time";
      if (line) this.#reveal(line);
      else this.goTo("end");
    } catch (error) {
      this.message = oneLine(messageOf(error), 400);
    }
  }

  toggleWrap(): void {
    this.wrap = !this.wrap;
    this.#column = 0;
  }

  toggleRaw(): void {
    this.isRaw = !this.isRaw;
    this.#column = 0;
  }

  /** An empty text repeats the last search. */
  searchFor(text: string): void {
    if (text) [this.#query, this.#found] = [parseQuery(text), undefined];
    this.findMatch(1);
  }

  findMatch(direction: 1 | -1): void {
    const query = this.#query;
    if (!query) this.message = "Press / to search";
    else {
      const miss = `Not found: ${oneLine(query.text)}${query.isPlainText ? " (not a valid regex, so taken as text)" : ""}`;
      this.#find(query.matching, direction, miss, query);
    }
  }

  findTrouble(direction: 1 | -1): void {
    this.#find(troubleLines, direction, "No trouble lines");
  }

  goToFirstTrouble(): void {
    this.#find(troubleLines, 1, "");
  }

  cancelSearch(): void {
    this.#searcher.cancel();
  }

  /** Shows only the lines that match or, after a `!`, only those that do not. An empty text shows all again. */
  filterBy(text: string): void {
    this.#setFilter(text, this.#filter?.least);
  }

  /** Hides one more level, or none after the last. */
  raiseLevel(): void {
    this.#setFilter(this.#filter?.text ?? "", LEAST_LEVELS[LEAST_LEVELS.indexOf(this.#filter?.least) + 1]);
  }

  #setFilter(text: string, least: Level | undefined): void {
    const isNegated = /^!./.test(text);
    const byText = text
      ? parseQuery(isNegated ? text.slice(1) : text)[isNegated ? "notMatching" : "matching"]
      : undefined;
    const byLevel = least && fromLevel(least);
    const pick = byText && byLevel ? both(byText, byLevel) : (byText ?? byLevel);
    this.#filter = pick && { text, least, pick, lines: new FilteredLines(this.#source, pick) };
    this.pager.show(this.#filter?.lines ?? allLines(this.#source));
    // A filter shows its newest lines. Clearing it stays on the same lines, which shows what is around them.
    if (pick) this.goTo("end");
  }

  /** Goes on from the last hit while that is on the screen, and otherwise from the screen's top. */
  #find(wanted: LinePicker, direction: 1 | -1, miss: string, query?: Query): void {
    const rows = this.pager.viewport?.rows ?? [];
    const hit =
      this.pager.isMoving || rows.some(({ offset }) => offset === this.#found?.start) ? this.#found : undefined;
    this.message = miss;
    this.#searcher.start({
      pick: this.#filter ? both(wanted, this.#filter.pick) : wanted,
      from: (direction === 1 ? hit?.end : hit?.start) ?? rows[0]?.offset ?? 0,
      direction,
      onHit: (line, wentAround) => {
        this.message = wentAround ? `Went on from the ${direction === 1 ? "top" : "end"}` : "";
        this.#reveal(line, query);
      },
      onError: (error) => this.#dropQuery(error),
    });
  }

  /** A regex that ran too long would do so again for each screen that it is highlighted on. */
  #dropQuery(error: unknown): void {
    this.#query = undefined;
    this.message = problemWords(error);
  }

  #reveal(line: Line, query?: Query): void {
    const text = this.isRaw ? line.text : withoutColours(shownLines(line.text)[0] as string);
    const { index = 0, length = 0 } = query?.find(text) ?? {};
    const { width } = this.#size;
    const column = visibleWidth(withoutTabs(text.slice(0, index)));
    this.#found = line;
    this.#column = this.wrap || column + length < width ? 0 : Math.max(0, column - Math.floor(width / 3));
    this.pager.jump({ offset: line.start, row: this.wrap ? Math.floor(column / width) : 0 }, 1 / 3);
  }
}
