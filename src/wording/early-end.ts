// Hints for a command that was meant to stay up, and has exited.
import { asksQuestion, awaitedPattern, type TaskFacts } from "../engine/index.ts";

/** A program finds out that its stdin is empty as it starts. */
const STARTING_MS = 10_000;
const BLAMES_INPUT = /\bstdin\b|\bEOF|end of (file|input)/i;
const STAYS_UP = /stdin|watch|listen|serv(e|ing)|localhost|\b(dev|ready|read)\b|> \s*$/i;

/** Nothing tells us that it met the end of its input, so this goes by how it ended and what it looks like. */
function mayHaveNeededInput({ spec, status, input, runtimeMs }: TaskFacts, output: string): boolean {
  if (input || status.kind !== "exited" || runtimeMs > STARTING_MS) return false;
  const last = output.slice(-500);
  if (BLAMES_INPUT.test(last) || asksQuestion(last)) return true;
  return status.code === 0 && STAYS_UP.test(`${spec.command.slice(0, 500)}\n${last}`);
}

function notWatchingWords({ spec, standing }: TaskFacts): string {
  const hasWatched = (standing.round?.number ?? 1) > 1 || /\s--watch/.test(spec.command);
  // A terminal is not enough: vitest runs once wherever it sees Pi's AI_AGENT.
  return hasWatched
    ? "It is not watching any more."
    : "It is not watching. If it ran once, add its watch flag (such as --watch).";
}

/** For whichever result or notice tells of the end. `output` is what that shows. */
export function earlyEndWords(facts: TaskFacts, output: string): string | undefined {
  const { spec, status } = facts;
  if (status.kind !== "exited" || !(spec.watcher || awaitedPattern(spec))) return undefined;
  const remedy = spec.detach ? 'use stdin "pipe" in place of detach' : 'add stdin "pipe"';
  const hints = [
    spec.watcher && notWatchingWords(facts),
    mayHaveNeededInput(facts, output) && `Its stdin was empty. If that made it quit, ${remedy}.`,
  ];
  return hints.filter(Boolean).join(" ") || undefined;
}
