import { parseLine } from "./log-line.ts";
import { NOTHING_WRONG, PASSED_TEST, QUOTED, type Role, RULES, TEST_NAME, WARNING } from "./rules.ts";
import { holdsStem } from "./stems.ts";

/** How much a line says about a failure. */
export interface Judgement {
  readonly role: Role;
  /** From 0, for nothing, to 1, for a cause. */
  readonly severity: number;
  /** The line reports an error or a failure; otherwise it only might explain one. */
  readonly trouble: boolean;
  /** Where in the line the telling words are. */
  readonly index: number;
}

/** An exit line may quote a whole command, so only a label this near its start makes it a warning. */
const LABEL_LENGTH = 60;

/** Takes one cleaned line, without its prefix. */
export function judge(line: string): Judgement | undefined {
  if (!holdsStem(line) || PASSED_TEST.test(line) || QUOTED.test(line)) return undefined;
  const text = line.replace(NOTHING_WRONG, (phrase) => " ".repeat(phrase.length));
  const warning = text.search(WARNING);
  for (const { pattern, role, severity } of RULES) {
    const index = text.search(pattern);
    if (index < 0) continue;
    const labelEnd = role === "exit" ? Math.min(index, LABEL_LENGTH) : index;
    if (warning >= 0 && (warning < labelEnd || role === "detail")) continue;
    if ((role === "totals" || (role === "error" && severity < 1)) && TEST_NAME.test(text.slice(0, index))) continue;
    return { role, severity, trouble: ["error", "exit", "totals"].includes(role), index };
  }
  return undefined;
}

/** Whether one cleaned line reports an error or a failure. A passing test, "0 errors" and a warning do not. */
export const isTrouble = (line: string): boolean => holdsStem(line) && !!judge(parseLine(0, line).text)?.trouble;

/** A line of a digest, as data. */
export interface DigestLine extends Pick<Judgement, "severity" | "trouble"> {
  /** Its number in the log, from 1. */
  readonly number: number;
  readonly text: string;
  /** How many lines of the log it stands for: itself, and those like it. */
  readonly count: number;
}

export function digestLine(number: number, text: string, count = 1): DigestLine {
  const { severity = 0, trouble = false } = judge(parseLine(0, text).text) ?? {};
  return { number, text, count, severity, trouble };
}

/** A fast test of a whole passage. It is true whenever any of its lines is trouble, and often when none is. */
export const mayHoldTrouble: (text: string) => boolean = holdsStem;
