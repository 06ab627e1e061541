// `pi-bg` asks the Pi that owns a task by leaving a file. That Pi takes the file, and leaves another with its answer.

import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { distinctUntilChanged, filter, map, type Observable, share, switchMap, takeWhile } from "rxjs";
import { enums, type Infer, is, optional, string, type } from "superstruct";
import { unlessMissing } from "../../../streams/errors.ts";
import { FOLLOW_MS, LIVENESS_MS } from "../../../streams/time.ts";
import type { Clock } from "../../clock.ts";
import type { SessionContext } from "../../context.ts";
import { hasEnded, isAlive } from "../../task/state.ts";
import type { Task } from "../../task/task.ts";
import { makePrivateFolder, writeAtomically } from "../folders.ts";
import type { Reader } from "../stored-task.ts";
import { KILLS_FOLDER, parsed } from "./format.ts";
import { StoredStanding } from "./standing-file.ts";

/** `look`: how does it stand, after a look at the files? `ready`: may what needs it go ahead? */
export type Verb = "look" | "ready" | "restart";
const REQUEST = /^([\da-f]{16})\.[\da-f]{8}\.(look|ready|restart)$/;
/** Whoever left a request this long ago is no longer waiting. */
const STALE_MS = 10_000;

const Answer = type({
  is: enums(["yes", "no", "not yet", "unknown"]),
  /** The cause or, after a restart, the new task's id. */
  words: optional(string()),
  standing: optional(StoredStanding),
});
export type Answer = Infer<typeof Answer>;

/** Whether this call removed the file. Of several processes that try, only one does. */
const take = (path: string): boolean => unlessMissing(() => unlinkSync(path) === undefined) ?? false;

export async function holdsWithin(clock: Clock, ms: number, holds: () => boolean): Promise<boolean> {
  return (await clock.firstWithin(ms, clock.every(FOLLOW_MS).pipe(filter(holds)))) !== undefined;
}

/** `undefined` if no Pi has taken the request in `pickUpMs`, or answered it in `answerMs`. */
export async function ask(
  { root, clock }: Reader,
  { log }: Task,
  verb: Verb,
  { pickUpMs, answerMs }: { pickUpMs: number; answerMs: number },
): Promise<Answer | undefined> {
  const path = join(root, KILLS_FOLDER, `${log.nonce}.${randomBytes(4).toString("hex")}.${verb}`);
  const answerPath = `${path}.answer`;
  makePrivateFolder(join(root, KILLS_FOLDER));
  writeFileSync(path, "", { mode: 0o600 });
  await holdsWithin(clock, pickUpMs, () => !existsSync(path));
  if (take(path) || !(await holdsWithin(clock, answerMs, () => existsSync(answerPath)))) return undefined;
  const answer = parsed(readFileSync(answerPath, "utf8"));
  rmSync(answerPath, { force: true });
  return is(answer, Answer) ? answer : undefined;
}

/** The files that wait in the folder of requests, whenever there are any. A finished task can still be restarted. */
export function requestFiles(owner: SessionContext): Observable<string[]> {
  const { root, clock, events, tasks } = owner;
  const folder = join(root, KILLS_FOLDER);
  const seldom = clock.every(LIVENESS_MS);
  return events.pipe(
    filter(({ type, task }) => type === "started" || hasEnded(task.state)),
    map(({ task }) =>
      isAlive(task.state) || tasks.all.some(({ state }) => isAlive(state)) ? clock.sizeTicks : seldom,
    ),
    distinctUntilChanged(),
    switchMap((ticks) => ticks),
    takeWhile(() => !owner.isClosed),
    map(() => (existsSync(folder) && unlessMissing(() => readdirSync(folder))) || []),
    filter((names) => names.length > 0),
    share(),
  );
}

/** Takes the request in the file `name` and answers it, if it is about one of the owner's tasks. */
export async function serve(
  { root, tasks }: SessionContext,
  name: string,
  answer: (task: Task, verb: Verb) => Promise<Answer>,
): Promise<void> {
  const [, nonce, verb] = REQUEST.exec(name) ?? [];
  const task = tasks.all.find(({ log }) => log.nonce === nonce);
  const path = join(root, KILLS_FOLDER, name);
  const askedAt = task && statSync(path, { throwIfNoEntry: false })?.mtimeMs;
  if (!task || !askedAt || !take(path) || Date.now() - askedAt > STALE_MS) return;
  writeAtomically(`${path}.answer`, JSON.stringify(await answer(task, verb as Verb)));
}
