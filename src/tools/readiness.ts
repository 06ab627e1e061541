import {
  catchError,
  concat,
  EMPTY,
  exhaustMap,
  filter,
  firstValueFrom,
  from,
  map,
  merge,
  type Observable,
  type ObservableInput,
} from "rxjs";
import { openQuestions } from "../streams/task/prompts.ts";
import { settle } from "../streams/task/settle.ts";
import type { Task } from "../streams/task/task.ts";
import { waitFor } from "../streams/text/wait-for.ts";
import { after, every } from "../streams/time.ts";
import { aborts, type ToolCall, type Workbench } from "./call.ts";
import { promotions } from "./promotion.ts";

export type Readiness = "started" | "matched" | "listening" | "late" | "asked" | "promoted" | "ended" | "aborted";

export const SERVER_WAIT_MS = 30_000;
const STDIN_WAIT_MS = 2000;
const PORT_CHECK_MS = 150;

const as = (readiness: Readiness, signal: ObservableInput<unknown>): Observable<Readiness> =>
  from(signal).pipe(map(() => readiness));

/** A blank screen is a program that has yet to draw. */
export const showsScreen = ({ execution: { screen } }: Task): boolean =>
  screen?.isPainted === true && screen.text() !== "";

function ownSign(task: Task): Observable<Readiness> {
  const { waitFor: text, server } = task.spec;
  // If the log cannot be read, the answer will say so.
  const output = task.log.follow(0, task.ended).pipe(catchError(() => EMPTY));
  if (text) return concat(as("matched", output.pipe(waitFor(text))), as("ended", task.ended));
  if (server && !task.location) {
    const ports = every(PORT_CHECK_MS).pipe(exhaustMap(() => task.findPorts().catch(() => [])));
    return merge(as("listening", ports.pipe(filter(({ length }) => length > 0))), as("ended", task.ended));
  }
  const patienceMs = server ? SERVER_WAIT_MS : STDIN_WAIT_MS;
  const settled = output.pipe(settle({ echoedLines: 0, patienceMs, showsScreen: () => showsScreen(task) }));
  return merge(as("started", merge(settled, after(patienceMs))), as("ended", task.ended));
}

/** Waits for whatever a task's start was asked to wait for. */
export async function untilReady(bench: Workbench, call: ToolCall, task: Task): Promise<Readiness> {
  const { spec, startedAt } = task;
  const promoted = promotions(bench, call, spec, startedAt).pipe(
    filter((by) => by !== "timer" || Boolean(spec.waitFor)),
  );
  return firstValueFrom(
    merge(
      as("aborted", aborts(call.signal)),
      ownSign(task),
      as("asked", openQuestions(task)),
      as("promoted", promoted),
      spec.server ? as("late", after(SERVER_WAIT_MS)) : EMPTY,
    ),
  );
}
