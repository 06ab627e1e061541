import {
  distinctUntilChanged,
  exhaustMap,
  filter,
  merge,
  type Observable,
  Subject,
  type Subscription,
  startWith,
  switchMap,
  tap,
} from "rxjs";
import type { Engine, Task } from "../../engine/index.ts";
import { measureUsage } from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { guarded } from "../../streams/guarded.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { atMostEvery, every, LIVENESS_MS } from "../../streams/time.ts";
import { listedFiles } from "../parts/files.ts";
import { fit, rule, spread } from "../parts/fit.ts";
import {
  BOTTOM,
  CANCEL,
  CONFIRM,
  DOWN,
  handleKey,
  hintsLine,
  type KeyHints,
  keyName,
  PAGE_DOWN,
  PAGE_UP,
  TOP,
  UP,
  upDownName,
} from "../parts/keys.ts";
import { killQuestion, rowsInOrder, runningTasks } from "../parts/listing.ts";
import { rowWords, titleOf } from "../parts/look.ts";
import { answerQuestion, type Question, questionLines } from "../parts/question.ts";
import { markSeen } from "../parts/seen.ts";
import { type Row, rowsOf } from "../parts/task-rows.ts";
import { padded, type View, type ViewHost } from "../parts/view.ts";
import { Preview } from "./preview.ts";
import { listRows } from "./rows.ts";

const CHANGE_MS = 50;

/** Each action that takes a while resolves to a line that says how it went. */
interface ListActions {
  open(item: Task): void;
  attach(item: Task): void;
  kill(item: Task): Promise<string>;
  restart(item: Task): Promise<string>;
  adopt(item: Task): Promise<string>;
  close(): void;
}

/** The live list of tasks, with a preview of the selected one. */
export class ListView implements View {
  readonly #engine: Engine;
  readonly #host: ViewHost;
  readonly #actions: ListActions;
  readonly #selections = new Subject<Task | undefined>();
  readonly #subscription: Subscription;
  /** The rows whose earlier runs are shown, each by its first run. */
  readonly #opened = new Set<Task>();
  #poolItems: readonly Task[] | undefined;
  #selectedId: string | undefined;
  #preview: Preview | undefined;
  #question: Question | undefined;
  #message = "";
  #problems: readonly string[] = [];

  constructor(engine: Engine, host: ViewHost, actions: ListActions) {
    this.#engine = engine;
    this.#host = host;
    this.#actions = actions;
    const previews = this.#selections.pipe(
      distinctUntilChanged((a, b) => a?.id === b?.id),
      switchMap((item) => {
        this.#preview = item && new Preview(item);
        return this.#preview?.changes ?? [];
      }),
    );
    const clock = every(1000).pipe(filter(() => runningTasks(engine).length > 0));
    const changes = merge(engine.events, clock, this.#poolChanges()).pipe(atMostEvery(CHANGE_MS));
    this.#subscription = guarded(merge(changes, previews).pipe(tap(host.redraw)), "list", host.logError);
  }

  render(width: number, height: number): string[] {
    const { theme } = this.#host;
    const { items, selected, runs } = this.#listing();
    const [all, running] = [this.#engine.tasks.forUser, runningTasks(this.#engine)];
    const counts = theme.fg("muted", `${running.length} running · ${all.length - running.length} finished `);
    const head = spread(` ${theme.bold("Background tasks")}`, counts, width);
    const empty = fit(theme.fg("muted", " No background tasks. /bg run <command> starts one."), width);
    const rows = selected
      ? listRows(items, selected, runs, theme, width, Math.max(1, Math.floor((height - 4) * 0.4)))
      : [empty];
    const foot = this.#footLines(selected, width);
    const room = height - rows.length - foot.length - 2;
    const title = selected ? `${theme.bold(titleOf(selected))} ${theme.fg("muted", rowWords(selected.facts))}` : "";
    return padded(
      [
        head,
        ...rows,
        rule(title, theme, width),
        ...padded(this.#preview?.render(theme, width, room) ?? [], room),
        ...foot,
      ],
      height,
    );
  }

  handleInput(data: string): void {
    const question = this.#question;
    const { items, selected } = this.#listing();
    const withSelected = (act: (item: Task) => void) => (): void => selected && act(selected);
    if (question) {
      answerQuestion(question, data, () => {
        this.#question = undefined;
      });
      return;
    }
    this.#message = "";
    handleKey(data, [
      [["q", CANCEL], () => this.#actions.close()],
      [UP, () => this.scroll(-1)],
      [DOWN, () => this.scroll(1)],
      [PAGE_UP, () => this.scroll(-10)],
      [PAGE_DOWN, () => this.scroll(10)],
      [TOP, () => this.scroll(-items.length)],
      [BOTTOM, () => this.scroll(items.length)],
      [[CONFIRM], withSelected((item) => this.#actions.open(item))],
      [["right"], withSelected((item) => this.#opened.add(this.#rowOf(item)?.first ?? item))],
      [["left"], withSelected((item) => this.#opened.delete(this.#rowOf(item)?.first ?? item))],
      [["a"], withSelected((item) => this.#actions.attach(item))],
      [["x"], withSelected((item) => this.#ask(killQuestion(item), item, "kill", "Stopping"))],
      [["r"], withSelected((item) => this.#ask(`Restart ${item.id}?`, item, "restart", "Restarting"))],
      [["o"], withSelected((item) => item.facts.stored && this.#act(item, "adopt", "Adopting"))],
    ]);
  }

  scroll(rows: number): void {
    const { items, selected } = this.#listing();
    const index = Math.max(0, Math.min(items.length - 1, items.indexOf(selected as Task) + rows));
    this.#selectedId = items[index]?.id;
  }

  select(task: Task): void {
    const row = this.#rowOf(task);
    if (row && row.task !== task) this.#opened.add(row.first);
    this.#selectedId = task.id;
  }

  dispose(): void {
    this.#subscription.unsubscribe();
  }

  #rowOf(run: Task): Row | undefined {
    return rowsOf(this.#engine).find(({ task, earlier }) => task === run || earlier.includes(run));
  }

  /** The selection is an id, so it stays on its task as the order changes, and through an adoption. */
  #listing(): { items: Task[]; selected: Task | undefined; runs: Row[] } {
    const rows = rowsInOrder(this.#engine);
    // A restart leaves the selection on its row.
    const behind = rows.find(({ earlier }) => earlier.some(({ id }) => id === this.#selectedId));
    if (behind && !this.#opened.has(behind.first)) this.#selectedId = behind.task.id;
    const own = rows.flatMap(({ task, earlier, first }) => (this.#opened.has(first) ? [task, ...earlier] : task));
    const others = this.#poolItems?.filter(({ id }) => !own.some(({ poolId }) => poolId === id)) ?? [];
    const items = [...own, ...listedFiles(this.#engine), ...others];
    const isSelected = ({ id, poolId = id }: Task): boolean => [id, poolId].includes(this.#selectedId ?? "");
    const selected = items.find(isSelected) ?? items[0];
    // Other sessions' tasks are listed a moment after our own.
    if (this.#poolItems || !this.#selectedId) this.#selectedId = selected?.id;
    this.#selections.next(selected);
    if (selected) markSeen(selected);
    return { items, selected, runs: rows };
  }

  /** Other Pis send no events, so their tasks are looked at now and then. So are our own tasks' ports and usage. */
  #poolChanges(): Observable<unknown> {
    const engine = this.#engine;
    return every(LIVENESS_MS).pipe(
      startWith(0),
      exhaustMap(async () => {
        const looks = runningTasks(engine).flatMap((task) => [engine.inspect(task), measureUsage(task)]);
        const { tasks, problems } = await engine.others.pool();
        [this.#poolItems, this.#problems] = [tasks, problems];
        await Promise.all(looks);
        return JSON.stringify([
          problems,
          tasks.map(({ facts }) => [facts.id, facts.status, facts.hasEnded || facts.runtimeMs]),
        ]);
      }),
      distinctUntilChanged(),
    );
  }

  #footLines(selected: Task | undefined, width: number): string[] {
    const { theme } = this.#host;
    if (this.#question) return questionLines(this.#question, theme, width);
    const [problem] = this.#problems;
    const more = this.#problems.length > 1 ? ` (and ${this.#problems.length - 1} more)` : "";
    const statusText = oneLine(this.#message || (problem ? `Skipped${more}: ${problem}` : ""), 600);
    const own: KeyHints = [
      ["r", "restart"],
      ["a", "attach"],
    ];
    const forTask: KeyHints = [["x", "kill"], ...(selected?.facts.stored ? [["o", "adopt"] as const] : own)];
    const forSelected: KeyHints = [
      [keyName(CONFIRM), "log"],
      ...(selected?.facts.isFile ? [["x", "unlist"] as const] : forTask),
      ...(selected && this.#rowOf(selected)?.earlier.length ? [["→←", "earlier runs"] as const] : []),
      [upDownName(), "select"],
    ];
    const keys: KeyHints = [...(selected ? forSelected : []), ["q", "close"]];
    return [rule(statusText && theme.fg("warning", statusText), theme, width), hintsLine(keys, theme, width)];
  }

  #ask(text: string, item: Task, action: "kill" | "restart", doing: string): void {
    if (action === "restart" && item.facts.isFile) this.#act(item, action, doing);
    else if (action === "kill" && !item.facts.isAlive) this.#message = `${item.id} has already finished.`;
    else this.#question = { text, command: item.spec.command, onYes: () => this.#act(item, action, doing) };
  }

  #act(item: Task, action: "kill" | "restart" | "adopt", doing: string): void {
    this.#message = `${doing} ${item.id}…`;
    void this.#actions[action](item)
      .catch(messageOf)
      .then((message) => {
        this.#message = message;
        this.#host.redraw();
      });
  }
}
