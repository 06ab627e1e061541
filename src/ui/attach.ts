import type { TUI } from "@earendil-works/pi-tui";
import {
  endWith,
  firstValueFrom,
  fromEvent,
  ignoreElements,
  merge,
  type Observable,
  startWith,
  takeWhile,
  tap,
} from "rxjs";
import type { Task } from "../engine/index.ts";
import { type Screen, SHARED_MODES } from "../engine/index.ts";
import { after, atMostEvery } from "../streams/time.ts";
import { label, stateWords } from "../wording/task.ts";
import { fit, RESET } from "./parts/fit.ts";

/** ctrl+], plain and in the kitty and modifyOtherKeys encodings. */
const LEAVE = /\x1d|\x1b\[93;5(?::1)?u|\x1b\[27;5;93~/;
const FRAME_MS = 12;
const BANNER_MS = 3000;
const CURSOR = 25;
const ENTER_SCREEN = "\x1b[?1049h\x1b[?7l\x1b[2J";
const LEAVE_SCREEN = `${SHARED_MODES.map((mode) => `\x1b[?${mode}l`).join("")}\x1b>${RESET}\x1b[?7h\x1b[?1049l\x1b[?25h`;

/**
 * Draws a task's screen on the real terminal, row by row. The program's own bytes never get there, so the only modes
 * to restore are those set here, and it can reach neither the title nor the clipboard.
 */
class ScreenPainter {
  readonly #task: Task;
  readonly #screen: Screen;
  readonly #since = Date.now();
  #rows: string[] = [];
  #modes = new Set<number>();
  #keypad = false;

  constructor(task: Task, screen: Screen) {
    this.#task = task;
    this.#screen = screen;
  }

  invalidate(): void {
    this.#rows = [];
  }

  frame(columns: number, height: number): string {
    const rows = this.#rowsWithBanner(columns, height);
    const changed = rows.map((row, y) => (row === this.#rows[y] ? "" : `\x1b[${y + 1};1H\x1b[2K${row}`));
    this.#rows = rows;
    const { row, column } = this.#screen.cursor;
    return `\x1b[?25l${changed.join("")}${this.#modeChanges()}\x1b[${row};${column}H${this.#modes.has(CURSOR) ? "\x1b[?25h" : ""}`;
  }

  /** The banner takes the last row if that is free. Otherwise it covers the first row, for 3 s and after the end. */
  #rowsWithBanner(columns: number, height: number): string[] {
    const drawn = this.#screen.colouredRows(columns);
    const used = drawn.findLastIndex((row) => row.trim() !== "") + 1;
    const rows = Array.from({ length: height }, (_, y) => drawn[y + Math.max(0, used - height)] ?? "");
    const { facts } = this.#task;
    const words = facts.hasEnded ? `${stateWords(facts)}, read-only` : "attached";
    const banner = `\x1b[7m${fit(` ctrl+] leaves · ${label(this.#task)} ${words} `, columns)}${RESET}`;
    if (used < height && this.#screen.cursor.row !== height) return rows.with(-1, banner);
    return facts.hasEnded || Date.now() - this.#since < BANNER_MS - FRAME_MS ? rows.with(0, banner) : rows;
  }

  #modeChanges(): string {
    const isLive = !this.#task.facts.hasEnded;
    const modes = new Set(isLive ? this.#screen.modes : []);
    const keypad = isLive && this.#screen.keypad;
    const off = [...this.#modes].filter((mode) => !modes.has(mode)).map((mode) => `\x1b[?${mode}l`);
    const on = [...modes].filter((mode) => !this.#modes.has(mode)).map((mode) => `\x1b[?${mode}h`);
    const keypadChange = keypad === this.#keypad ? "" : keypad ? "\x1b=" : "\x1b>";
    [this.#modes, this.#keypad] = [modes, keypad];
    return [...off, ...on, keypadChange].join("");
  }
}

/** Gives the real terminal to a task until ctrl+] or `closing`. Pi goes on working meanwhile, and draws nothing. */
export async function attach(task: Task, screen: Screen, tui: TUI, closing: Observable<unknown>): Promise<void> {
  const { stdin, stdout } = process;
  const { terminal } = tui;
  const painter = new ScreenPainter(task, screen);
  const keys = fromEvent<string | Buffer>(stdin, "data").pipe(
    tap((data) => {
      const [typed = ""] = data.toString().split(LEAVE);
      if (typed) task.type(typed);
    }),
    takeWhile((data) => !LEAVE.test(data.toString())),
    ignoreElements(),
    endWith(0),
  );
  const sizes = fromEvent(stdout, "resize").pipe(
    startWith(0),
    tap(() => {
      if (!task.facts.hasEnded) screen.resize(terminal.columns, terminal.rows);
      painter.invalidate();
    }),
  );
  const frames = merge(sizes, screen.changes, task.states, after(BANNER_MS)).pipe(
    atMostEvery(FRAME_MS),
    tap(() => terminal.write(painter.frame(terminal.columns, terminal.rows))),
  );

  tui.stop({ preserveScreen: true });
  const wasRaw = stdin.isRaw;
  screen.attached = true;
  try {
    stdin.setRawMode(true).resume();
    terminal.write(ENTER_SCREEN);
    // After a crash, keys would go to the next run, which has another screen.
    const replaced = task.when(() => task.screen !== screen);
    await firstValueFrom(merge(keys, closing, replaced, frames.pipe(ignoreElements())));
  } finally {
    screen.attached = false;
    terminal.write(LEAVE_SCREEN);
    stdin.setRawMode(wasRaw);
    tui.start();
    tui.requestRender(true);
  }
}
