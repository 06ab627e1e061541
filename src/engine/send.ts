import { concatMap, firstValueFrom } from "rxjs";
import { encodeKeys } from "../process/keys.ts";
import type { EngineContext } from "./context.ts";
import { awaitTask, endsAs, type WaitLimits } from "./probes/await-task.ts";
import { asksQuestion, questionAsked, unfinishedLine } from "./probes/question.ts";
import { outputSettles } from "./probes/settled.ts";
import { echoEnd, textAppears } from "./probes/text.ts";
import type { Pattern } from "./task/spec.ts";
import { hasExited } from "./task/state.ts";
import type { Task } from "./task/task.ts";

const MAX_WAIT_MS = 5000;
const ENDING_MS = 300;
const PROMPT_END = /[>$#%:)] *$/;
const PATTERN_WAIT_MS = 30_000;
/** How long to wait for an answer to begin: to a line typed at a prompt, to other whole input, and to mere keys. */
const PATIENCE_MS = { atPrompt: MAX_WAIT_MS, whole: 1500, keys: 400 };

export interface SendRequest extends Pick<WaitLimits, "abort" | "messages"> {
  /** Text, with keys such as `<Enter>`. */
  readonly input: string;
  readonly eof: boolean | undefined;
  readonly signal: NodeJS.Signals | undefined;
  /** What to wait for. With none, the wait ends when the answer seems complete. */
  readonly pattern: Pattern | undefined;
  /** Called once the request is known to be valid, just before it is carried out. Rejects to call it off. */
  confirm(): Promise<void>;
}

export interface Sent {
  readonly kind: string;
  readonly waitedMs: number;
  /** The most bytes of a line that the task's terminal keeps, if a line was longer. */
  readonly lineLimit: number | undefined;
  /** Ctrl+C was written to a pipe, where it is only a byte. */
  readonly isInterruptLost: boolean;
}

/** Types into a task or signals it, and waits for its answer. */
export async function send(context: EngineContext, task: Task, request: SendRequest): Promise<Sent> {
  const { input, eof, signal, pattern, abort, messages } = request;
  const { screen, execution } = task;
  if (signal) execution?.checkSignal?.(signal);
  const keys = encodeKeys(input, { terminal: screen !== undefined, applicationCursor: screen?.modes.has(1) ?? false });
  const wasAtPrompt = await firstValueFrom(unfinishedLine(task, task.log.written()), { defaultValue: undefined });
  await request.confirm();
  const [from, sentAt] = [task.log.written(), context.clock.now()];
  if (keys) execution?.input?.write(keys);
  if (eof) execution?.input?.end();
  if (signal === "SIGKILL") task.dispatch({ type: "sentSigkill" });
  if (signal) await execution?.signal(signal);

  const lines = keys.match(/[\r\n]/g)?.length ?? 0;
  const isWhole = lines > 0 || eof || signal || /[\x03\x04]/.test(keys);
  const isQuestion = wasAtPrompt && lines > 0 && !screen?.isFullScreen;
  const patienceMs = PATIENCE_MS[isQuestion ? "atPrompt" : isWhole ? "whole" : "keys"];
  const settled = outputSettles(task, { from, echoedLines: screen ? lines : 0, patienceMs });
  const typed = screen ? keys.split(/\r\n?|\n/) : [];
  const matched =
    pattern &&
    echoEnd(task, from, typed.slice(0, lines)).pipe(
      concatMap((end) => textAppears(task.log.follow(end, task.ended), pattern)),
    );
  const { kind } = await (matched
    ? awaitTask(task, [matched, questionAsked(task, context)], { ms: PATTERN_WAIT_MS, abort, messages })
    : awaitTask(task, [settled], { ms: MAX_WAIT_MS, abort }));
  const waitedMs = context.clock.now() - sentAt;
  // A program that asks nothing more may be ending, and its notice would cost a turn.
  const prompt = await firstValueFrom(unfinishedLine(task, task.log.written()), { defaultValue: undefined });
  const asks = screen?.isFullScreen || (prompt && (PROMPT_END.test(prompt.text) || asksQuestion(prompt.text)));
  if (isWhole && !asks && (kind === "settled" || kind === "matched")) {
    await awaitTask(task, [endsAs("exited", task.when(hasExited))], { ms: ENDING_MS, abort });
  }
  if (hasExited(task.state)) await awaitTask(task, []);
  const limit = context.platform.terminalLineBytes;
  const lineLimit = typed.some((line) => Buffer.byteLength(line) > limit) ? limit : undefined;
  return { kind, waitedMs, lineLimit, isInterruptLost: !screen && keys.includes("\x03") };
}
