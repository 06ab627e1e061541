import {
  catchError,
  debounceTime,
  distinctUntilKeyChanged,
  EMPTY,
  filter,
  map,
  type Observable,
  switchMap,
  takeLast,
} from "rxjs";
import { quietScheduler } from "../quiet-scheduler.ts";
import type { Passage } from "../shapes.ts";
import type { News } from "./outbox.ts";
import type { Task } from "./task.ts";

const QUIET_MS = 2000;
const PROMPT_BYTES = 4096;

/** The log's last line, if it is unfinished and says something. */
export function unfinishedLine(task: Task, size: number): Observable<Passage> {
  return task.log.read(Math.max(0, size - PROMPT_BYTES), { flush: false }).pipe(
    takeLast(1),
    filter(({ partial, text }) => partial && text.trim() !== ""),
    catchError(() => EMPTY), // whoever reads the log next is told why it cannot be read
  );
}

/** Each question that a task with open input sits on, and that neither the model nor the person has seen. */
export function prompts(task: Task): Observable<News> {
  const { input, screen } = task.execution;
  if (!input) return EMPTY;
  return task.sizes.pipe(
    debounceTime(QUIET_MS, quietScheduler),
    filter(() => input.open && !screen?.attached && !screen?.isFullScreen),
    switchMap((size) => unfinishedLine(task, size)),
    filter(({ end }) => end > task.bookmark.cursor.offset),
    distinctUntilKeyChanged("start"),
    map(({ text, end }) => ({ kind: "prompted", prompt: text, end })),
  );
}
