import { concatMap, firstValueFrom } from "rxjs";
import {
  asksForSecret,
  awaitTask,
  checkSuspended,
  echoEnd,
  encodeKeys,
  hasEnded,
  hasExited,
  type Input,
  isDisconnected,
  MAX_INPUT_BYTES,
  outputSettles,
  questionAsked,
  type Task,
  textAppears,
  unfinishedLine,
} from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { waitingWords } from "../wording/prompt.ts";
import { appeared, mayHaveAppeared, notYetAppeared } from "../wording/start.ts";
import { label, stateWords } from "../wording/task.ts";
import { checkedPattern, checkNotAborted, type ToolCall, type ToolContext, taskOf } from "./calls/call.ts";
import { checkAllowed } from "./calls/permission.ts";
import { type Result, reply, shapeOf } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";
import { takeAnswer } from "./reading/answer.ts";

const SIGNALS = ["INT", "TERM", "HUP", "QUIT", "KILL", "USR1", "USR2", "STOP", "CONT", "TSTP", "WINCH", "ALRM", "ABRT"];
const MAX_BACKLOG_BYTES = 2 * MAX_INPUT_BYTES;
const MAX_WAIT_MS = 5000;
const PATTERN_WAIT_MS = 30_000;
/** How long to wait for an answer to begin: to a line typed at a prompt, to other whole input, and to mere keys. */
const PATIENCE_MS = { atPrompt: MAX_WAIT_MS, whole: 1500, keys: 400 };

const hasLongLine = (keys: string, bytes: number): boolean =>
  keys.split(/[\r\n]/).some((line) => Buffer.byteLength(line) > bytes);

function signalNamed(given: string): NodeJS.Signals {
  const name = given.trim().toUpperCase().replace(/^SIG/, "");
  if (!SIGNALS.includes(name))
    throw new Error(`Invalid signal "${oneLine(given, 40)}": use one of ${SIGNALS.join(", ")}.`);
  return `SIG${name}` as NodeJS.Signals;
}

function checkRunning(task: Task): void {
  if (task.status.kind === "running") return;
  const state = stateWords(task.state);
  if (!hasEnded(task.state) || isDisconnected(task.state))
    throw new Error(`${label(task)} is ${state}. Only bash_kill can reach it.`);
  throw new Error(`${label(task)} has finished: ${state}. Read it with bash_output, or restart it with bash_kill.`);
}

function inputOf(task: Task): Input {
  const input = task.execution?.input;
  if (!input) throw new Error(`${label(task)} has no stdin. Start the command again with stdin "pipe" or "pty".`);
  if (!input.open) throw new Error(`The stdin of ${label(task)} is closed. Restart it with bash_kill to type again.`);
  if (input.backlog > MAX_BACKLOG_BYTES) {
    throw new Error(`${label(task)} is not reading: ${input.backlog} bytes are still waiting. Nothing was sent.`);
  }
  return input;
}

/** The person must see all that would be typed, so control characters are spelt out rather than removed. */
const spelledOut = (input: string): string =>
  JSON.stringify(input).replace(/[\x7f-\x9f\p{Cf}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

export async function bashSend(context: ToolContext, call: ToolCall, args: Arguments<"bash_send">): Promise<Result> {
  const { input = "", eof } = args;
  if (!input && !eof && !args.signal)
    throw new Error("Nothing to send: give input, eof or signal. To only read or wait, use bash_output.");
  const signal = args.signal ? signalNamed(args.signal) : undefined;
  const pattern = checkedPattern(args);
  const task = taskOf(context, args.id);
  const screen = task.execution?.screen;
  checkRunning(task);
  if (signal) task.execution?.checkSignal?.(signal);
  const keys = encodeKeys(input, { terminal: screen !== undefined, applicationCursor: screen?.modes.has(1) ?? false });
  if (input || eof) {
    inputOf(task);
    const shown = [input && spelledOut(input), eof && "(end of input)"].filter(Boolean).join(" ");
    await checkAllowed(context, call, `Send to ${label(task)}?`, `${oneLine(task.spec.command)}\n${shown}`);
  }
  const wasAtPrompt = await firstValueFrom(unfinishedLine(task, task.log.written()), { defaultValue: undefined });

  checkNotAborted(call);
  checkRunning(task);
  const [from, sentAt] = [task.log.written(), context.engine.clock.now()];
  const stdin = input || eof ? inputOf(task) : undefined;
  if (keys) stdin?.write(keys);
  if (eof) stdin?.end();
  if (signal) await task.execution?.signal(signal);

  const lines = keys.match(/[\r\n]/g)?.length ?? 0;
  const isWhole = lines > 0 || eof || signal || /[\x03\x04]/.test(keys);
  const isQuestion = wasAtPrompt && lines > 0 && !screen?.isFullScreen;
  const patienceMs = PATIENCE_MS[isQuestion ? "atPrompt" : isWhole ? "whole" : "keys"];
  const settled = outputSettles(task, { from, echoedLines: screen ? lines : 0, patienceMs });
  const echo = screen ? keys.split(/\r\n?|\n/).slice(0, lines) : [];
  const matched =
    pattern &&
    echoEnd(task, from, echo).pipe(concatMap((end) => textAppears(task.log.follow(end, task.ended), pattern)));
  const found = await (matched
    ? awaitTask(task, [matched, questionAsked(task, context.engine)], {
        ms: PATTERN_WAIT_MS,
        abort: call.signal,
        messages: context.messages,
      })
    : awaitTask(task, [settled], { ms: MAX_WAIT_MS, abort: call.signal }));
  const waited = context.engine.clock.now() - sentAt;
  if (hasExited(task.state)) await awaitTask(task, []);
  await checkSuspended(task);

  const { state, output, caption, footer, isUnavailable } = await takeAnswer(context, call, task);
  const notSeen = isUnavailable ? mayHaveAppeared : notYetAppeared;
  const lineBytes = context.engine.platform.terminalLineBytes;
  const hints = [
    pattern && (found.kind === "matched" ? `${appeared(pattern, waited)}.` : notSeen(pattern, waited)),
    (asksForSecret(output) || found.kind === "asked") && waitingWords(task, output),
    screen &&
      hasLongLine(keys, lineBytes) &&
      `A terminal in line mode keeps ${lineBytes} bytes of a line; a pipe keeps all.`,
    stdin?.backlog && `It has not read ${stdin.backlog} bytes yet.`,
    !screen && keys.includes("\x03") && 'On a pipe <C-c> is only a byte; signal "INT" interrupts.',
  ];
  return reply({
    headline: `${label(task)}: ${stateWords(state, hasEnded(state) ? task.runtimeMs : undefined)}.`,
    advice: hints.filter(Boolean).join(" "),
    caption,
    output: output || (caption ? "" : "(no new output)"),
    footer,
    data: { ...shapeOf(task, state), output },
  });
}
