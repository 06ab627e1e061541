import { asksForSecret, checkedPattern, MAX_INPUT_BYTES, type Task } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { waitingWords } from "../wording/prompt.ts";
import { shapeOf } from "../wording/shape.ts";
import { appeared, mayHaveAppeared, notYetAppeared } from "../wording/start.ts";
import { label, stateAndTime, stateWords } from "../wording/task.ts";
import { checkAllowed, checkNotAborted, type ToolCall, type ToolContext, taskOf } from "./calls/call.ts";
import { type Result, reply } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";
import { takeAnswer } from "./reading/answer.ts";

const SIGNALS = ["INT", "TERM", "HUP", "QUIT", "KILL", "USR1", "USR2", "STOP", "CONT", "TSTP", "WINCH", "ALRM", "ABRT"];
const MAX_BACKLOG_BYTES = 2 * MAX_INPUT_BYTES;

function signalNamed(given: string): NodeJS.Signals {
  const name = given.trim().toUpperCase().replace(/^SIG/, "");
  if (!SIGNALS.includes(name))
    throw new Error(`Invalid signal "${oneLine(given, 40)}": use one of ${SIGNALS.join(", ")}.`);
  return `SIG${name}` as NodeJS.Signals;
}

function checkRunning({ facts }: Task): void {
  if (facts.status.kind === "running") return;
  const state = stateWords(facts);
  if (!facts.hasEnded || facts.status.kind === "disconnected")
    throw new Error(`${label(facts)} is ${state}. Only bash_kill can reach it.`);
  throw new Error(`${label(facts)} has finished: ${state}. Read it with bash_output, or restart it with bash_kill.`);
}

function checkTakesInput(task: Task): void {
  const { input } = task.facts;
  if (!input) throw new Error(`${label(task)} has no stdin. Start the command again with stdin "pipe" or "pty".`);
  if (!input.isOpen) throw new Error(`The stdin of ${label(task)} is closed. Restart it with bash_kill to type again.`);
  if (input.backlog > MAX_BACKLOG_BYTES) {
    throw new Error(`${label(task)} is not reading: ${input.backlog} bytes are still waiting. Nothing was sent.`);
  }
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
  const isTyping = Boolean(input || eof);
  const check = (): void => {
    checkRunning(task);
    if (isTyping) checkTakesInput(task);
  };
  async function confirm(): Promise<void> {
    const shown = [input && spelledOut(input), eof && "(end of input)"].filter(Boolean).join(" ");
    if (isTyping)
      await checkAllowed(context, call, `Send to ${label(task)}?`, `${oneLine(task.spec.command)}\n${shown}`);
    checkNotAborted(call);
    check();
  }
  check();
  const { engine, messages } = context;
  const sent = await engine.send(task, { input, eof, signal, pattern, confirm, abort: call.signal, messages });
  await engine.inspect(task);
  const { facts, output, caption, footer, isUnavailable } = await takeAnswer(context, call, task);
  const notSeen = isUnavailable ? mayHaveAppeared : notYetAppeared;
  const hints = [
    pattern && (sent.kind === "matched" ? `${appeared(pattern, sent.waitedMs)}.` : notSeen(pattern, sent.waitedMs)),
    (asksForSecret(output) || sent.kind === "asked") && waitingWords(facts, output),
    sent.lineLimit && `A terminal in line mode keeps ${sent.lineLimit} bytes of a line; a pipe keeps all.`,
    isTyping && facts.input?.backlog && `It has not read ${facts.input.backlog} bytes yet.`,
    sent.isInterruptLost && 'On a pipe <C-c> is only a byte; signal "INT" interrupts.',
  ];
  return reply({
    headline: `${label(facts)}: ${facts.hasEnded ? stateAndTime(facts) : stateWords(facts)}.`,
    advice: hints,
    caption,
    output: output || (caption ? "" : "(no new output)"),
    footer,
    data: { ...shapeOf(facts), output },
  });
}
