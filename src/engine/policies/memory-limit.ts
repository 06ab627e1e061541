import { concatMap, EMPTY, exhaustMap, filter, map, take } from "rxjs";
import { footprintsOf, memoryOf } from "../task/usage.ts";
import { type Policy, stop } from "./policy.ts";

const MIB = 2 ** 20;
const CHECK_MS = 500;
/** A runaway that ignores SIGTERM goes on growing. */
const GRACE_MS = 500;

/** Stops a command whose processes together hold more than `memoryLimitBytes`. */
export const memoryLimit: Policy = (task, context) =>
  task.launched.pipe(
    concatMap(() => {
      const limit = context.settings.memoryLimitBytes;
      if (!limit) return EMPTY;
      return context.clock.inStep(CHECK_MS).pipe(
        exhaustMap(() => footprintsOf(task)),
        filter((footprints) => (memoryOf(footprints)?.memoryBytes ?? 0) > limit),
        map(() => `memoryLimitBytes is ${limit % MIB === 0 ? `${limit / MIB} MiB` : limit}`),
      );
    }),
    take(1),
    map((detail) => stop({ reason: "memory limit passed", detail, maxGraceMs: GRACE_MS })),
  );
