// A task as data, in the tools' structured results and in `pi-bg ls --json`.
import { hasLeftovers, type Status, statusOf, type Task, type TaskState } from "../engine/index.ts";
import { wallSeconds } from "./start.ts";

export const statusFields = (status: Status) => ({
  state: status.kind,
  exit_code: status.kind === "exited" ? status.code : undefined,
  reason: status.kind === "killed" ? status.reason : undefined,
});

export function shapeOf(task: Task, state: TaskState = task.state) {
  return {
    task_id: task.id,
    name: task.name,
    ...statusFields(statusOf(state)),
    wall_time_seconds: wallSeconds(task.runtimeMs),
    location: task.location,
    pool_id: task.poolId,
    ports: state.ports.length > 0 ? [...state.ports] : undefined,
    left_processes: hasLeftovers(state) || undefined,
  };
}
