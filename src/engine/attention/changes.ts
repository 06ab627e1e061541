import { distinctUntilChanged, map, type Observable } from "rxjs";
import type { Task } from "../task/task.ts";

/** The size of each log that could still grow, at one moment. */
export type LogSizes = ReadonlyMap<Task, number>;

/** Something the model did that may have changed files: an edit, or a foreground command. */
export interface Change {
  readonly before: LogSizes;
  readonly after: LogSizes;
  readonly endedAt: number;
}

export interface Changes {
  /** By the id of the tool call. */
  readonly underWay: ReadonlyMap<string, LogSizes>;
  readonly last?: Change;
  readonly lastEdit?: Change;
}

export type ChangeEvent =
  | { readonly type: "changeBegan"; readonly callId: string; readonly sizes: LogSizes }
  | {
      readonly type: "changeEnded";
      readonly callId: string;
      /** `nothing`: the edit failed or was refused. */
      readonly made: "edit" | "command" | "nothing";
      readonly sizes: LogSizes;
      readonly at: number;
    };

export function foldChanges(changes: Changes, event: ChangeEvent): Changes {
  const underWay = new Map(changes.underWay);
  if (event.type === "changeBegan") return { ...changes, underWay: underWay.set(event.callId, event.sizes) };
  const last = { before: underWay.get(event.callId) ?? event.sizes, after: event.sizes, endedAt: event.at };
  underWay.delete(event.callId);
  if (event.made === "nothing") return { ...changes, underWay };
  return { underWay, last, lastEdit: event.made === "edit" ? last : changes.lastEdit };
}

/** Where a change falls in one task's log. All of a later task's output is newer, and all of a finished one's older. */
export function logRangeOfChange(change: Change | undefined, task: Task): { from: number; to: number; at: number } {
  const { startedAt } = task.state;
  if (!change || (!change.after.has(task) && startedAt >= change.endedAt)) return { from: 0, to: 0, at: startedAt };
  const to = change.after.get(task) ?? Number.POSITIVE_INFINITY;
  return { from: change.before.get(task) ?? (change.after.has(task) ? 0 : to), to, at: change.endedAt };
}

export const changesOf = ({ states }: { states: Observable<{ changes: Changes }> }): Observable<Changes> =>
  states.pipe(
    map(({ changes }) => changes),
    distinctUntilChanged(),
  );
