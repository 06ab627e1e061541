import { type Candidate, isBlank, type LogLine, parseLine, templateOf } from "./log-line.ts";
import type { Ranked } from "./rank.ts";
import { PASSED_TEST, ROUTINE } from "./rules.ts";
import { judge } from "./trouble.ts";

/**
 * How many lines are worth almost as much as the finding, and then the share of its neighbour's worth that a line
 * keeps, when indented deeper than the finding and when not. What precedes an exit is the reason, in whatever words.
 */
const REACH = {
  message: { above: [1, 0.85, 0.6], below: [2, 0.9, 0.78] },
  exit: { above: [3, 0.88, 0.88], below: [0, 0.7, 0.4] },
  totals: { above: [0, 0.5, 0.4], below: [0, 0.6, 0.4] },
} as const;
/** The share that is kept across each sort of line. */
const KEPT = { near: 0.95, blank: 0.9, routine: 0.9, frame: 0.75, cause: 0.6, unrelated: 0.3 };
/** The share that each sort of line restores. */
const RESTORED = { diff: 0.85, location: 0.7 };
/** Judging hundreds of lines in full would be slow. */
const JUDGED_LENGTH = 120;
const MAX_LINES = 50;
const NEGLIGIBLE = 0.003;
const ROUTINE_REPEATS = 6;
const LOCATION = /\w\.[a-z]{1,6}(?::\d|\(\d|", line \d)/;

/** The lines that would only pad: passing tests, progress, library frames, and words that recur with other numbers. */
export function routineAmong(lines: readonly LogLine[]): Set<LogLine> {
  const recurring = [...Map.groupBy(lines, ({ text }) => text.replace(/\d+/g, "9"))].flatMap(([shape, group]) =>
    group.length >= ROUTINE_REPEATS && /^(?!\s*[-+]).*[\p{L}9]/u.test(shape) && !judge(shape) ? group : [],
  );
  return new Set([...lines.filter(({ text }) => PASSED_TEST.test(text) || ROUTINE.test(text)), ...recurring]);
}

/** Ever more lines on one side of a finding, as far as they seem to belong to it. */
export function contextOf(finding: Ranked, side: "above" | "below"): Candidate[] {
  const { role, score } = finding;
  // A JSON line holds all that belongs to it.
  if (finding.stack) return [];
  const isBelow = side === "below";
  const texts = finding[side].replace(/[^\n]$/, "…").split("\n");
  const lines = (isBelow ? texts : texts.slice(1, -1).reverse())
    .slice(0, MAX_LINES)
    .map((text, at) => parseLine(finding.line + (isBelow ? at + 1 : -at - 1), text));
  const routine = routineAmong(lines);
  const [near, nested, level] = REACH[role === "exit" || role === "totals" ? role : "message"][side];
  const hasDiff = role === "error" && /\s- /.test(finding[side]) && /\s\+ /.test(finding[side]);
  const indent = finding.text.search(/\S/);
  const taken: LogLine[] = [finding];
  const candidates: Candidate[] = [];
  let seeksLocation = isBelow && role === "error" && !LOCATION.test(finding.text);
  let share = 1;
  for (const line of lines) {
    const { text } = line;
    if (share < NEGLIGIBLE && !seeksLocation) break;
    const other = judge(text.slice(0, JUDGED_LENGTH), line.level);
    if (other?.role === "step" || (other && templateOf(text) === templateOf(finding.text))) break;
    if (isBlank(text)) share *= candidates.length < near ? 1 : KEPT.blank;
    else if (PASSED_TEST.test(text) || (role !== "exit" && other?.role === "warning")) {
      share *= KEPT.unrelated;
      seeksLocation = false;
    } else if (routine.has(line)) share *= KEPT.routine;
    else if (candidates.length < near) share *= KEPT.near;
    else if (hasDiff && share > KEPT.unrelated && /^\s*[-+] /.test(text)) share = RESTORED.diff - taken.length / 100;
    else if (other?.severity === 1) share *= KEPT.cause;
    else if (/^\s*at /.test(text)) share *= KEPT.frame;
    else share *= text.search(/\S/) > indent ? nested : level;
    // A stack's top frames say where it was thrown, even in a library.
    if (routine.has(line) && !(candidates.length < near && LOCATION.test(text) && !PASSED_TEST.test(text))) continue;
    taken.push(line);
    if (seeksLocation && !routine.has(line) && LOCATION.test(text)) {
      candidates.push({ worth: score * RESTORED.location, lines: [finding, line] });
      seeksLocation = false;
    }
    if (!isBlank(text)) candidates.push({ worth: score * share, lines: [...taken] });
  }
  return candidates;
}
