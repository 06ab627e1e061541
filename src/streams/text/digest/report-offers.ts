import type { Report } from "./report-finder.ts";
import type { Offer, Row } from "./rows.ts";

/** Above any sighting, whose score is 1 at the most. */
export const FIRST_FAILURE_WORTH = 2;

/** Offers a report's counts and failures, as rows that stand in for its lines. */
export function reportOffers({ counts, failures, firstLine, lastLine, trailer }: Report): Offer[] {
  const steps = failures.flat().length + 2;
  let made = 0;
  const toRow = (text: string): Row => ({ line: firstLine + ++made / steps, text });
  const blocks = failures.map((lines) => lines.map(toRow));
  const closing = { ...toRow(trailer), through: lastLine + made / steps };
  return [
    { worth: Number.MAX_VALUE, rows: () => [{ line: firstLine, text: counts }, closing] },
    // The names and first lines of many failures say more than the whole message of one.
    ...blocks.flatMap((rows, rank) =>
      rows.map((_, at) => ({
        worth: FIRST_FAILURE_WORTH / (1 + rank / 3) / (1 + Math.max(0, at - 1) / 2),
        rows: () => rows.slice(0, Math.max(2, at + 1)),
      })),
    ),
  ];
}
