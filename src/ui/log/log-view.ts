import { Input } from "@earendil-works/pi-tui";
import { filter, merge, type Subscription, tap } from "rxjs";
import type { Task } from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { guarded } from "../../streams/guarded.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { every } from "../../streams/time.ts";
import { fit, rule } from "../parts/fit.ts";
import {
  type Binding,
  BOTTOM,
  CANCEL,
  DOWN,
  handleKey,
  helpLines,
  hintsLine,
  type KeyHints,
  keyName,
  PAGE_DOWN,
  PAGE_UP,
  TAB,
  TOP,
  UP,
  upDownName,
} from "../parts/keys.ts";
import { answerQuestion, type Question, questionLines } from "../parts/question.ts";
import { markLogSeen } from "../parts/seen.ts";
import { padded, type View, type ViewHost } from "../parts/view.ts";
import { LogBrowser } from "./browser.ts";
import { headerLine } from "./header.ts";
import { MergedLog } from "./merged.ts";
import { quote } from "./quote.ts";
import { sourceOf } from "./source.ts";

interface LogViewOptions {
  /** Opened by attaching to a task that has no terminal. */
  readonly readOnlyAttach?: boolean;
  /** Opens the log of the task that is `step` further down the list. Returns whether there is one. */
  showNext(step: 1 | -1): boolean;
  /** Restarts the task, and opens the new one's log. */
  restart(item: Task): Promise<void>;
  /** Closes `/bg`, and puts the text into Pi's editor. */
  toEditor(text: string): void;
  close(): void;
}

/** What takes the keys for now, in place of the log: a search or filter prompt, a question, or the help. */
type Mode = { readonly prompt: Input } | { readonly question: Question } | { readonly helpTop: number };

/** One task's whole log, or several tasks' output as one. It moves no read position of the model's. */
export class LogView implements View {
  readonly #items: readonly Task[];
  /** Absent when there are several. */
  readonly #item: Task | undefined;
  readonly #host: ViewHost;
  readonly #options: LogViewOptions;
  readonly #browser: LogBrowser;
  readonly #subscription: Subscription;
  #mode: Mode | undefined;

  constructor(items: readonly Task[], host: ViewHost, options: LogViewOptions) {
    const item = items.length === 1 ? items[0] : undefined;
    this.#items = items;
    this.#item = item;
    this.#host = host;
    this.#options = options;
    const merged = item ? undefined : new MergedLog(items, host.theme);
    this.#browser = new LogBrowser(merged ?? sourceOf(item as Task));
    const clock = every(1000).pipe(filter(() => items.some((shown) => !shown.facts.stored && shown.facts.isAlive)));
    // The merged log is subscribed here too, so that it goes on collecting while the browser switches filters.
    const changes = merge(this.#browser.changes, merged?.changes ?? [], clock);
    this.#subscription = guarded(changes.pipe(tap(host.redraw)), "log view", host.logError);
    if (item?.facts.hasFailed && !options.readOnlyAttach) this.#browser.goToFirstTrouble();
  }

  render(width: number, height: number): string[] {
    const { theme } = this.#host;
    const mode = this.#mode;
    const room = Math.max(1, height - 3);
    const rows =
      mode && "helpTop" in mode ? this.#helpRows(mode.helpTop, width, room) : this.#browser.render(theme, width, room);
    const head = headerLine(this.#items, this.#browser.pager, theme, width);
    const foot = this.#footLines(width);
    return padded([head, ...padded(rows, height - 1 - foot.length), ...foot], height);
  }

  handleInput(data: string): void {
    const mode = this.#mode;
    const leaveMode = (): void => this.#setMode(undefined);
    if (!mode) {
      const wasSearching = this.#browser.isSearching;
      this.#browser.cancelSearch();
      this.#showMessage("");
      const cancel: Binding = [wasSearching ? [CANCEL] : [], () => this.#showMessage("Search cancelled")];
      handleKey(data, [cancel, ...this.#bindings()]);
    } else if ("prompt" in mode) mode.prompt.handleInput(data);
    else if ("question" in mode) answerQuestion(mode.question, data, leaveMode);
    else {
      handleKey(data, [
        [[CANCEL, "q", "?"], leaveMode],
        [UP, () => this.scroll(-1)],
        [DOWN, () => this.scroll(1)],
      ]);
    }
  }

  scroll(rows: number): void {
    const mode = this.#mode;
    if (mode && "helpTop" in mode) this.#setMode({ helpTop: Math.max(0, mode.helpTop + rows) });
    else this.#browser.pager.scroll(rows);
  }

  dispose(): void {
    this.#subscription.unsubscribe();
    for (const item of this.#items) markLogSeen(item);
  }

  #bindings(): Binding[] {
    const browser = this.#browser;
    return [
      [[CANCEL, "q"], () => this.#options.close(), "Back to the list, or cancel a running search"],
      [["ctrl+]"], () => this.#options.close()],
      [
        ["/"],
        () => this.#promptFor("/", (text) => browser.searchFor(text)),
        "Search for a regex or text; a capital makes case count",
      ],
      [["n"], () => browser.findMatch(1), "Next match"],
      [["N"], () => browser.findMatch(-1), "Previous match"],
      [
        ["&"],
        () => this.#promptFor("&", (text) => browser.filterBy(text)),
        "Show only matching lines; &!text hides them; empty clears",
      ],
      [["e"], () => browser.findTrouble(1), "Next trouble line"],
      [["E"], () => browser.findTrouble(-1), "Previous trouble line"],
      [["t"], () => browser.times.toggle(), "Show when each line came"],
      [
        ["T"],
        () => this.#promptFor("Go to time: ", (text) => void browser.goToTime(text).then(this.#host.redraw)),
        "Go to a time, such as 10:42, or 5m for that long ago",
      ],
      [["p"], () => this.#toEditor(), "Put the lines on screen into Pi's editor"],
      [["r"], () => this.#askToRestart(), "Restart the task"],
      [[TAB], () => this.#showNext(1), "Next task"],
      [["shift+tab"], () => this.#showNext(-1), "Previous task"],
      [["w"], () => browser.toggleWrap(), "Wrap long lines"],
      [["o"], () => browser.toggleRaw(), "Show JSON and logfmt lines as they were printed"],
      [["l"], () => browser.raiseLevel(), "Hide lines below INFO, then WARN, then ERROR, then none"],
      [UP, () => browser.pager.scroll(-1), "Up a line"],
      [DOWN, () => browser.pager.scroll(1), "Down a line"],
      [[...PAGE_UP, "b"], () => browser.scrollPages(-1), "Up a page"],
      [[...PAGE_DOWN, "space"], () => browser.scrollPages(1), "Down a page"],
      [["tui.altScreen.halfPageUp"], () => browser.scrollPages(-0.5)],
      [["tui.altScreen.halfPageDown"], () => browser.scrollPages(0.5)],
      [["left"], () => browser.scrollSideways(-1), "Scroll left"],
      [["right"], () => browser.scrollSideways(1), "Scroll right"],
      [TOP, () => browser.goTo({ offset: 0, row: 0 }), "The top"],
      [BOTTOM, () => browser.goTo("end"), "The bottom, and follow new output"],
      [["?"], () => this.#setMode({ helpTop: 0 })],
    ];
  }

  #helpRows(top: number, width: number, height: number): string[] {
    const lines = helpLines(this.#bindings(), this.#host.theme, width);
    const helpTop = Math.max(0, Math.min(top, lines.length - height));
    this.#setMode({ helpTop });
    return lines.slice(helpTop);
  }

  #footLines(width: number): string[] {
    const { theme } = this.#host;
    const mode = this.#mode;
    if (mode && "question" in mode) return questionLines(mode.question, theme, width);
    const { activity, remarks } = this.#browser;
    const facts = [...(this.#options.readOnlyAttach ? ["attached read-only"] : []), ...remarks];
    const status = [
      ...(activity ? [theme.fg("warning", activity)] : []),
      ...facts.map((fact) => theme.fg("muted", fact)),
    ];
    const prompt = mode && "prompt" in mode && fit(mode.prompt.render(width)[0] ?? "", width);
    return [rule(status.join(" · "), theme, width), prompt || hintsLine(this.#hints(), theme, width)];
  }

  #hints(): KeyHints {
    const arrows = upDownName();
    const cancel = keyName(CANCEL, "q");
    if (this.#mode)
      return [
        [arrows, "scroll"],
        [cancel, "close help"],
      ];
    if (this.#browser.isSearching) return [[cancel, "cancel"]];
    return [
      ["?", "help"],
      ["/", "search"],
      ["&", "filter"],
      ["e", "trouble"],
      ["p", "to editor"],
      ["w", this.#browser.wrap ? "unwrap" : "wrap"],
      [keyName(TAB), "next task"],
      ...(this.#item ? [["r", "restart"] as const] : []),
      ["t/T", "times"],
      ["l", "level"],
      ["o", this.#browser.isRaw ? "formatted" : "original"],
      ["n/N", "step"],
      [`${arrows}←→`, "scroll"],
      ["end", "follow"],
      this.#options.readOnlyAttach ? ["ctrl+]", "leave"] : [cancel, "back"],
    ];
  }

  #setMode(mode: Mode | undefined): void {
    this.#mode = mode;
  }

  #showMessage(message: string): void {
    this.#browser.message = message;
  }

  #promptFor(sign: string, onText: (text: string) => void): void {
    const prompt = new Input({ prompt: ` ${sign}` });
    prompt.focused = true;
    prompt.onEscape = () => this.#setMode(undefined);
    prompt.onSubmit = (text) => {
      this.#setMode(undefined);
      onText(text);
    };
    this.#setMode({ prompt });
  }

  #showNext(step: 1 | -1): void {
    if (!this.#options.showNext(step)) this.#showMessage("There is no other task");
  }

  #toEditor(): void {
    const rows = this.#browser.pager.viewport?.rows ?? [];
    if (rows.length === 0) this.#showMessage("There are no lines on screen");
    else this.#options.toEditor(quote(this.#items, rows));
  }

  #askToRestart(): void {
    const item = this.#item;
    const onYes = (): void => {
      if (!item) return;
      this.#showMessage(`Restarting ${item.id}…`);
      void this.#options.restart(item).catch((error) => {
        this.#showMessage(oneLine(messageOf(error), 600));
        this.#host.redraw();
      });
    };
    if (item) this.#setMode({ question: { text: `Restart ${item.id}?`, command: item.spec.command, onYes } });
    else this.#showMessage(`To restart one of these, go to its own log with ${keyName(TAB)}`);
  }
}
