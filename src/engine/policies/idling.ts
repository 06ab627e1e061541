import {
  concat,
  concatAll,
  concatMap,
  distinctUntilChanged,
  EMPTY,
  filter,
  firstValueFrom,
  map,
  skip,
  startWith,
  switchMap,
  take,
  takeUntil,
} from "rxjs";
import { isWaitingLine, totalsIn } from "../../streams/rounds/rounds.ts";
import { pollUntil } from "../../streams/time.ts";
import type { Idling } from "../task/events.ts";
import { activityOf, findListeners, hasWorked } from "../task/inspect.ts";
import { hasExited } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { type Policy, record, tell } from "./policy.ts";

const QUIET_MS = 3000;
/** After this many looks with no new output, the next ones are seldom. */
const EAGER_LOOKS = 10;
const SELDOM_MS = 30_000;
const LAST_LINES = { maxLines: 15, maxBytes: 4096 };
/** A command that runs one of these is waiting on purpose, for the clock or for the network. */
const WAITERS =
  /^(sleep|curl|wget|ssh|scp|rsync|nc|ncat|git|git-remote.*|gh|docker|kubectl|wait-on|wait-for.*)(\.exe)?$/;

/** Why a quiet command may never end, if there is a sign of that. */
async function signOf(task: Task): Promise<Idling | undefined> {
  const [{ text }, listeners] = await Promise.all([
    task.output.tail(LAST_LINES, LAST_LINES.maxBytes),
    findListeners(task),
  ]);
  const lines = text.split("\n");
  const [watches, hasTested] = [lines.some(isWaitingLine), lines.some((line) => totalsIn(line) !== undefined)];
  if (hasTested) return watches ? "watches" : "has tested";
  return listeners.length > 0 ? "listens" : watches ? "watches" : undefined;
}

/** The sign, if the command then does nothing for a while. Silence alone is none. */
async function look(task: Task): Promise<Idling | undefined> {
  const sign = await signOf(task);
  const before = sign && (await activityOf(task));
  if (!before) return undefined;
  await firstValueFrom(task.clock.after(QUIET_MS));
  const now = await activityOf(task);
  // A watcher may poll for changes in a loop of `sleep`.
  const waits =
    sign !== "watches" && [before, now].some((one) => one?.processes.some(({ name }) => WAITERS.test(name)));
  return now && !waits && !hasWorked(before, now, QUIET_MS) ? sign : undefined;
}

/** Records when a command that is expected to end looks as if it never will, and when it stirs again. */
export const idling: Policy = (task) => {
  const { spec, clock } = task;
  if (spec.server || spec.watcher || spec.stdin || spec.detach) return EMPTY;
  const looks = concat(clock.every(QUIET_MS).pipe(take(EAGER_LOOKS)), clock.every(SELDOM_MS));
  return task.launched.pipe(
    filter(() => !task.location),
    concatMap(() => task.sizes.pipe(startWith(0))),
    switchMap(() =>
      looks.pipe(
        pollUntil(() => look(task).catch(() => undefined)),
        startWith(undefined),
      ),
    ),
    distinctUntilChanged(),
    skip(1),
    map((why) => record({ type: "idling", why })),
    takeUntil(task.when((state) => hasExited(state) || state.ready !== undefined)),
  );
};

/** Tells the model, once, of a job that it would otherwise wait for in vain. A promoted command's result has said so. */
export const idlingNotice: Policy = (task, { settings }) =>
  task.state.idling
    ? EMPTY
    : task
        .when(({ idling }) => idling !== undefined)
        .pipe(
          concatMap(async ({ idling: why }) => {
            const { text } = await task.output.tail({
              maxLines: Math.min(6, settings.noticeLines),
              maxBytes: settings.noticeBytes,
            });
            return why && !hasExited(task.state)
              ? [tell({ type: "noticed", task, news: { kind: "idling", why, output: text } })]
              : [];
          }),
          concatAll(),
        );
