import {
  catchError,
  concatMap,
  debounceTime,
  defer,
  distinctUntilChanged,
  EMPTY,
  filter,
  type Observable,
  startWith,
  switchMap,
  takeLast,
} from "rxjs";
import { quietScheduler } from "../quiet-scheduler.ts";
import type { Passage } from "../shapes.ts";
import type { News } from "./outbox.ts";
import { readNewest } from "./reading.ts";
import type { Task } from "./task.ts";

const QUIET_MS = 2000;
const PROMPT_BYTES = 4096;
const CONTEXT = { maxLines: 20, maxBytes: PROMPT_BYTES, reach: 2 ** 20, eager: true };
const SECRET = /(pass(word|phrase|code)|\bpin\b|\b(otp|token|secret)\b|verification code).*[:?>] *$/i;
const QUESTION = /(\?( *[([][^\n]{0,30}[)\]])?|\by(es)?\/no?[)\]]?) *[:>]? *$/i;

/** The end of the unfinished line in which `output` ends. */
const promptIn = (output: string): string => output.slice(-300).split("\n").at(-1) ?? "";

export const asksForSecret = (output: string): boolean => SECRET.test(promptIn(output));

/** It is plainly a question, unlike `Compiling... `. */
export const asksQuestion = (output: string): boolean => asksForSecret(output) || QUESTION.test(promptIn(output));

/** The log's last line, if it is unfinished and says something. */
export function unfinishedLine(task: Task, size: number): Observable<Passage> {
  return task.log.read(Math.max(0, size - PROMPT_BYTES), { flush: false }).pipe(
    takeLast(1),
    filter(({ partial, text }) => partial && text.trim() !== ""),
    catchError(() => EMPTY), // whoever reads the log next is told why it cannot be read
  );
}

const isUnread = (task: Task, { end }: { end: number }): boolean => end > task.bookmark.cursor.offset;

/** A line that grows by dots is one prompt. But a pipe has no echo, so its next question lands on the same line. */
const isSamePrompt = (earlier: Passage, later: Passage): boolean =>
  earlier.start === later.start && (earlier.end === later.end || !asksQuestion(later.text));

/** Each unfinished line that a task with open input sits on, and that neither the model nor the person has seen. */
function unseenPrompts(task: Task): Observable<Passage> {
  const { input, screen } = task.execution;
  if (!input) return EMPTY;
  return defer(() => task.sizes.pipe(startWith(task.log.written()))).pipe(
    distinctUntilChanged(),
    debounceTime(QUIET_MS, quietScheduler),
    filter(() => input.open && !screen?.attached && !screen?.isFullScreen),
    switchMap((size) => unfinishedLine(task, size)),
    filter((line) => isUnread(task, line)),
    distinctUntilChanged(isSamePrompt),
  );
}

/** Emits when waiting any longer for the task would be in vain. */
export const openQuestions = (task: Task): Observable<unknown> =>
  unseenPrompts(task).pipe(filter(({ text }) => asksQuestion(text)));

/** Each prompt comes with the unread lines above it, which may be its menu. */
export function prompts(task: Task): Observable<News> {
  return unseenPrompts(task).pipe(
    concatMap(async ({ text, end }) => {
      const page = await readNewest(task, { ...CONTEXT, from: task.bookmark.cursor }).catch(() => undefined);
      return { kind: "prompted" as const, prompt: page?.text.endsWith(text) ? page.text : text, end };
    }),
    // A call that was waiting on the task may have read the prompt meanwhile.
    filter((news) => isUnread(task, news)),
  );
}
