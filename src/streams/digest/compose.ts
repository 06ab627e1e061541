import { lastBytes } from "../text/clip.ts";
import type { Collector } from "./collector.ts";
import { contextOf, routineAmong } from "./context.ts";
import { Excerpt, type Shown } from "./excerpt.ts";
import { type Candidate, isBlank, type LogLine, MAX_WIDTH } from "./log-line.ts";
import { type Ranked, rank } from "./rank.ts";
import type { Tail } from "./tail.ts";
import type { TestReport } from "./test-report-finder.ts";
import { digestLine } from "./trouble.ts";

/** Past this rank, the digest is full before a finding's context has its turn. */
const WITH_CONTEXT = 24;
/** Worths as shares of the best finding's. A line below `wide` is clipped to half the width. */
const SHARE = { essential: 0.58, wide: 0.4, lastLines: 0.3, cleanup: 0.1 };
/** Below this share, a line is noise even when there is room for it. */
const FLOOR = { withCause: 0.06, otherwise: 0.003 };
/** Only essential lines take the digest of one failure among routine lines past this size. */
const SHORT_BYTES = 320;

/** What `digest()` may show. */
export interface DigestOptions {
  /** The most UTF-8 bytes of `text`, from 0 up. Default: 4096. */
  readonly maxBytes?: number;
  /** The most last lines to show, blank ones aside; 0 is none. Default: 20. */
  readonly tailLines?: number;
  /**
   * Show only the trouble, with its context, whose line number is below this, and no last lines. `text` is then empty
   * if there is no trouble there. This is for putting what a truncation cut off above the part that it kept.
   */
  readonly beforeLine?: number;
}

/** A runner's totals say how many failures there are. Without any, each cause is one. */
function isOneFailure(ranked: readonly Ranked[]): boolean {
  const totals = ranked.filter(({ role }) => role === "totals");
  const causes = ranked.filter(({ severity }) => severity === 1).length;
  const counts = totals.map(({ text, index, repeats }) => repeats.count * Number(/\d+/.exec(text.slice(index))));
  return totals.length > 0 ? causes > 0 && causes <= 6 && Math.max(...counts) === 1 : causes === 1;
}

/** The last lines, each with the blank lines below it. */
function tailCandidates(lines: readonly LogLine[], worth: number): Candidate[] {
  const visible = lines.flatMap(({ text }, at) => (isBlank(text) ? [] : at));
  return visible.map((at, place) => ({
    worth: worth * (place < 3 ? 0.9 : SHARE.lastLines * 0.88 ** place),
    lines: lines.slice((visible[place - 1] ?? -1) + 1, at + 1),
  }));
}

/** A test report's counts and failures, as lines that stand in for its own. They outweigh any finding. */
function reportCandidates({ counts, failures, firstLine, lastLine, trailer }: TestReport): Candidate[] {
  const steps = failures.flat().length + 2;
  let made = 0;
  const toLine = (text: string): LogLine => ({ line: firstLine + ++made / steps, text });
  const blocks = failures.map((texts) => texts.map(toLine));
  const closing = { ...toLine(trailer), through: lastLine + made / steps };
  return [
    { worth: Number.MAX_VALUE, lines: [{ line: firstLine, text: counts }, closing] },
    // The names and first lines of many failures say more than the whole message of one.
    ...blocks.flatMap((lines, place) =>
      lines.map((_, at) => ({
        worth: 2 / (1 + place / 3) / (1 + Math.max(0, at - 1) / 2),
        lines: lines.slice(0, Math.max(2, at + 1)),
      })),
    ),
  ];
}

/** Chooses the most telling lines that fit. */
export function compose(
  collector: Collector,
  parsed: TestReport[],
  ending: Tail,
  limits: Required<DigestOptions>,
  unwanted: ReadonlySet<number>,
): Shown {
  const { maxBytes, tailLines, beforeLine: end } = limits;
  const isWhole = end === Infinity;
  const reports = parsed.filter(({ firstLine, failures }) => firstLine < end && (isWhole || failures[0]));
  const isWanted = (line: number): boolean =>
    line < end &&
    !unwanted.has(line) &&
    !parsed.some(({ firstLine, lastLine }) => line >= firstLine && line <= lastLine);
  const findings = collector.findings.filter(({ line, trouble }) => isWanted(line) && (isWhole || trouble));
  const lastLines = ending.newestFirst(isWhole ? tailLines : 0, isWanted);
  const sample = ending.newestFirst(300, isWanted);
  const ranked = rank(findings, collector.lineCount);
  const best = ranked[0]?.score ?? 1;
  const steps = findings.filter(({ role, line }) => role === "step" && line < (ranked[0]?.line ?? 0));
  const isShort = steps.length <= 3 && isOneFailure(ranked) && routineAmong(sample).size > sample.length / 2;
  // What follows a failed exit is mostly cleaning up.
  const hasExit = ranked.some(({ role, score }) => role === "exit" && score > best * SHARE.lastLines);
  const firstCause = findings.find(({ severity }) => severity === 1)?.line ?? 0;
  const floor = best * (firstCause ? FLOOR.withCause : FLOOR.otherwise);
  const routine = routineAmong(ranked.some(({ trouble }) => trouble) ? lastLines : []);
  const [last, ...tail] = tailCandidates(
    lastLines.filter((line, at) => at === 0 || !routine.has(line)),
    hasExit || isShort ? best * SHARE.cleanup : best,
  );
  const found: Candidate[] = [
    ...ranked.flatMap((it, place) => {
      // The first cause may only name the one failure. The others are its message.
      const own = isShort && it.severity === 1 && it.line > firstCause ? { ...it, score: 0.9 * best } : it;
      const context = place < WITH_CONTEXT ? [...contextOf(own, "below"), ...contextOf(it, "above")] : [];
      return [{ worth: own.score, lines: [it] }, ...context];
    }),
    // The step that was running is the latest that each step rule found.
    ...new Map(steps.map((step) => [step.severity, { worth: best * step.severity, lines: [step] }])).values(),
  ].filter(({ worth }) => worth >= floor);

  const byLine = new Map(findings.map((finding) => [finding.line, finding]));
  const sharesPrefix = sample.filter(({ prefix }) => prefix).length > sample.length / 2;
  // A finding looks the same, with its count, whichever candidate brings it.
  const present = (line: LogLine): LogLine | [] => {
    if (line.prefix === undefined) return line;
    const { text, trouble, repeats } = byLine.get(line.line) ?? { ...line, trouble: false };
    const body = sharesPrefix ? { text } : { text: line.prefix + text, source: undefined };
    return isWanted(line.line) ? { ...line, ...body, repeats: trouble ? repeats : undefined } : [];
  };
  const excerpt = new Excerpt(maxBytes);
  const add = ({ worth, lines }: Candidate, spare = 0): boolean =>
    excerpt.add(lines.flatMap(present), worth >= best * SHARE.wide ? MAX_WIDTH : MAX_WIDTH / 2, spare);
  if (last && !add(last)) {
    const { line, text: whole } = lastLines[0] as LogLine;
    const text = lastBytes(whole, maxBytes);
    return { text, lines: text ? [digestLine(line, text)] : [] };
  }
  const rest = [...reports.flatMap(reportCandidates), ...found, ...tail.filter((it) => !hasExit || it.worth >= floor)];
  for (const candidate of rest.sort((a, b) => b.worth - a.worth)) {
    if (excerpt.isFull) break;
    add(candidate, isShort && candidate.worth < best * SHARE.essential ? Math.max(0, maxBytes - SHORT_BYTES) : 0);
  }
  return excerpt.finish();
}
