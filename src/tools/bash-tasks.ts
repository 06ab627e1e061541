import {
  checkSuspended,
  findPorts,
  hasEnded,
  isAlive,
  isOfProject,
  type PoolEntry,
  servicesHere,
  type Task,
} from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { argumentsOf, serviceLines } from "../wording/services.ts";
import { wallSeconds } from "../wording/start.ts";
import { poolLine, taskLine } from "../wording/task.ts";
import { watchWords } from "../wording/watch.ts";
import { type ToolCall, type ToolContext, waitMs } from "./calls/call.ts";
import { newestRound, type Result, reply, shapeOf, statusFields } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";
import { awaitAnyJob } from "./reading/any-job.ts";

const POOL_LINES = 50;
const FINISHED_LINES = 5;

function poolShape({ record: { poolId, spec }, status, runtimeMs }: PoolEntry): object {
  const fields = { ...statusFields(status), wall_time_seconds: wallSeconds(runtimeMs), command: oneLine(spec.command) };
  return { task_id: poolId, pool_id: poolId, name: spec.name, ...fields };
}

/** Running first, then the newest few that have finished. */
function taskLines({ engine }: ToolContext): string[] {
  const { all, running } = engine.tasks;
  const endOf = ({ state }: Task): number => (hasEnded(state) ? state.endedAt : 0);
  const finished = all.filter((task) => !isAlive(task.state)).sort((a, b) => endOf(a) - endOf(b));
  const newest = finished.slice(-FINISHED_LINES);
  const lingering = all.filter(({ state }) => hasEnded(state) && isAlive(state));
  const watchOf = (task: Task): string => {
    const { watch = {}, watchSpent } = engine.bookmark(task);
    return watchWords(watchSpent ? { every: watch.every, mute: watch.mute } : watch);
  };
  const older = finished.length - newest.length;
  return [
    ...[...running, ...lingering, ...all.filter((task) => newest.includes(task))].map((task) =>
      taskLine(task, watchOf(task)),
    ),
    ...(older > 0 ? [`+${older} finished earlier`] : []),
    ...(all.length === 0 ? ["No background tasks."] : []),
  ];
}

export async function bashTasks(
  context: ToolContext,
  call: ToolCall,
  { wait }: Arguments<"bash_tasks">,
): Promise<Result> {
  const { engine } = context;
  const ms = waitMs(wait ?? 0);
  await engine.startsSettled();
  const waited = ms > 0 ? [await awaitAnyJob(context, call, ms), ""] : [];
  const looks = engine.tasks.all
    .filter(({ state }) => isAlive(state))
    .flatMap((task) => [findPorts(task).catch((error) => engine.logError("ports", error)), checkSuspended(task)]);
  const [{ entries, problems }] = await Promise.all([engine.pool(), ...looks]);
  const pool = entries.filter((entry) => isOfProject(engine, entry));
  const { stopped } = await servicesHere(engine, pool).catch((error) => {
    engine.logError("services", error);
    return { stopped: [] };
  });
  const tasks = engine.tasks.all;
  const lines = [
    ...waited,
    ...taskLines(context),
    ...(pool.length > 0 ? ["", "Other sessions' detached tasks (bash_watch adopts one):"] : []),
    ...pool.slice(0, POOL_LINES).map(poolLine),
    ...(pool.length > POOL_LINES ? [`+${pool.length - POOL_LINES} more`] : []),
    ...serviceLines(stopped, engine.project),
    ...problems.slice(0, POOL_LINES).map((problem) => `Skipped: ${oneLine(problem, 500)}`),
  ];
  const data = {
    tasks: tasks.map((task) => ({
      ...shapeOf(task),
      round: newestRound(engine, task),
      command: oneLine(task.spec.command),
    })),
    pool: pool.map(poolShape),
    services: stopped.map((service) => ({ ...argumentsOf(service, engine.project), location: service.location })),
  };
  return reply({ headline: lines.join("\n"), data });
}
