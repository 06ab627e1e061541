import {
  catchError,
  concat,
  concatMap,
  debounceTime,
  distinctUntilChanged,
  EMPTY,
  filter,
  map,
  type Observable,
  reduce,
  startWith,
  switchMap,
  take,
  takeLast,
  takeUntil,
} from "rxjs";
import { isWaitingLine } from "../../streams/rounds/rounds.ts";
import type { Passage } from "../../streams/shapes.ts";
import { bookmarkOf } from "../attention/bookmarks.ts";
import type { EngineContext } from "../context.ts";
import type { Task } from "../task/task.ts";
import { endsAs } from "./await-task.ts";

const QUIET_MS = 2000;
const PROMPT_BYTES = 4096;
const SECRET = /(pass(word|phrase|code)|\bpin\b|\b(otp|token|secret)\b|verification code).*[:?>] *$/i;
const QUESTION = /(\?( *[([][^\n]{0,30}[)\]])?|\by(es)?\/no?[)\]]?) *[:>]? *$/i;

const DEBUGGER = /^(\((Pdb\+*|byebug|rdbg)\)|ipdb>) *$/;
const SPINNER = /^[\s│]*(?:[\u2800-\u28ff◐◓◑◒◴◷◶◵]|[|/\\-]\s*$)/;
const MENU_LINES = 30;
const MENU_HEADING = /^\s*[?◆] +\S|^[^│\s].*[?:›] *$/;
const MENU_CHOICE = /^[\s│]*(?:[●○◉◯◼◻☐☒❯›▸]|\([ *•x]\)) +\S(?!.*(?:\.\.\.|…)\s*$)|^└ *$/;
const MENU_LINE = /^(?:$|[\s│└●○◉◯◼◻☐☒❯›▸↑↓(])/;

/** The end of the unfinished line in which `output` ends. */
const promptIn = (output: string): string => output.slice(-300).split("\n").at(-1) ?? "";

export const asksForSecret = (output: string): boolean => SECRET.test(promptIn(output));

/** The output ends in a menu or a form: a heading that asks, with choices or a frame's foot just below it. */
function showsMenu(output: string): boolean {
  const lines = output.trimEnd().split("\n").slice(-MENU_LINES);
  const heading = lines.findLastIndex((line) => MENU_HEADING.test(line) && !MENU_CHOICE.test(line));
  const below = lines.slice(heading + 1);
  return heading >= 0 && below.some((line) => MENU_CHOICE.test(line)) && below.every((line) => MENU_LINE.test(line));
}

/** It is plainly a question, unlike `Compiling... `. */
export const asksQuestion = (output: string): boolean =>
  asksForSecret(output) || QUESTION.test(promptIn(output)) || showsMenu(output.slice(-PROMPT_BYTES));

/** The log's last line, if it is unfinished and says something. */
export function unfinishedLine(task: Task, size: number): Observable<Passage> {
  return task.log.read(Math.max(0, size - PROMPT_BYTES), { flush: false }).pipe(
    takeLast(1),
    filter(({ partial, text }) => partial && text.trim() !== ""),
    catchError(() => EMPTY), // whoever reads the log next is told why it cannot be read
  );
}

/** The menu in which the log ends. A menu has no unfinished line, and can be answered only in a terminal. */
function menuAtEnd(task: Task, size: number): Observable<Passage> {
  if (!task.execution?.screen) return EMPTY;
  return task.log.read(Math.max(0, size - PROMPT_BYTES)).pipe(
    reduce((all, next) => ({ ...next, text: all.text + next.text })),
    filter(({ text }) => showsMenu(text)),
    map((all) => ({ ...all, start: all.end, text: all.text.split("\n").slice(-MENU_LINES).join("\n") })),
    catchError(() => EMPTY),
  );
}

/** A line that grows by dots is one prompt. But a pipe has no echo, so its next question lands on the same line. */
const isSamePrompt = (earlier: Passage, later: Passage): boolean =>
  earlier.start === later.start && (earlier.end === later.end || !asksQuestion(later.text));

/** What a watcher or a server leaves unfinished is mostly its status, and comes again at each of the person's saves. */
function mayBePrompt({ facts: { spec, standing } }: Task, text: string): boolean {
  if (SPINNER.test(text)) return false;
  if (asksQuestion(text) || DEBUGGER.test(text)) return true;
  return spec.stdin !== undefined && !standing.reloads && !isWaitingLine(text);
}

/** Each unfinished line that a task with open input sits on, and that neither the model nor the person has seen. */
export function unseenPrompts(task: Task, { attention }: EngineContext): Observable<Passage> {
  return task.launched.pipe(
    concatMap(({ input, screen }) => {
      if (!input) return EMPTY;
      return task.sizes.pipe(
        startWith(task.log.written()),
        distinctUntilChanged(),
        debounceTime(QUIET_MS, task.clock.scheduler),
        filter(() => input.open && !screen?.attached && !screen?.isFullScreen),
      );
    }),
    switchMap((size) => concat(menuAtEnd(task, size), unfinishedLine(task, size)).pipe(take(1))),
    filter(({ text }) => mayBePrompt(task, text)),
    filter(({ end }) => end > bookmarkOf(attention.state, task).cursor.offset),
    distinctUntilChanged(isSamePrompt),
    takeUntil(task.ended),
  );
}

/** The task asks a question, so waiting any longer would be in vain. */
export const questionAsked = (task: Task, context: EngineContext): Observable<{ kind: "asked" }> =>
  endsAs("asked", unseenPrompts(task, context).pipe(filter(({ text }) => asksQuestion(text))));
