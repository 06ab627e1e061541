import { lastBytes } from "../clip.ts";
import type { Sighting } from "./collector.ts";
import { contextOffers } from "./context.ts";
import { Page } from "./page.ts";
import { type Ranked, rank } from "./rank.ts";
import type { Report } from "./report-finder.ts";
import { FIRST_FAILURE_WORTH, reportOffers } from "./report-offers.ts";
import { collapse, isBlank, type Offer, type Row } from "./rows.ts";

/** Past this rank, the digest is full before a sighting's context has its turn. */
const WITH_CONTEXT = 24;
/** Worths as shares of the best sighting's. Below the floor, a line is noise even when there is room for it. */
const SHARE = { veryLastLines: 0.99, lastLines: 0.3, floor: 0.03 };
const VERY_LAST_LINES = 3;
const TAIL_DECAY = 0.88;

/** What one pass over a log found. */
export interface Findings {
  readonly sightings: readonly Sighting[];
  readonly reports: readonly Report[];
  readonly lastRows: readonly Row[];
  readonly lineCount: number;
  /** Whether a line may be shown as it stands. */
  isWanted(line: number): boolean;
}

function sightingOffers(ranked: Ranked, place: number): Offer[] {
  const { line, text } = ranked.sighting;
  const itself: Offer = { worth: ranked.score, rows: () => [{ line, text }] };
  return place < WITH_CONTEXT
    ? [itself, ...contextOffers(ranked, "below"), ...contextOffers(ranked, "above")]
    : [itself];
}

/** Offers the last lines from the end backwards, each with the blank lines below it. */
function tailOffers(rows: readonly Row[], best: number): Offer[] {
  const offers: Offer[] = [];
  let end = rows.length;
  for (let at = end - 1; at >= 0; at--) {
    if (isBlank((rows[at] as Row).text)) continue;
    const group = rows.slice(at, end);
    const share = offers.length < VERY_LAST_LINES ? SHARE.veryLastLines : SHARE.lastLines * TAIL_DECAY ** offers.length;
    offers.push({ worth: best * share, rows: () => group });
    end = at;
  }
  return offers;
}

/** Fills `maxBytes` with the most telling of the findings. */
export function compose({ sightings, reports, lastRows, lineCount, isWanted }: Findings, maxBytes: number): string {
  const byLine = new Map(sightings.map((sighting) => [sighting.line, sighting]));
  // A sighting looks the same, with its count, whichever offer brings it.
  const dress = (row: Row): Row => {
    const sighting = byLine.get(row.line);
    if (!sighting) return row;
    const { text, tally, trouble } = sighting;
    return { ...row, text, ...(trouble && tally.count > 1 && { tally }) };
  };
  const dressed = ({ worth, rows }: Offer): Offer => ({
    worth,
    rows: () => rows().flatMap((row) => (isWanted(row.line) ? dress(row) : [])),
  });
  const ranked = rank(sightings, lineCount);
  const reported = reports.some(({ failures }) => failures.length > 0);
  const best = reported ? FIRST_FAILURE_WORTH : (ranked[0]?.score ?? 1);
  const tail = tailOffers(collapse(lastRows), best).map(dressed);
  const page = new Page(maxBytes);
  if (tail[0] && !page.add(tail[0].rows())) return lastBytes((lastRows.at(-1) as Row).text, maxBytes);
  const trouble = ranked.flatMap(sightingOffers).filter(({ worth }) => worth >= best * SHARE.floor);
  const offers = [...reports.flatMap(reportOffers), ...trouble.map(dressed), ...tail];
  for (const { rows } of offers.sort((a, b) => b.worth - a.worth)) {
    if (page.isFull) break;
    page.add(rows());
  }
  return page.toString();
}
