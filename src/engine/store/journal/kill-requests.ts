// `pi-bg kill` leaves a file, named by the task's nonce. The Pi that owns the task takes the file, and kills.

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { filter, map, merge, mergeMap, type Observable } from "rxjs";
import type { SessionContext } from "../../context.ts";
import { killTask } from "../../stopping/stop.ts";
import { hasExited, isAlive } from "../../task/state.ts";
import type { Task } from "../../task/task.ts";
import { makePrivateFolder } from "../folders.ts";
import { KILLS_FOLDER } from "./format.ts";

const UNDER_WAY = "under way";

const requestPath = (root: string, { log }: Task): string => join(root, KILLS_FOLDER, log.nonce);

/** With `isUnderWay`, it only tells Pi why the command is dying. */
export function requestKill(root: string, task: Task, isUnderWay = false): void {
  makePrivateFolder(join(root, KILLS_FOLDER));
  writeFileSync(requestPath(root, task), isUnderWay ? UNDER_WAY : "", { mode: 0o600 });
}

export const isKillRequested = (root: string, task: Task): boolean => existsSync(requestPath(root, task));

/** Carries out `pi-bg kill` for the engine's tasks while subscribed. */
export function serveKillRequests(engine: SessionContext, files: Observable<string[]>): Observable<unknown> {
  const { root, clock, events, tasks } = engine;
  const killable = (): Task[] => tasks.all.filter((task) => isAlive(task.state) && !task.poolId);
  const whileAlive = files.pipe(mergeMap(killable));
  // If Pi was suspended, `pi-bg` has stopped the command itself, and the exit is the first that Pi hears of it.
  const atExit = events.pipe(
    filter(({ type }) => type === "started"),
    mergeMap(({ task }) => task.when(hasExited).pipe(map(() => task))),
  );
  async function carryOut(task: Task): Promise<void> {
    const isUnderWay = readFileSync(requestPath(root, task), "utf8") === UNDER_WAY;
    rmSync(requestPath(root, task), { force: true });
    if (isUnderWay) task.dispatch({ type: "stoppedFromOutside", kill: { reason: "killed by user" }, at: clock.now() });
    await killTask(engine, task, "user");
  }
  return merge(whileAlive, atExit).pipe(
    filter((task) => isKillRequested(root, task)),
    mergeMap((task) => carryOut(task).catch((error) => engine.logError("kill request", error))),
  );
}
