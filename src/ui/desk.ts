import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Observable } from "rxjs";
import type { Session } from "../streams/task/session.ts";
import type { Task } from "../streams/task/task.ts";

/** What the person's views work with. Starting a command takes Pi's shell, which the tools own. */
export interface Desk {
  readonly session: Session;
  /** Emits when this load of the extension ends, after which Pi's context is stale. */
  readonly closing: Observable<unknown>;
  run(command: string, ctx: ExtensionContext): Promise<Task>;
  restart(task: Task, ctx: ExtensionContext): Promise<Task>;
}
