import { asksForSecret, asksQuestion, type TaskFacts } from "../engine/index.ts";

/** What to do about the question in which a task's output ends, if it does end in one. */
export function promptAdvice({ id, input }: TaskFacts, output: string): string | undefined {
  if (!input?.isOpen || !asksQuestion(output)) return undefined;
  if (!asksForSecret(output)) return "Answer with bash_send.";
  const remedy = input.isTerminal
    ? `ask the user to attach (/bg attach ${id}) and type it`
    : 'start it again with stdin "pty", then ask the user to attach';
  return `It wants a password. Do not guess: ${remedy}.`;
}

/** The same, for a result that shows the question. */
export function waitingWords(facts: TaskFacts, output: string): string | undefined {
  const advice = promptAdvice(facts, output);
  return advice && `It is waiting for input. ${advice}`;
}
