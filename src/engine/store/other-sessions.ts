import { oneLine } from "../../streams/text/clean.ts";
import { bookmarkOf } from "../attention/bookmarks.ts";
import type { SessionContext } from "../context.ts";
import { hasName } from "../task/registry.ts";
import { hasEnded } from "../task/state.ts";
import type { Task } from "../task/task.ts";
import { listPool, type Pool, taskFromPool } from "./pool.ts";

/** For this long after an exit, a kill's reason may still be recorded, and outrank it. */
const SETTLED_MS = 5000;

/** The detached tasks that other sessions have left. */
export class OtherSessions {
  readonly #context: SessionContext;
  /** Those that are long over need no second look. */
  readonly #settled = new Map<string, Task>();

  constructor(context: SessionContext) {
    this.#context = context;
  }

  /** The detached tasks that this session does not follow. */
  pool(): Promise<Pool> {
    const followed = new Set(this.#context.tasks.known.map(({ poolId }) => poolId));
    return listPool(this.#context.root, async (poolId) => {
      if (followed.has(poolId)) return undefined;
      const task = this.#settled.get(poolId) ?? (await taskFromPool(this.#context, poolId));
      if (task && hasEnded(task.state) && task.clock.now() - task.state.endedAt > SETTLED_MS)
        this.#settled.set(poolId, task);
      return task;
    });
  }

  /** Those of them that belong to this session's folder. */
  async here(): Promise<Pool> {
    const { tasks, problems } = await this.pool();
    return { tasks: tasks.filter(({ facts }) => facts.project === this.#context.project), problems };
  }

  /** The one that `name` means, unless this session has its own. A finished one counts only if nothing else has the name. */
  async named(name: string, mustRun = false): Promise<Task | undefined> {
    const own = this.#context.tasks.get(name);
    const isFromEarlierRun = own && bookmarkOf(this.#context.attention.state, own).isRecalled && hasName(own, name);
    if (own && !isFromEarlierRun && !mustRun) return undefined;
    const named = (await this.here()).tasks.filter((task) => hasName(task, name));
    const running = named.filter(({ state }) => !hasEnded(state));
    if (running.length <= 1) return running[0] ?? (mustRun || own ? undefined : named[0]);
    const ids = running.map(({ id }) => id).join(", ");
    throw new Error(`Several detached tasks are named "${oneLine(name, 80)}": ${ids}. Adopt one by its id.`);
  }
}
