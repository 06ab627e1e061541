import { isAtLeast, type Level } from "../records/level.ts";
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

function judgeWords(line: string): Judgement | undefined {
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

/** Takes one cleaned line, without its prefix. A logger's level outweighs the words. */
export function judge(line: string, level?: Level): Judgement | undefined {
  if (isAtLeast(level, "error"))
    return { role: "error", severity: level === "fatal" ? 1 : 0.8, trouble: true, index: 0 };
  const words = judgeWords(line);
  if (level && words?.trouble) return { ...words, role: "detail", severity: 0.25, trouble: false };
  return words;
}

/** Whether one cleaned line reports an error or a failure. A passing test, "0 errors" and a warning do not. */
export function isTrouble(line: string): boolean {
  if (!holdsStem(line)) return false;
  const { text, level } = parseLine(0, line);
  return judge(text, level)?.trouble === true;
}

/** A line of a digest, as data. */
export interface DigestLine extends Pick<Judgement, "severity" | "trouble"> {
  /** Its number in the log, from 1. */
  readonly number: number;
  readonly text: string;
  /** How many lines of the log it stands for: itself, and those like it. */
  readonly count: number;
}

export function digestLine(number: number, text: string, count = 1, level?: Level): DigestLine {
  const { severity = 0, trouble = false } = judge(parseLine(0, text).text, level) ?? {};
  return { number, text, count, severity, trouble };
}

/** A fast test of a whole passage. It is true whenever any of its lines is trouble, and often when none is. */
export const mayHoldTrouble: (text: string) => boolean = holdsStem;
