import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { defer, EMPTY, exhaustMap, finalize, merge, type Observable, startWith, takeWhile, tap } from "rxjs";
import type { Engine, Task } from "../../engine/index.ts";
import { asksQuestion, awaitedPattern } from "../../engine/index.ts";
import type { DigestLine } from "../../streams/index.ts";
import { atMostEvery, every } from "../../streams/time.ts";
import { fit } from "../parts/fit.ts";
import { unseenErrorWords, wasSeen } from "../parts/seen.ts";
import { rowsOf } from "../parts/task-rows.ts";
import { ASKS, crashOf, troubleOf } from "../parts/trouble.ts";
import { type RowContent, widgetRow } from "./widget-row.ts";

const KEY = "bg-tasks";
const TICK_MS = 1000;
const CHANGE_MS = 100;
const TAIL_BYTES = 4096;
/** Ticks between looks at a server's ports, before and after it has one. */
const PORT_TICKS = { searching: 2, known: 10 };

/** How a task's output ended when its log had this size. */
interface Tail {
  readonly size: number;
  readonly line: string;
  readonly endsInQuestion: boolean;
  /** It has printed nothing for a tick. */
  readonly isQuiet: boolean;
}

async function tailOf(task: Task, earlier: Tail | undefined): Promise<Tail | undefined> {
  const size = task.log.written();
  if (size === (earlier?.size ?? 0)) return earlier && { ...earlier, isQuiet: true };
  const screen = task.screen;
  const page = { maxLines: 30, maxBytes: TAIL_BYTES };
  const text = screen?.isFullScreen ? screen.text() : (await task.output.tail(page, TAIL_BYTES)).text;
  const line = text.split("\n").findLast((one) => one.trim() !== "") ?? "";
  return { size, line, endsInQuestion: !screen?.isFullScreen && asksQuestion(text), isQuiet: false };
}

/** Only the end of its last run is read, since a service may have logged errors for hours that it survived. */
async function causeOfCrash(task: Task): Promise<readonly DigestLine[]> {
  const { size } = await task.log.extent();
  const { lines } = await task.output.digest({}, Math.max(task.facts.runOffset, size - TAIL_BYTES));
  return lines.some(({ trouble }) => trouble) ? lines : [];
}

const isDown = ({ facts }: Task): boolean => (facts.hasEnded && facts.hasFailed) || facts.standing.crash !== undefined;

const takesInput = (task: Task): boolean => task.facts.input?.isOpen ?? false;

const widgetTasks = (engine: Engine): Task[] =>
  rowsOf(engine).flatMap(({ task, isUp, hasCrashed }) => (isUp || (hasCrashed && !wasSeen(task)) ? task : []));

/**
 * While subscribed, shows a row for each running task, and for each crashed service until it has been looked at: first
 * those in trouble, then the oldest.
 */
export function widget(engine: Engine, maxRows: number, ui: ExtensionUIContext): Observable<unknown> {
  const hasRows = (): boolean => widgetTasks(engine).length > 0;
  const shownWidget = defer(() => {
    /** A digest of each crashed service's log, and the run that it is of. */
    const causes = new WeakMap<Task, { restarts: number; lines: readonly DigestLine[] }>();
    const tails = new WeakMap<Task, Tail | undefined>();
    let redraw = (): void => {};

    function contentOf(task: Task): RowContent {
      const tail = tails.get(task);
      const { facts } = task;
      if (isDown(task)) return { lastLine: tail?.line ?? "", trouble: crashOf(facts, causes.get(task)?.lines) };
      const asks = tail?.endsInQuestion && tail.isQuiet && takesInput(task);
      return { lastLine: tail?.line ?? "", errors: unseenErrorWords(task), trouble: asks ? ASKS : troubleOf(facts) };
    }

    function rows(): Record<"shown" | "hidden", { task: Task; content: RowContent }[]> {
      const all = widgetTasks(engine).map((task) => ({ task, content: contentOf(task) }));
      all.sort((a, b) => Number(!a.content.trouble) - Number(!b.content.trouble));
      const count = ui.getToolsExpanded() ? all.length : maxRows;
      return { shown: all.slice(0, count), hidden: all.slice(count) };
    }

    /** A task that has no row is read only if it could be asking a question, which would earn it one. */
    function refresh(tick: number): Promise<unknown> {
      const { shown, hidden } = rows();
      const toRead = [...shown, ...hidden.filter(({ task }) => takesInput(task))];
      const isPortDue = ({ spec, facts }: Task): boolean =>
        Boolean(spec.server || spec.ownPort || awaitedPattern(spec)) &&
        tick % PORT_TICKS[facts.ports.length > 0 ? "known" : "searching"] === 0;
      return Promise.allSettled([
        ...toRead.map(async ({ task }) => tails.set(task, await tailOf(task, tails.get(task)))),
        ...shown.map(async ({ task }) => {
          const { restarts } = task.facts;
          if (!isDown(task) || causes.get(task)?.restarts === restarts) return;
          causes.set(task, { restarts, lines: await causeOfCrash(task).catch(() => []) });
        }),
        ...shown.map(({ task }) => isPortDue(task) && engine.inspect(task)),
      ]);
    }

    ui.setWidget(KEY, (tui) => {
      redraw = () => tui.requestRender();
      return {
        invalidate() {},
        render(width) {
          const { theme } = ui;
          const { shown, hidden } = rows();
          const lines = shown.map(({ task, content }) => widgetRow(task.facts, content, theme, width));
          const troubled = hidden.filter(({ content }) => content.trouble).length;
          const more =
            theme.fg("muted", `   +${hidden.length} more`) +
            (troubled ? theme.fg("error", `, ${troubled} in trouble`) : "");
          return hidden.length > 0 ? [...lines, fit(more, width)] : lines;
        },
      };
    });
    const refreshed = every(TICK_MS).pipe(startWith(0), exhaustMap(refresh));
    return merge(refreshed, engine.events).pipe(
      atMostEvery(CHANGE_MS),
      takeWhile(hasRows),
      tap(() => redraw()),
      finalize(() => ui.setWidget(KEY, undefined)),
    );
  });
  return engine.events.pipe(
    startWith(0),
    exhaustMap(() => (hasRows() ? shownWidget : EMPTY)),
  );
}
