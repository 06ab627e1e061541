import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { defer, exhaustMap, finalize, merge, type Observable, startWith, tap, throttleTime } from "rxjs";
import { quietScheduler } from "../streams/quiet-scheduler.ts";
import type { Engine, Task } from "../streams/task/index.ts";
import { findPorts, readTail } from "../streams/task/index.ts";
import { every } from "../streams/time.ts";
import { fit } from "./fit.ts";
import { runningTasks } from "./list-item.ts";
import { widgetRow } from "./widget-row.ts";

const KEY = "bg-tasks";
const TICK_MS = 1000;
const CHANGE_MS = 100;
const TAIL_BYTES = 4096;
/** Ticks between looks at a server's ports, before and after it has one. */
const PORT_TICKS = { searching: 2, known: 10 };

async function lastLineOf(task: Task): Promise<string> {
  const screen = task.execution?.screen;
  const size = { maxLines: 10, maxBytes: TAIL_BYTES };
  const text = screen?.isFullScreen ? screen.text() : (await readTail(task, size, TAIL_BYTES)).text;
  return text.split("\n").findLast((line) => line.trim() !== "") ?? "";
}

/** Shows a row for each running task while subscribed. */
export function widget(engine: Engine, maxRows: number, ui: ExtensionUIContext): Observable<unknown> {
  return defer(() => {
    const seen = new WeakMap<Task, { size: number; line: string }>();
    const shown = (): Task[] => runningTasks(engine).slice(0, ui.getToolsExpanded() ? undefined : maxRows);
    let redraw = (): void => {};

    async function refresh(task: Task, tick: number): Promise<void> {
      const size = task.log.written();
      if (size !== (seen.get(task)?.size ?? 0)) seen.set(task, { size, line: await lastLineOf(task) });
      const portTicks = PORT_TICKS[task.state.ports.length > 0 ? "known" : "searching"];
      if ((task.spec.server || task.spec.waitFor) && tick % portTicks === 0) await findPorts(task);
    }

    ui.setWidget(KEY, (tui) => {
      redraw = () => tui.requestRender();
      return {
        invalidate() {},
        render(width) {
          const rows = shown().map((task) => widgetRow(task, seen.get(task)?.line ?? "", ui.theme, width));
          const more = runningTasks(engine).length - rows.length;
          return more > 0 ? [...rows, fit(ui.theme.fg("muted", `   +${more} more`), width)] : rows;
        },
      };
    });
    const refreshed = every(TICK_MS).pipe(
      startWith(0),
      exhaustMap((tick) => Promise.allSettled(shown().map((task) => refresh(task, tick)))),
    );
    return merge(refreshed, engine.events).pipe(
      throttleTime(CHANGE_MS, quietScheduler, { leading: true, trailing: true }),
      tap(() => redraw()),
      finalize(() => ui.setWidget(KEY, undefined)),
    );
  });
}
