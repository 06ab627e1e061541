import { filter, map, pairwise } from "rxjs";
import { type Policy, tell } from "./policy.ts";

/** Starts the read position again when someone cuts the log short. */
export const truncation: Policy = (task) =>
  task.sizes.pipe(
    pairwise(),
    filter(([before, now]) => now < before),
    map(([, logSize]) => tell({ type: "truncated", task, logSize })),
  );
