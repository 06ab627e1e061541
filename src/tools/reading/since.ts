// What tasks have printed since some time, in order of time.

import {
  countThatFit,
  digestOf,
  type Engine,
  firstLinesOf,
  lastLinesOf,
  type Period,
  periodSince,
  type Task,
} from "../../engine/index.ts";
import { codeOf, messageOf } from "../../streams/errors.ts";
import type { PageSize } from "../../streams/log/page.ts";
import { inOrderOfTime, type Span } from "../../streams/log/timeline.ts";
import { firstBytes } from "../../streams/text/clip.ts";
import { type LineMatcher, SLOW_REGEX } from "../../streams/text/line-matcher.ts";
import { encodingWords } from "../../wording/log.ts";
import { plural, stateWords } from "../../wording/task.ts";
import { clockWords, exactWords, isExact, spanWords } from "../../wording/time.ts";
import { footerOf } from "../calls/reply.ts";
import { NO_MATCH, type Reading } from "./read.ts";

const DIGEST_BYTES = 4096;
/** Left free in a page, for a name, a time and a remark on the first line. */
const MARGIN_BYTES = 256;

interface SinceRequest {
  readonly since: number;
  readonly page: PageSize;
  readonly filter: LineMatcher | undefined;
  readonly tail?: number;
  readonly latest?: boolean;
  readonly digest?: boolean;
}

/** A line of output, a piece of a digest, or a remark of ours. */
interface Entry {
  readonly text: string;
  readonly span: Span;
  /** The newest run of the name that it belongs to. */
  readonly task: Task;
  /** Where a line of output lies. */
  readonly place?: { readonly period: Period; readonly start: number; readonly end: number };
}

async function outputOf(period: Period, request: SinceRequest, runCount: number): Promise<Omit<Entry, "task">[]> {
  const { page, filter, tail, latest } = request;
  if (request.digest)
    return digestOf(period, {
      tailLines: tail,
      maxBytes: Math.min(DIGEST_BYTES, Math.floor(page.maxBytes / 2 / runCount)),
    });
  const size = { ...page, maxLines: Math.min(tail ?? page.maxLines, page.maxLines) };
  const lines = await (tail || latest ? lastLinesOf : firstLinesOf)(period, size, filter);
  return lines.map(({ text, span, start, end }) => ({ text, span, place: { period, start, end } }));
}

/** Puts a remark where `respawn` started the command again. */
function withRespawns(output: readonly Omit<Entry, "task">[], run: Task, since: number): Omit<Entry, "task">[] {
  const entries = [...output];
  for (const { at, code, logOffset, restarts } of run.facts.respawns) {
    if (at <= since) continue;
    const next = entries.findIndex(({ place, span }) => (place ? place.start >= logOffset : span.to > at));
    const text = `[crashed (code ${code}) and was started again (restart ${restarts})]`;
    entries.splice(next < 0 ? entries.length : next, 0, { text, span: { from: at, to: at } });
  }
  return entries;
}

/** Tells of restarts that may lie after `since`, but whose times are no longer known. */
function unmarkedWords({ id, facts }: Task, since: number): string | false {
  const count = facts.restarts - facts.respawns.length;
  const latest = facts.respawns[0]?.at ?? facts.endedAt ?? Number.POSITIVE_INFINITY;
  return count > 0 && latest > since && `[Not marked, for lack of a time: ${plural(count, "restart")} of ${id}.]`;
}

/** One name's output. Among several runs, it also says where each begins and ends. */
async function entriesOf(runs: readonly Task[], request: SinceRequest, runCount: number): Promise<Entry[]> {
  const { since } = request;
  const task = runs.at(-1) as Task;
  const entries: Entry[] = [];
  const remark = (text: string, at: number): unknown =>
    entries.push({ text: `[${text}]`, span: { from: at, to: at }, task });
  for (const run of runs) {
    const { id, hasRun, startedAt, endedAt = Number.NaN } = run.facts;
    if (run !== runs[0] && hasRun && startedAt > since) remark(`restarted as ${id}`, startedAt);
    try {
      const period = await periodSince(run, since);
      if (period.isCut)
        remark(
          `${id}'s log has dropped what came before this`,
          period.timeline.of({ end: period.start })?.from ?? since,
        );
      for (const entry of withRespawns(await outputOf(period, request, runCount), run, since))
        entries.push({ ...entry, task });
    } catch (error) {
      if (runCount === 1 || codeOf(error) === SLOW_REGEX) throw error;
      if (!(endedAt <= since)) remark(`${id}'s log is unavailable: ${messageOf(error)}`, Math.max(since, startedAt));
    }
    if (runCount > 1 && endedAt > since) remark(`${id} ${stateWords(run.facts)}`, endedAt);
  }
  return entries;
}

/** Each entry as it is shown: after its task's name if there are several, and below its time where that changes. */
function printed(entries: readonly Entry[], hasNames: boolean, now: number): { text: string }[] {
  let last = { span: undefined as Span | undefined, words: "" };
  return entries.map(({ text, span, task }) => {
    const words = span === last.span ? last.words : spanWords(span, now);
    const time = words === last.words ? "" : `[${words}]\n`;
    last = { span, words };
    return { text: time + (hasNames ? text.replace(/^/gm, () => `${task.name ?? task.id}| `) : text) };
  });
}

/** A page ends where the time changes, if it can, so that the next `since` neither repeats nor skips a line. */
function firstPageOf(entries: readonly Entry[], fitting: number): Entry[] {
  const next = entries[fitting]?.span.to ?? Number.POSITIVE_INFINITY;
  return entries.slice(0, entries.slice(0, fitting).findLastIndex(({ span }) => span.to < next) + 1 || fitting);
}

/** How to read what follows a page. What arrived in the same instant as its end, only a line number can reach. */
async function restWords(shown: readonly Entry[], rest: readonly Entry[], now: number): Promise<string> {
  const time = Math.min(now, shown.at(-1)?.span.to ?? now);
  const nextLines = new Map(rest.toReversed().flatMap(({ place }) => (place ? [[place.period, place] as const] : [])));
  const passedOver = [...nextLines.values()].filter(({ period, end }) => period.timeline.offsetAfter(time) >= end);
  const ways = await Promise.all(
    passedOver.map(
      async ({ period: { task }, start }) => `${task.id} with fromLine ${await task.output.lineAt(start)}`,
    ),
  );
  const since = `since "${exactWords(time, now)}"`;
  return ways.length > 0
    ? `[More arrived at that time: read ${ways.join(" and ")}. For later output, use ${since}.]`
    : `[More remaining. Go on with ${since}.]`;
}

/** `names` has each name's runs. It moves no read position. */
export async function readSince(
  { clock }: Engine,
  names: readonly (readonly Task[])[],
  request: SinceRequest,
): Promise<Reading & { outputOf(task: Task): string }> {
  const { since, page, filter, tail, latest, digest } = request;
  const runs = names.flat();
  const all = inOrderOfTime(await Promise.all(names.map((one) => entriesOf(one, request, runs.length))));
  const now = clock.now();
  const print = (entries: readonly Entry[]): { text: string }[] => printed(entries, names.length > 1, now);
  const size = { ...page, maxBytes: page.maxBytes - MARGIN_BYTES };
  const isFromEnd = Boolean(tail || latest || digest);
  // `tail` counts lines of output, and not our remarks between them.
  const beyondTail = tail && !digest ? all.filter(({ place }) => place).at(-tail - 1) : undefined;
  const wanted = beyondTail ? all.slice(all.indexOf(beyondTail) + 1) : all;
  const onPage = isFromEnd
    ? wanted.slice(wanted.length - countThatFit(print(wanted).reverse(), size))
    : firstPageOf(wanted, countThatFit(print(wanted), size));
  const shown = onPage.map((entry) => {
    const text = firstBytes(entry.text, size.maxBytes);
    return text === entry.text ? entry : { ...entry, text: `${text}… [cut; fromLine has the rest]` };
  });
  const textOf = (lines: readonly { text: string }[]): string => lines.map(({ text }) => `${text}\n`).join("");
  const output = textOf(print(shown));
  const isCut = shown.length < wanted.length;
  return {
    output,
    outputOf: (task) =>
      textOf(
        printed(
          shown.filter((entry) => entry.task === task),
          false,
          now,
        ),
      ),
    empty: filter ? NO_MATCH : "(no output)",
    caption: `From ${clockWords(since, now)} until now, ${clockWords(now, now)}:`,
    footer: footerOf(
      // Our remarks alone keep the output from being empty.
      filter && !digest && output !== "" && !all.some(({ place }) => place) && NO_MATCH,
      shown.some(({ span }) => !isExact(span)) && "[Two times are bounds: exactly when those lines came is unknown.]",
      ...runs.map((run) => unmarkedWords(run, since)),
      encodingWords({ hasInvalidUtf8: runs.some(({ log }) => log.hasInvalidUtf8) }, output),
      isCut &&
        (isFromEnd
          ? "[Earlier lines did not fit. since alone starts with them.]"
          : await restWords(shown, all.slice(shown.length), now)),
    ),
    showsEnd:
      !filter && (isFromEnd || !isCut) && shown.some(({ place }) => digest || place?.period.task === runs.at(-1)),
    isSummary: Boolean(digest),
  };
}
