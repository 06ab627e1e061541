import { type Context, createContext, Script } from "node:vm";
import { codeOf, messageOf } from "../errors.ts";
import { mayNameLevel, orByShownLevel } from "../records/shown-level.ts";
import type { Line, Passage } from "../shapes.ts";
import { linesOf } from "./lines.ts";

/** The lines of a passage that match, in any of their frames. */
export type LineMatcher = (passage: Passage) => Line[];

export const SLOW_REGEX = "ERR_SLOW_REGEX";
const PASSAGE_TIMEOUT_MS = 250;
// A regex can also be slow without ever hitting that timeout, so it has an allowance that grows with the input.
const BASE_ALLOWANCE_MS = 2000;
const ALLOWANCE_MS_PER_CHARACTER = 0.002;

/** A match that takes at most this many steps needs no timeout, which costs a thread each time it is set. */
const HARMLESS_STEPS = 5e6;

const callJob = new Script("job()");
let sandbox: Context | undefined;

/** Only `node:vm` can interrupt a regex that backtracks for ever. */
function withTimeout<T>(job: () => T, timeout: number): T {
  sandbox ??= createContext();
  sandbox.job = job;
  try {
    return callJob.runInContext(sandbox, { timeout });
  } finally {
    sandbox.job = undefined;
  }
}

/**
 * The longest text on which `source` surely stays harmless. At worst a match tries every start, every length of each
 * repeat and both ways at each choice. Escaped signs are counted too, which errs on the safe side.
 */
function harmlessLength(source: string): number {
  if (/\)[*+{]/.test(source)) return 0;
  const repeats = source.match(/[*+{]|\\[1-9k]/g)?.length ?? 0;
  const choices = source.match(/[|?]/g)?.length ?? 0;
  return (HARMLESS_STEPS / 2 ** choices / (source.length + 1)) ** (1 / (repeats + 1));
}

function matching(passage: Passage, test: (text: string) => boolean): Line[] {
  if (passage.partial && passage.text === "") return [];
  return linesOf(passage).filter((line) => (line.frames ? line.frames.some(test) : test(line.text)));
}

export function textMatcher(text: string): LineMatcher {
  const test = orByShownLevel(text, (frame) => frame.includes(text));
  const needles = mayNameLevel(text) ? [text, "{"] : [text];
  return (passage) => (needles.some((needle) => passage.everyFrame.includes(needle)) ? matching(passage, test) : []);
}

/** Throws, naming the argument `name`, if `source` is invalid. The matcher throws if the regex runs too long. */
export function regexMatcher(source: string, name: string): LineMatcher {
  let regex: RegExp;
  try {
    // Models often write the flag the way Python and grep -P take it.
    regex = source.startsWith("(?i)") ? new RegExp(source.slice(4), "i") : new RegExp(source);
  } catch (error) {
    throw new Error(`Invalid ${name}: it must be a JavaScript regex. ${messageOf(error)}`);
  }
  const guard = regexGuard(source, name);
  const test = orByShownLevel(source, (frame) => regex.test(frame));
  return (passage) => guard(passage.everyFrame, () => matching(passage, test));
}

/** Runs jobs that match the regex `source` against `text`. Throws, naming the argument `name`, if they run too long. */
export function regexGuard(source: string, name: string): <T>(text: string, job: () => T) => T {
  const tooSlow = (): Error =>
    Object.assign(new Error(`The ${name} ran too long and was stopped. Use a simpler regex.`), { code: SLOW_REGEX });
  const harmless = harmlessLength(source);
  let allowanceMs = BASE_ALLOWANCE_MS;
  return <T>(text: string, job: () => T): T => {
    if (allowanceMs < 0) throw tooSlow();
    let spentMs = 0;
    const timedJob = (): T => {
      const startedAt = performance.now();
      const found = job();
      spentMs = performance.now() - startedAt;
      return found;
    };
    try {
      return text.length < harmless ? timedJob() : withTimeout(timedJob, PASSAGE_TIMEOUT_MS);
    } catch (error) {
      throw codeOf(error) === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? tooSlow() : error;
    } finally {
      allowanceMs += text.length * ALLOWANCE_MS_PER_CHARACTER - spentMs;
    }
  };
}
