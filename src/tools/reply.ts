import { type AgentToolResult, DEFAULT_MAX_BYTES, DEFAULT_MAX_LINES } from "@earendil-works/pi-coding-agent";
import type { PageSize } from "../streams/log/page.ts";
import type { ReplyView } from "../streams/task/chat-details.ts";
import type { TaskState, TaskStatus } from "../streams/task/status.ts";
import type { Task } from "../streams/task/task.ts";
import type { TaskShape } from "./definitions.ts";

export type Result = AgentToolResult<unknown>;

export const PAGE: PageSize = { maxLines: DEFAULT_MAX_LINES, maxBytes: DEFAULT_MAX_BYTES };

export interface Reply {
  /** What happened. The person sees this and the output; the rest is for the model. */
  readonly headline: string;
  readonly advice?: string | undefined;
  /** A line above the output. */
  readonly caption?: string | undefined;
  readonly output?: string | undefined;
  readonly footer?: string | undefined;
  readonly data: object;
  readonly isError?: boolean | undefined;
  readonly details?: object | undefined;
}

export function reply({ headline, advice, caption, output = "", footer, data, isError, details }: Reply): Result {
  const head = [advice ? `${headline} ${advice}` : headline, caption].filter(Boolean).join("\n");
  const body = output.replace(/\n$/, "");
  const text = head + (output ? `\n${body}` : "") + (footer ? `\n\n${footer}` : "");
  const view: ReplyView = { headline, outputAt: head.length + 1, outputLength: body.length };
  return {
    content: [{ type: "text", text }],
    details: { ...details, view },
    structuredContent: JSON.parse(JSON.stringify(data)), // without the fields that are undefined
    ...(isError && { isError }),
  };
}

export const wallSeconds = (ms: number): number => Math.round(ms / 100) / 10;

export const stateFields = (state: TaskState): Pick<TaskShape, "state" | "exit_code" | "reason"> => ({
  state: state.kind,
  exit_code: state.kind === "exited" ? state.code : undefined,
  reason: state.kind === "killed" ? state.reason : undefined,
});

export function shapeOf(task: Task, { state, ports, leftovers }: TaskStatus = task.status): TaskShape {
  return {
    task_id: task.id,
    name: task.name,
    ...stateFields(state),
    wall_time_seconds: wallSeconds(task.runtimeMs),
    location: task.location,
    pool_id: task.poolId,
    ports: ports.length > 0 ? [...ports] : undefined,
    left_processes: leftovers || undefined,
  };
}
