import type {
  BashOperations,
  MessageUpdateEvent,
  ToolExecutionEndEvent,
  ToolExecutionStartEvent,
  UserBashEvent,
} from "@earendil-works/pi-coding-agent";
import { awaitedPattern, isPoolId, mayReload } from "../engine/index.ts";
import { keepingAlive } from "../streams/time.ts";
import { bash } from "./bash.ts";
import { bashKill } from "./bash-kill.ts";
import { bashOutput } from "./bash-output.ts";
import { bashSend } from "./bash-send.ts";
import { bashTasks } from "./bash-tasks.ts";
import { bashWatch } from "./bash-watch.ts";
import { checkNotAborted, type ToolCall, type ToolContext } from "./calls/call.ts";
import { CallQueue, type QueuePlace } from "./calls/call-queue.ts";
import { EditOrder } from "./calls/edit-order.ts";
import type { Result } from "./calls/reply.ts";
import type { Arguments, ToolName } from "./definitions.ts";
import { userBashExec } from "./foreground/user-bash.ts";

type Tool<Name extends ToolName> = (context: ToolContext, call: ToolCall, args: Arguments<Name>) => Promise<Result>;

const EDITING_TOOLS = ["edit", "write"];
const STARTS_A_TASK = ["background", "server", "ready", "watcher", "stdin", "detach"];

const IMPLEMENTATIONS: { [Name in ToolName]: Tool<Name> } = {
  bash,
  bash_output: bashOutput,
  bash_tasks: bashTasks,
  bash_kill: bashKill,
  bash_watch: bashWatch,
  bash_send: bashSend,
};

/** Runs the model's calls, and the person's `!commands`. */
export class Toolbox {
  readonly #context: ToolContext;
  readonly #queue = new CallQueue();
  readonly #order = new EditOrder();

  constructor(context: ToolContext) {
    this.#context = context;
  }

  async execute<Name extends ToolName>(
    tool: Name,
    args: Arguments<Name>,
    call: Omit<ToolCall, keyof QueuePlace | "isDirect">,
  ): Promise<Result> {
    const edits = this.#order.editsBefore(call.id);
    if (edits.length > 0) await Promise.all(edits);
    const given = args as Partial<Arguments<"bash_kill"> & Arguments<"bash"> & Arguments<"bash_output">>;
    const { id, name, restart, signal, after = [] } = given;
    const isCommand = tool === "bash" && !STARTS_A_TASK.some((key) => key in given);
    const isRead = tool === "bash_output" || tool === "bash_tasks";
    const turn = isCommand ? this.#order.commandTurn() : isRead && this.#order.readTurn();
    const subject = id ?? name;
    const task = subject === undefined ? undefined : this.#context.engine.tasks.get(subject);
    const keys = [subject, task?.id, task?.name].filter((key) => key !== undefined);
    const twinKey = tool === "bash_kill" && !restart && task ? `${task.id} ${signal}` : undefined;
    const isDirect = !/\/\d+$/.test(call.id); // a script's calls have ids of the form parent/n
    const work = async (place: QueuePlace): Promise<Result> => {
      if (turn) await turn;
      // `bash_watch` adopts by itself, and says so.
      const named = [
        ...(id && tool !== "bash_watch" ? [id] : []),
        ...after.filter((key) => !place.startedEarlier(key)),
      ];
      for (const key of named) if (!isPoolId(key.toLowerCase())) await this.#context.engine.adopt(key);
      checkNotAborted(call); // it may have been queued behind the call that Esc ended
      this.#context.checkOwnsBash();
      return IMPLEMENTATIONS[tool](this.#context, { ...call, ...place, isDirect }, args);
    };
    const starts = tool === "bash" || Boolean(restart);
    const result = this.#queue.run(
      { keys, twinKey, starts, isCommand, isAboutAll: tool === "bash_tasks" && isDirect },
      work,
    );
    const waits = given.wait || (isRead && awaitedPattern(given));
    if (edits.length > 0 && waits && task && mayReload(task.spec)) this.#order.addVerdictWait(result);
    return keepingAlive(result);
  }

  /** The model takes a while to write its calls, and meanwhile their wrappers can start. */
  onCallBegun({ message }: MessageUpdateEvent): void {
    const parts = message.role === "assistant" ? message.content : [];
    const commands = parts.filter(
      (part) => part.type === "toolCall" && part.name === "bash" && !STARTS_A_TASK.some((key) => part.arguments?.[key]),
    );
    this.#context.engine.expectCommands(commands.length);
  }

  onTurnEnd(): void {
    this.#context.engine.expectCommands(0);
  }

  async onToolStart({ toolName, toolCallId, args }: ToolExecutionStartEvent): Promise<void> {
    const { engine } = this.#context;
    this.#order.announce(toolCallId, EDITING_TOOLS.includes(toolName));
    if (!EDITING_TOOLS.includes(toolName)) return;
    // As Pi reads it, with the @ that some models put in front.
    await engine.changes.begin(toolCallId, {
      path: engine.pathAt(String(args?.path).replace(/^@/, ""), engine.project),
    });
  }

  onToolEnd({ toolName, toolCallId, isError }: ToolExecutionEndEvent): void {
    if (EDITING_TOOLS.includes(toolName)) this.#context.engine.changes.end(toolCallId, isError);
    this.#order.finish(toolCallId);
  }

  /** How Pi is to run a `!command`. */
  userBash({ command, cwd, excludeFromContext }: UserBashEvent): BashOperations {
    return { exec: userBashExec(this.#context, { command, cwd, isPrivate: excludeFromContext }) };
  }
}
