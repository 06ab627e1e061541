// How a running service stands, which only its Pi knows. That Pi keeps it in one small file beside the log.

import { rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { auditTime, distinctUntilChanged, ignoreElements, map, type Observable, takeUntil, tap } from "rxjs";
import { boolean, enums, type Infer, is, literal, number, optional, string, type } from "superstruct";
import { pidExists } from "../../../process/pid.ts";
import { FOLLOW_MS } from "../../../streams/time.ts";
import type { EngineContext } from "../../context.ts";
import type { Task } from "../../task/task.ts";
import { writeAtomically } from "../folders.ts";
import { STANDING_SUFFIX } from "../log-files.ts";
import { Count, Pid } from "../records.ts";
import { parsed } from "./format.ts";

export const StoredStanding = type({
  version: literal(1),
  /** The Pi that wrote it. */
  pid: Pid,
  /** It has come up, and has not lost its port since. */
  isUp: boolean(),
  /** Its health and its verdict, as `bash_tasks` words them. */
  words: string(),
  round: optional(type({ number: Count, verdict: enums(["passed", "failed", "unclear"]), fresh: boolean() })),
  restarts: Count,
  crashCode: optional(number()),
});
export type StoredStanding = Infer<typeof StoredStanding>;

const pathOf = ({ log }: Task): string => log.path + STANDING_SUFFIX;

export function storedStandingOf({ host }: EngineContext, { facts }: Task): StoredStanding {
  const { isReady, isPortClosed, outage, notReady, round, isFresh, crash } = facts.standing;
  return {
    version: 1,
    pid: process.pid,
    isUp: isReady && !(isPortClosed || outage || notReady),
    words: host.describe?.(facts) ?? "",
    round: round && { number: round.number, verdict: round.verdict, fresh: isFresh },
    restarts: facts.restarts,
    crashCode: crash?.code,
  };
}

/** Rewrites the file whenever the standing changes, and removes it once this Pi no longer knows. */
export function keepStanding(context: EngineContext, task: Task): Observable<never> {
  const remove = (): void => rmSync(pathOf(task), { force: true });
  return task.states.pipe(
    auditTime(FOLLOW_MS, context.clock.scheduler),
    map(() => `${JSON.stringify(storedStandingOf(context, task))}\n`),
    distinctUntilChanged(),
    takeUntil(task.ended),
    tap((text) => writeAtomically(pathOf(task), text)),
    tap({ error: remove, complete: remove }),
    ignoreElements(),
  );
}

/** `undefined` if no Pi that still runs has written one. */
export async function readStanding(task: Task): Promise<StoredStanding | undefined> {
  const found = parsed(await readFile(pathOf(task), "utf8").catch(() => ""));
  return is(found, StoredStanding) && pidExists(found.pid) ? found : undefined;
}
