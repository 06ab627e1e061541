import { concatMap, defer, endWith, type MonoTypeOperatorFunction, map, of, switchMap } from "rxjs";
import type { Clock } from "../clock.ts";
import { combineMatches, type Found } from "../reading/matches.ts";

const LEAST_GAP_MS = 10_000;
const LONGEST_GAP_MS = 3_600_000;
const MOST_MESSAGES = 1000;

/** What a line says, without its times, counts and ids. */
const gistOf = (line: string): string => line.replace(/[\da-f-]*\d[\da-f-]*/gi, "0");

/**
 * Spaces a repeating watch's matches. Those that say nothing new wait twice as long each time. A new message passes at
 * once, though no more than one in 10 s. What waits is added up, and the end of the source lets it through.
 */
export const withinWakeBudget =
  (clock: Clock): MonoTypeOperatorFunction<Found> =>
  (source) =>
    defer(() => {
      const messages = new Set<string>();
      let waiting: { found: Found; isNew: boolean } | undefined;
      let [gapMs, toldAt, newsAt] = [LEAST_GAP_MS, Number.NEGATIVE_INFINITY, Number.NEGATIVE_INFINITY];

      function dueAt(found: Found): number {
        const known = messages.size;
        for (const line of found.lines) messages.add(gistOf(line));
        const isNew = messages.size > known || waiting?.isNew === true;
        if (messages.size > MOST_MESSAGES) messages.clear();
        waiting = { found: waiting ? combineMatches(waiting.found, found) : found, isNew };
        return isNew ? newsAt + LEAST_GAP_MS : toldAt + gapMs;
      }

      function take(): Found[] {
        const taken = waiting;
        [waiting, toldAt] = [undefined, clock.now()];
        if (taken?.isNew) newsAt = toldAt;
        else gapMs = Math.min(LONGEST_GAP_MS, 2 * gapMs);
        return taken ? [taken.found] : [];
      }

      return source.pipe(
        map(dueAt),
        endWith(0),
        switchMap((at) => (at <= clock.now() ? of(0) : clock.at(at))),
        concatMap(take),
      );
    });
