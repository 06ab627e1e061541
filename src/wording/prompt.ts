import { asksForSecret, asksQuestion, type Task } from "../engine/index.ts";

/** What to do about the question in which a task's output ends, if it does end in one. */
export function promptAdvice({ id, execution }: Task, output: string): string | undefined {
  if (!execution?.input?.open || !asksQuestion(output)) return undefined;
  if (!asksForSecret(output)) return "Answer with bash_send.";
  const remedy = execution.screen
    ? `ask the user to attach (/bg attach ${id}) and type it`
    : 'start it again with stdin "pty", then ask the user to attach';
  return `It wants a password. Do not guess: ${remedy}.`;
}

/** The same, for a result that shows the question. */
export function waitingWords(task: Task, output: string): string | undefined {
  const advice = promptAdvice(task, output);
  return advice && `It is waiting for input. ${advice}`;
}
