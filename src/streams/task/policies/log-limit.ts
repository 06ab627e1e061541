import { concatMap, EMPTY, filter, map, merge, take } from "rxjs";
import { type Policy, stop } from "./policy.ts";

/** A flood that ignores SIGTERM could write gigabytes in the full grace. */
const FLOOD_GRACE_MS = 500;

/**
 * Stops a command whose log is too large or cannot be written, and completes a stop that its wrapper began. Whatever
 * writes a service's log rolls it, so only what has come since the last roll counts.
 */
export const logLimit: Policy = (task, { settings }) =>
  task.launched.pipe(
    concatMap(({ events }) => {
      const limit = settings.logLimitBytes;
      const tooLarge = task.sizes.pipe(
        filter((size) => size > limit && size - task.log.rolledBytes() > limit),
        map(() => stop({ reason: "log limit passed", maxGraceMs: FLOOD_GRACE_MS })),
      );
      const metByWrapper = events.pipe(
        filter((event) => event.type === "limit"),
        map(({ reason, detail }) => stop({ reason, detail, maxGraceMs: FLOOD_GRACE_MS })),
      );
      // A foreground call still gets such output. Nobody would get a listed task's.
      const unlogged = events.pipe(
        filter(({ type }) => type === "unlogged" && task.isListed),
        map(() => stop({ reason: "log write failed" })),
      );
      return merge(limit > 0 && !task.poolId ? tooLarge : EMPTY, metByWrapper, unlogged);
    }),
    take(1),
  );
