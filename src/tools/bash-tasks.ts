import { checkSuspended, findPorts, isAlive, type PoolEntry } from "../streams/task/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { wallSeconds } from "../wording/start.ts";
import { poolLine, taskLine } from "../wording/task.ts";
import type { ToolCall, ToolContext } from "./call.ts";
import { type Result, reply, shapeOf, statusFields } from "./reply.ts";

const POOL_LINES = 50;

function poolShape({ record: { poolId, spec }, status, runtimeMs }: PoolEntry): object {
  const fields = { ...statusFields(status), wall_time_seconds: wallSeconds(runtimeMs), command: oneLine(spec.command) };
  return { task_id: poolId, pool_id: poolId, name: spec.name, ...fields };
}

export async function bashTasks({ engine }: ToolContext, { ctx }: ToolCall): Promise<Result> {
  const looks = engine.tasks.all
    .filter(({ state }) => isAlive(state))
    .flatMap((task) => [findPorts(task).catch((error) => engine.logError("ports", error)), checkSuspended(task)]);
  const [{ entries, problems }] = await Promise.all([engine.pool(), ...looks]);
  const tasks = engine.tasks.all;
  const pool = entries.filter(({ record }) => record.spec.cwd === ctx.cwd);
  const lines = [
    ...(tasks.length > 0 ? tasks.map(taskLine) : ["No background tasks."]),
    ...(pool.length > 0 ? ["", "Other sessions' detached tasks (bash_watch adopts one):"] : []),
    ...pool.slice(0, POOL_LINES).map(poolLine),
    ...(pool.length > POOL_LINES ? [`+${pool.length - POOL_LINES} more`] : []),
    ...problems.slice(0, POOL_LINES).map((problem) => `Skipped: ${oneLine(problem, 500)}`),
  ];
  const data = {
    tasks: tasks.map((task) => ({ ...shapeOf(task), command: oneLine(task.spec.command) })),
    pool: pool.map(poolShape),
  };
  return reply({ headline: lines.join("\n"), data });
}
