import { Input, visibleWidth } from "@earendil-works/pi-tui";
import {
  catchError,
  EMPTY,
  endWith,
  finalize,
  merge,
  type Observable,
  Subject,
  type Subscription,
  switchMap,
  takeUntil,
  tap,
  throttleTime,
} from "rxjs";
import { messageOf } from "../../streams/errors.ts";
import { guarded } from "../../streams/guarded.ts";
import { quietScheduler } from "../../streams/quiet-scheduler.ts";
import type { Line } from "../../streams/shapes.ts";
import { hasFailed } from "../../streams/task/index.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { every } from "../../streams/time.ts";
import { fit, type Keys, keysLine, markOf, rule, spread, toneOf, withoutTabs } from "../fit.ts";
import type { ListItem } from "../list-item.ts";
import { handleKey, padded, type View, type ViewHost } from "../view.ts";
import { Pager } from "./pager.ts";
import { GUTTER, logRows } from "./rows.ts";
import { type LineTest, patternFor, search, TROUBLE, testFor } from "./search.ts";
import type { RowPosition } from "./viewport.ts";

const PROGRESS_MS = 100;
const SIDEWAYS_COLUMNS = 20;

interface SearchRequest {
  readonly test: LineTest;
  readonly from: number;
  readonly direction: 1 | -1;
  readonly pattern?: RegExp;
  /** What to say if there is no hit. */
  readonly miss?: string;
}

export interface LogViewOptions {
  /** Opened by attaching to a task that has no terminal. */
  readonly readOnlyAttach?: boolean;
  onClose(): void;
}

/** A task's whole log, in its own colours. It reads only what is on the screen, and moves no read position. */
export class LogView implements View {
  readonly #item: ListItem;
  readonly #host: ViewHost;
  readonly #options: LogViewOptions;
  readonly #pager: Pager;
  readonly #searches = new Subject<SearchRequest | undefined>();
  readonly #subscription: Subscription;
  #size = { width: 80, height: 1 };
  #wrap = false;
  #column = 0;
  #prompt: Input | undefined;
  #query = "";
  #found: Line | undefined;
  /** The bytes searched so far, while a search runs. */
  #searched: number | undefined;
  #message = "";

  constructor(item: ListItem, host: ViewHost, options: LogViewOptions) {
    this.#item = item;
    this.#host = host;
    this.#options = options;
    this.#pager = new Pager(item);
    const clock = item.task ? every(1000).pipe(takeUntil(item.task.ended)) : EMPTY;
    const searches = this.#searches.pipe(switchMap((request) => (request ? this.#run(request) : EMPTY)));
    this.#subscription = guarded(
      merge(this.#pager.changes, searches, clock).pipe(tap(host.redraw)),
      "log view",
      host.logError,
    );
    if (hasFailed(item.status()) && !options.readOnlyAttach)
      this.#searches.next({ test: TROUBLE, from: 0, direction: 1 });
  }

  render(width: number, height: number): string[] {
    const { theme } = this.#host;
    this.#size = { width: width - GUTTER, height: Math.max(1, height - 3) };
    this.#pager.layOut({ ...this.#size, wrap: this.#wrap });
    const item = this.#item;
    const state = [theme.fg(toneOf(item.status()), item.words()), ...item.facts(theme)].join("  ");
    const title = `${markOf(item.status(), theme)} ${theme.bold(item.title)}  ${state}  ${theme.fg("muted", oneLine(item.command))}`;
    const pattern = this.#query ? patternFor(this.#query) : undefined;
    const rows = logRows(this.#pager, theme, width, { column: this.#column, pattern, found: this.#found?.start });
    const bottom = this.#prompt?.render(width)[0] ?? keysLine(this.#keys(), theme, width);
    const head = spread(` ${title}`, theme.fg("muted", `${this.#position()} `), width);
    return padded(
      [head, ...padded(rows, this.#size.height), rule(this.#statusText(), theme, width), fit(bottom, width)],
      height,
    );
  }

  handleInput(data: string): void {
    if (this.#prompt) {
      this.#prompt.handleInput(data);
      return;
    }
    const page = Math.max(1, this.#size.height - 1);
    const wasSearching = this.#searched !== undefined;
    this.#searches.next(undefined);
    this.#message = "";
    handleKey(data, [
      [["escape"], () => (wasSearching ? this.#say("Search cancelled") : this.#options.onClose())],
      [["q", "ctrl+c", "ctrl+]"], () => this.#options.onClose()],
      [["up", "k"], () => this.scroll(-1)],
      [["down", "j"], () => this.scroll(1)],
      [["pageUp", "b"], () => this.scroll(-page)],
      [["pageDown", "space"], () => this.scroll(page)],
      [["home", "g"], () => this.#goTo({ offset: 0, row: 0 })],
      [["end", "G"], () => this.#goTo("end")],
      [["left"], () => this.#shift(-SIDEWAYS_COLUMNS)],
      [["right"], () => this.#shift(SIDEWAYS_COLUMNS)],
      [["w"], () => this.#toggleWrap()],
      [["/"], () => this.#ask()],
      [["n"], () => this.#findText(1)],
      [["N"], () => this.#findText(-1)],
      [["e"], () => this.#startSearch({ test: TROUBLE, direction: 1, miss: "No trouble lines" })],
      [["E"], () => this.#startSearch({ test: TROUBLE, direction: -1, miss: "No trouble lines" })],
    ]);
  }

  scroll(rows: number): void {
    this.#pager.scroll(rows);
  }

  dispose(): void {
    this.#subscription.unsubscribe();
  }

  #keys(): Keys {
    if (this.#searched !== undefined) return [["esc", "cancel"]];
    const wrap = ["w", this.#wrap ? "unwrap" : "wrap"] as const;
    const leave = this.#options.readOnlyAttach ? (["ctrl+]", "leave"] as const) : (["esc", "back"] as const);
    return [
      ["/", "search"],
      ["n/N", "step"],
      ["e", "trouble"],
      wrap,
      ["↑↓←→", "scroll"],
      ["end", "follow"],
      ["home", "top"],
      leave,
    ];
  }

  #position(): string {
    const { viewport, isFollowing } = this.#pager;
    const share = viewport?.size ? Math.floor((100 * (viewport.rows.at(-1)?.end ?? 0)) / viewport.size) : 0;
    return isFollowing && this.#item.isAlive() ? "following" : viewport?.atBottom ? "end" : `${share}%`;
  }

  #statusText(): string {
    const share = Math.min(99, Math.floor((100 * (this.#searched ?? 0)) / (this.#pager.viewport?.size || 1)));
    const text = this.#searched === undefined ? this.#message : `Searching… ${share}%`;
    const facts = [
      this.#options.readOnlyAttach && "attached read-only",
      this.#column && `from column ${this.#column + 1}`,
    ];
    const fallback = facts.filter(Boolean).join(" · ");
    return text ? this.#host.theme.fg("warning", text) : fallback && this.#host.theme.fg("muted", fallback);
  }

  #say(message: string): void {
    this.#message = message;
  }

  #shift(columns: number): void {
    const widest = Math.max(0, ...(this.#pager.viewport?.rows ?? []).map(({ text }) => visibleWidth(text)));
    if (columns < 0 || this.#column + this.#size.width < widest) this.#column = Math.max(0, this.#column + columns);
  }

  #goTo(place: RowPosition | "end"): void {
    this.#column = 0;
    this.#pager.jump(place);
  }

  #toggleWrap(): void {
    this.#wrap = !this.#wrap;
    this.#column = 0;
  }

  #ask(): void {
    const prompt = new Input({ prompt: " /" });
    prompt.focused = true;
    prompt.onEscape = () => {
      this.#prompt = undefined;
    };
    prompt.onSubmit = (query) => {
      this.#prompt = undefined;
      if (query) [this.#query, this.#found] = [query, undefined];
      this.#findText(1);
    };
    this.#prompt = prompt;
  }

  #findText(direction: 1 | -1): void {
    const pattern = patternFor(this.#query);
    if (!this.#query) this.#say("Press / to search");
    else this.#startSearch({ test: testFor(pattern), pattern, direction, miss: `Not found: ${oneLine(this.#query)}` });
  }

  /** Goes on from the last hit while that is on the screen, and otherwise from the screen's top. */
  #startSearch(request: Omit<SearchRequest, "from">): void {
    const rows = this.#pager.viewport?.rows ?? [];
    const hit =
      this.#pager.isMoving || rows.some(({ offset }) => offset === this.#found?.start) ? this.#found : undefined;
    this.#searches.next({
      ...request,
      from: (request.direction === 1 ? hit?.end : hit?.start) ?? rows[0]?.offset ?? 0,
    });
  }

  #run(request: SearchRequest): Observable<unknown> {
    this.#searched = 0;
    this.#message = request.miss ?? "";
    return search(this.#item.log, request.test, request.from, request.direction).pipe(
      tap(({ bytes, hit }) => {
        this.#searched = (this.#searched ?? 0) + bytes;
        if (hit) this.#show(hit, request);
      }),
      throttleTime(PROGRESS_MS, quietScheduler),
      catchError((error) => [this.#say(`log unavailable: ${oneLine(messageOf(error))}`)]),
      finalize(() => {
        this.#searched = undefined;
      }),
      endWith(0),
    );
  }

  #show(hit: Line, { pattern, direction, from }: SearchRequest): void {
    const { width, height } = this.#size;
    const column = visibleWidth(withoutTabs(hit.text.slice(0, pattern?.exec(hit.text)?.index ?? 0)));
    const wentAround = direction === 1 ? hit.start < from : hit.start >= from;
    this.#found = hit;
    this.#message = wentAround ? `Went on from the ${direction === 1 ? "top" : "end"}` : "";
    this.#column = this.#wrap || column + this.#query.length < width ? 0 : Math.max(0, column - Math.floor(width / 3));
    this.#pager.jump({ offset: hit.start, row: this.#wrap ? Math.floor(column / width) : 0 }, Math.floor(height / 3));
  }
}
