// A log file that is someone else's, as a task for the person's views. No engine lists it, so no policy, gzip, sweep
// or notice ever reaches it.

import { statSync } from "node:fs";
import { lastValueFrom, type Observable, reduce } from "rxjs";
import { isGzipped } from "../../streams/log/inflate.ts";
import { type TailOptions, tailFile } from "../../streams/log/tail-file.ts";
import type { Chunk } from "../../streams/shapes.ts";
import type { EngineContext } from "../context.ts";
import { Task } from "../task/task.ts";
import { NO_PROCESS, replay } from "./stored-task.ts";
import { type Extent, TaskLog } from "./task-log.ts";

/** It has none of our markers, may be rotated, and if gzipped has no index. */
class OutsideLog extends TaskLog {
  #inflated: Extent | undefined;

  override chunks(options: TailOptions): Observable<Chunk> {
    return tailFile(this.path, { keepAlive: false, ...options });
  }

  override async extent(): Promise<Extent> {
    if (!isGzipped(this.path)) return super.extent();
    const modifiedAt = statSync(this.path).mtimeMs;
    if (this.#inflated?.modifiedAt === modifiedAt) return this.#inflated;
    const size = this.chunks({ follow: false }).pipe(reduce((sum, { bytes }) => sum + bytes.length, 0));
    this.#inflated = { size: await lastValueFrom(size), modifiedAt };
    return this.#inflated;
  }
}

/** Rejects, naming the cause, unless `path` is a file that can be read. */
export async function outsideFile(context: EngineContext, id: string, path: string, name?: string): Promise<Task> {
  const { clock, sessionId, project } = context;
  await lastValueFrom(tailFile(path, { from: "end", follow: false }), { defaultValue: undefined });
  const task = new Task(id, { command: path, cwd: project }, new OutsideLog(path, ""), clock);
  const stored = { isCurrent: true, listedAt: clock.now(), graceMs: 0, isFile: true } as const;
  // The views date old lines between the start and the last write. A copy can be younger than what it holds.
  const { birthtimeMs, mtimeMs } = statSync(path);
  const startedAt = birthtimeMs <= mtimeMs ? Math.floor(birthtimeMs) : 0;
  return replay(task, { name, startedBy: "user", sessionId, project, stored }, { execution: NO_PROCESS }, startedAt);
}
