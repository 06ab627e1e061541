import { concatMap, EMPTY, filter, map, merge, take } from "rxjs";
import { isService } from "../task/spec.ts";
import { type Policy, stop } from "./policy.ts";

/** A flood that ignores SIGTERM could write gigabytes in the full grace. */
const FLOOD_GRACE_MS = 500;

/**
 * Stops a command whose log is too large or cannot be written, and completes a stop that its wrapper began. Whatever
 * writes a service's log rolls it, and so only that can tell when it is full.
 */
export const logLimit: Policy = (task, { settings }) =>
  task.launched.pipe(
    concatMap(({ events }) => {
      const limit = settings.logLimitBytes;
      const tooLarge = task.sizes.pipe(
        filter((size) => size > limit),
        map(() => stop({ reason: "log limit passed", maxGraceMs: FLOOD_GRACE_MS })),
      );
      const metByWrapper = events.pipe(
        filter((event) => event.type === "limit"),
        map(({ reason, detail }) => stop({ reason, detail, maxGraceMs: FLOOD_GRACE_MS })),
      );
      // Output that cannot be logged still reaches a foreground call. A listed task's would be lost, so it is stopped.
      const unlogged = events.pipe(
        filter(({ type }) => type === "unlogged" && task.isListed),
        map(() => stop({ reason: "log write failed" })),
      );
      return merge(limit > 0 && !isService(task.spec) ? tooLarge : EMPTY, metByWrapper, unlogged);
    }),
    take(1),
  );
