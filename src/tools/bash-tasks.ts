import { poolOf } from "../streams/task/following.ts";
import type { PoolEntry } from "../streams/task/pool.ts";
import { poolLine, taskLine } from "../streams/task/words.ts";
import { oneLine } from "../streams/text/clean.ts";
import type { ToolCall, Workbench } from "./call.ts";
import { type Result, reply, shapeOf, stateFields, wallSeconds } from "./reply.ts";

const POOL_LINES = 50;

function poolShape({ record: { poolId, spec }, state, runtimeMs }: PoolEntry): object {
  const fields = { ...stateFields(state), wall_time_seconds: wallSeconds(runtimeMs), command: oneLine(spec.command) };
  return { task_id: poolId, pool_id: poolId, name: spec.name, ...fields };
}

export async function bashTasks({ session }: Workbench, { ctx }: ToolCall): Promise<Result> {
  const findPorts = session.tasks.all.map((task) => task.findPorts().catch((error) => session.absorb("ports", error)));
  const [{ entries, problems }] = await Promise.all([poolOf(session), ...findPorts]);
  const tasks = session.tasks.all;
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
