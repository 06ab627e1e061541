import type { ExtensionContext, Theme } from "@earendil-works/pi-coding-agent";
import type { Component, Focusable, TUI, TuiMouseEvent, TuiMouseEventResult } from "@earendil-works/pi-tui";
import { firstValueFrom, merge, tap } from "rxjs";
import type { Task } from "../engine/index.ts";
import { messageOf } from "../streams/errors.ts";
import { oneLine } from "../streams/text/clean.ts";
import { label } from "../wording/task.ts";
import { attach } from "./attach.ts";
import { ListView } from "./list/list-view.ts";
import { LogView } from "./log/log-view.ts";
import { fit } from "./parts/fit.ts";
import { killForUser, nextTask, ownTask, restartForUser } from "./parts/listing.ts";
import { markSeen } from "./parts/seen.ts";
import type { UiContext, View, ViewHost } from "./parts/view.ts";

/** Where `/bg` opens. */
type FirstView =
  | { readonly view: "list" }
  | { readonly view: "log"; readonly items: readonly Task[] }
  | { readonly view: "attach"; readonly item: Task };

const WHEEL = /^\x1b\[<6([45]);\d+;\d+M$/;
const MOUSE = /^\x1b\[<[\d;]+[Mm]$/;
const WHEEL_ROWS = 3;

/** The full-screen overlay that holds the list and the log view. An error in one of them must not reach Pi. */
class Panel implements Component, Focusable {
  focused = false;
  readonly #context: UiContext;
  readonly #ctx: ExtensionContext;
  readonly #tui: TUI;
  readonly #host: ViewHost;
  readonly #close: () => void;
  #list: ListView | undefined;
  #log: LogView | undefined;

  constructor(context: UiContext, ctx: ExtensionContext, tui: TUI, theme: Theme, close: () => void) {
    this.#context = context;
    this.#ctx = ctx;
    this.#tui = tui;
    this.#close = close;
    this.#host = { theme, logError: context.engine.logError, redraw: () => tui.requestRender() };
  }

  get #view(): View | undefined {
    return this.#log ?? this.#list;
  }

  open(first: FirstView): this {
    if (first.view === "list") this.#showList();
    else if (first.view === "log") this.#showLog(first.items, (last) => this.#showList(last));
    else this.#attach(first.item, this.#close);
    return this;
  }

  render(width: number): string[] {
    // One of Pi's dialogs has the focus. Draw nothing over it, or Enter would approve something that is hidden.
    if (!this.focused) return [];
    try {
      return this.#view?.render(width, this.#tui.terminal.rows) ?? [];
    } catch (error) {
      this.#host.logError("render", error);
      return [fit(`/bg cannot be drawn: ${oneLine(messageOf(error))}`, width)];
    }
  }

  handleInput(data: string): void {
    try {
      const wheel = WHEEL.exec(data);
      if (wheel) this.#view?.scroll(wheel[1] === "4" ? -WHEEL_ROWS : WHEEL_ROWS);
      else if (!MOUSE.test(data)) this.#view?.handleInput(data);
    } catch (error) {
      this.#host.logError("input", error);
    }
    this.#host.redraw();
  }

  handleMouse({ type, wheelDelta = 0 }: TuiMouseEvent): TuiMouseEventResult | undefined {
    if (type !== "wheel") return undefined;
    this.#view?.scroll(this.#log ? wheelDelta : Math.sign(wheelDelta));
    return { handled: true, render: true };
  }

  invalidate(): void {}

  dispose(): void {
    this.#hideLog();
    this.#list?.dispose();
  }

  #showList(selected?: Task): void {
    const { engine } = this.#context;
    this.#list ??= new ListView(engine, this.#host, {
      open: (item) => this.#showLog([item], (last) => this.#showList(last)),
      attach: (item) => this.#attach(item),
      kill: (item) => killForUser(engine, item),
      restart: (item) => restartForUser(engine, item).then(({ words }) => words),
      adopt: async (item) => `Adopted ${item.id} as ${label(await ownTask(engine, item))}.`,
      close: this.#close,
    });
    if (selected) this.#list.select(selected);
  }

  /** `onClose` is given the task that was shown last. */
  #showLog(items: readonly Task[], onClose: (last?: Task) => void, readOnlyAttach = false): void {
    const { engine } = this.#context;
    const view: LogView = new LogView(items, this.#host, {
      readOnlyAttach,
      showNext: (step) => {
        const next = nextTask(engine, items, step);
        if (next) this.#showLog([next], onClose);
        return next !== undefined;
      },
      restart: async (item) => {
        const { task } = await restartForUser(engine, item);
        if (this.#log === view) this.#showLog([task], onClose);
      },
      toEditor: (text) => {
        this.#close();
        this.#ctx.ui.pasteToEditor(text);
      },
      close: () => {
        this.#hideLog();
        onClose(items[0]);
      },
    });
    this.#hideLog();
    items.forEach(markSeen);
    this.#log = view;
    this.#reportWheel("h");
    this.#host.redraw();
  }

  #hideLog(): void {
    if (this.#log) this.#reportWheel("l");
    this.#log?.dispose();
    this.#log = undefined;
  }

  /** Only Pi's fullscreen mode asks the terminal for the mouse. */
  #reportWheel(setOrReset: "h" | "l"): void {
    if (this.#tui.mode === "regular") this.#tui.terminal.write(`\x1b[?1000${setOrReset}\x1b[?1006${setOrReset}`);
  }

  #attach(item: Task, then = (): void => {}): void {
    const { screen } = item;
    if (!screen) this.#showLog([item], then, true);
    else {
      // Not from inside Pi's input handler, which goes on to use the terminal that attaching stops.
      void Promise.resolve()
        .then(() => attach(item, screen, this.#tui, this.#context.closing))
        .catch((error) => this.#host.logError("attach", error))
        .then(then);
    }
  }
}

/** Resolves when the person closes it, or this load of the extension ends. */
export async function openPanel(context: UiContext, ctx: ExtensionContext, first: FirstView): Promise<void> {
  let close = (): void => {};
  const shown = ctx.ui.custom<void>(
    (tui, theme, _keybindings, done) => {
      close = () => done();
      return new Panel(context, ctx, tui, theme, close).open(first);
    },
    { overlay: true, overlayOptions: { width: "100%", maxHeight: "100%", anchor: "top-left" } },
  );
  await firstValueFrom(merge(shown, context.closing.pipe(tap(() => close()))));
}
