import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Observable } from "rxjs";
import type { Engine, Service, Task, TaskSpec } from "../engine/index.ts";

/** What the person's views work with. Starting a command takes Pi's shell, which the tools own. */
export interface UiContext {
  readonly engine: Engine;
  /** The key that moves a command to the background. */
  readonly shortcut: string;
  /** Emits when this load of the extension ends, after which Pi's context is stale. */
  readonly closing: Observable<unknown>;
  run(spec: Omit<TaskSpec, "cwd">, ctx: ExtensionContext): Promise<Task>;
  startService(service: Service, needs: readonly Task[], ctx: ExtensionContext): Promise<Task>;
  restart(task: Task, ctx: ExtensionContext): Promise<Task>;
}
