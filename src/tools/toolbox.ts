import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Task } from "../streams/task/task.ts";
import { keepingAlive } from "../streams/time.ts";
import { bash, checkCommand } from "./bash.ts";
import { bashKill } from "./bash-kill.ts";
import { bashOutput } from "./bash-output.ts";
import { bashSend } from "./bash-send.ts";
import { bashTasks } from "./bash-tasks.ts";
import { bashWatch } from "./bash-watch.ts";
import type { ToolCall, Workbench } from "./call.ts";
import type { Arguments, ToolName } from "./definitions.ts";
import { Lanes } from "./lanes.ts";
import type { Result } from "./reply.ts";
import { restartTask } from "./restart.ts";

type Tool<Name extends ToolName> = (bench: Workbench, call: ToolCall, args: Arguments<Name>) => Promise<Result>;

const IMPLEMENTATIONS: { [Name in ToolName]: Tool<Name> } = {
  bash,
  bash_output: bashOutput,
  bash_tasks: bashTasks,
  bash_kill: bashKill,
  bash_watch: bashWatch,
  bash_send: bashSend,
};

/** Runs the model's calls, and the starts that the person asks for. */
export class Toolbox {
  readonly #bench: Workbench;
  readonly #lanes = new Lanes();

  constructor(bench: Workbench) {
    this.#bench = bench;
  }

  execute<Name extends ToolName>(
    tool: Name,
    args: Arguments<Name>,
    call: Omit<ToolCall, "claim" | "isDirect">,
  ): Promise<Result> {
    const { id, name, restart, signal } = args as Partial<Arguments<"bash_kill"> & Arguments<"bash">>;
    const subject = id ?? name;
    const task = subject === undefined ? undefined : this.#bench.session.tasks.lookUp(subject);
    const keys = [subject, task?.id, task?.name].filter((key) => key !== undefined);
    const twinKey = tool === "bash_kill" && !restart && task ? `${task.id} ${signal}` : undefined;
    const isDirect = !/\/\d+$/.test(call.id); // a script's calls have ids of the form parent/n
    const work = (claim: ToolCall["claim"]): Promise<Result> =>
      IMPLEMENTATIONS[tool](this.#bench, { ...call, isDirect, claim }, args);
    return keepingAlive(this.#lanes.run(keys, work, twinKey));
  }

  async runForUser(command: string, ctx: ExtensionContext): Promise<Task> {
    checkCommand(command);
    const { session, shell } = this.#bench;
    const spec = { command, cwd: ctx.cwd };
    return this.#introduce(await session.start(spec, () => shell.plan(spec, ctx)).task);
  }

  async restartForUser(task: Task, ctx: ExtensionContext): Promise<Task> {
    return this.#introduce(await restartTask(this.#bench, task, { ctx, reason: "killed by user" }));
  }

  /** The model hears, with its next request, of a task that it did not start. */
  #introduce(task: Task): Task {
    const news = { kind: "reminder" } as const;
    task.startedByUser = true;
    if (!task.status.exiting) this.#bench.session.outbox.post({ task, kind: "reminder", held: true, news });
    return task;
  }
}
