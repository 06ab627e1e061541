import { measureUsage, type Task } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { listedShapeOf } from "../wording/shape.ts";
import { taskLine } from "../wording/task.ts";
import { watchWords } from "../wording/watch.ts";
import { type ToolCall, type ToolContext, waitMs } from "./calls/call.ts";
import { footerOf, type Result, reply } from "./calls/reply.ts";
import type { Arguments } from "./definitions.ts";
import { awaitAnyJob } from "./reading/any-job.ts";
import { startable } from "./starting/startable.ts";

const POOL_LINES = 50;
const FINISHED_LINES = 5;

/** Running first, then the newest few that have finished. */
function taskLines({ engine }: ToolContext): string[] {
  const { all, running } = engine.tasks;
  const finished = all
    .filter(({ facts }) => !facts.isAlive)
    .sort((a, b) => Number(a.facts.endedAt) - Number(b.facts.endedAt));
  const newest = finished.slice(-FINISHED_LINES);
  const lingering = all.filter(({ facts }) => facts.hasEnded && facts.isAlive);
  const watchOf = (task: Task): string => {
    const { watch = {}, watchSpent } = engine.reads.bookmark(task);
    return watchWords(watchSpent ? { every: watch.every, mute: watch.mute } : watch);
  };
  const older = finished.length - newest.length;
  return [
    ...[...running, ...lingering, ...all.filter((task) => newest.includes(task))].map((task) =>
      taskLine(task.facts, engine.clock.now(), watchOf(task)),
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
  const alive = engine.tasks.all.filter(({ facts }) => facts.isAlive);
  const looks = alive.flatMap((task) => [engine.inspect(task), measureUsage(task)]);
  const { tasks: pool, problems } = await engine.others.here();
  await Promise.all([...looks, ...pool.map(measureUsage)]);
  const { lines: offers, ...toStart } = await startable(engine, pool);
  const tasks = engine.tasks.all;
  const lines = [
    ...waited,
    ...taskLines(context),
    ...(pool.length > 0 ? ["", "Other sessions' detached tasks:"] : []),
    ...pool.slice(0, POOL_LINES).map(({ facts }) => taskLine(facts, engine.clock.now())),
    ...(pool.length > POOL_LINES ? [`+${pool.length - POOL_LINES} more`] : []),
    ...problems.slice(0, POOL_LINES).map((problem) => `Skipped: ${oneLine(problem, 500)}`),
  ];
  const data = {
    tasks: tasks.map(({ facts }) => listedShapeOf(facts)),
    pool: pool.map(({ facts }) => listedShapeOf(facts)),
    ...toStart,
  };
  return reply({
    headline: lines.join("\n"),
    footer: footerOf(pool.length > 0 && "bash_watch adopts one.", ...offers),
    data,
  });
}
