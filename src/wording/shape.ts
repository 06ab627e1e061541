// A task's facts as data, in the tools' structured results and in `pi-bg ls --json`.
import type { TaskFacts } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { wallSeconds } from "./start.ts";

export function shapeOf({
  id,
  name,
  status,
  runtimeMs,
  location,
  poolId,
  ports,
  hasLeftovers,
  standing,
  spec,
  restarts,
}: TaskFacts) {
  const { round, isFresh } = standing;
  return {
    task_id: id,
    name,
    state: status.kind,
    exit_code: status.kind === "exited" ? status.code : undefined,
    reason: status.kind === "killed" ? status.reason : undefined,
    wall_time_seconds: wallSeconds(runtimeMs),
    location,
    pool_id: poolId,
    ports: ports.length > 0 ? [...ports] : undefined,
    left_processes: hasLeftovers || undefined,
    restarts: spec.respawn ? restarts : undefined,
    round: round && { number: round.number, verdict: round.verdict, fresh: isFresh },
  };
}

/** For a list, where the reader may not know the command. */
export const listedShapeOf = (facts: TaskFacts) => ({
  ...shapeOf(facts),
  command: oneLine(facts.spec.command),
  pid: facts.usage?.largest.pid,
  cpu_percent: facts.usage?.cpuPercent,
  memory_bytes: facts.usage?.memoryBytes,
});
