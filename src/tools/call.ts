import type { AgentToolUpdateCallback, ExtensionContext, ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import { defer, fromEvent, NEVER, type Observable, of } from "rxjs";
import type { Settings } from "../settings.ts";
import { isPoolId } from "../streams/task/records.ts";
import type { Session } from "../streams/task/session.ts";
import type { Task } from "../streams/task/task.ts";
import type { Shell } from "./shell.ts";

/** What every tool works with. */
export interface Workbench {
  readonly session: Session;
  readonly settings: Settings;
  readonly shell: Shell;
  /** Emits when the person sends a message during a run. */
  readonly typed: Observable<unknown>;
  canReadTasks(): boolean;
}

/** One call of a tool. */
export interface ToolCall {
  readonly id: string;
  readonly signal: AbortSignal | undefined;
  readonly onUpdate: AgentToolUpdateCallback<unknown> | undefined;
  readonly ctx: ExtensionToolContext;
  /** Made by the model itself. What a codemode script gets back, the model may never see. */
  readonly isDirect: boolean;
  /** Says which task the call has turned out to be about, so that later calls on that id wait for it. */
  claim(taskId: string): void;
}

export const isHeadless = ({ mode }: ExtensionContext): boolean => mode === "print" || mode === "json";

export const aborts = (signal: AbortSignal | undefined): Observable<unknown> =>
  defer(() => (signal?.aborted ? of(0) : signal ? fromEvent(signal, "abort") : NEVER));

export function findTask({ tasks }: Session, id: string): Task {
  if (!tasks.lookUp(id) && isPoolId(id.toLowerCase())) {
    throw new Error(
      `${id} is not one of this session's tasks. If bash_tasks lists it, adopt it with bash_watch first.`,
    );
  }
  return tasks.find(id);
}

export function checkRange(name: string, value: number | undefined, least: number, most: number): void {
  if (value && !(value >= least && value <= most)) {
    throw new Error(`Invalid ${name} ${value}: it must be from ${least} to ${most} seconds.`);
  }
}

/** Throws if more than one of `given` is set. */
export function checkAtMostOne(given: Record<string, unknown>): void {
  const set = Object.keys(given).filter((name) => given[name]);
  if (set.length > 1) throw new Error(`${set.join(" and ")} cannot be combined: use one of them.`);
}
