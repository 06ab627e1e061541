import { setImmediate as nextTurn } from "node:timers/promises";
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
import { checkNotAborted, idsIn, meansAll, type ToolCall, type ToolContext } from "./calls/call.ts";
import { CallQueue, type QueuePlace } from "./calls/call-queue.ts";
import { EditOrder } from "./calls/edit-order.ts";
import type { Draft, Result } from "./calls/reply.ts";
import type { Arguments, ToolName } from "./definitions.ts";
import { userBashExec } from "./foreground/user-bash.ts";

type Tool<Name extends ToolName> = (context: ToolContext, call: ToolCall, args: Arguments<Name>) => Promise<Draft>;

const EDITING_TOOLS = ["edit", "write"];
const STARTS_A_TASK = ["background", "server", "ready", "watcher", "stdin", "respawn", "detach"];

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
  #lastStackRead: Promise<unknown> = Promise.resolve();
  readonly #atWork = new Map<Promise<unknown>, ToolName>();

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
    const { engine } = this.#context;
    // Reading the stack takes a moment, in which no later call may overtake this one.
    const stackRead = this.#lastStackRead.then(() =>
      tool === "bash" && name ? engine.stacks.declared().catch(() => undefined) : undefined,
    );
    this.#lastStackRead = stackRead;
    const stack = await stackRead;
    const isCommand = tool === "bash" && !STARTS_A_TASK.some((key) => key in given);
    const isRead = tool === "bash_output" || tool === "bash_tasks";
    const turn = isCommand && this.#order.commandTurn();
    const isAll = id !== undefined && meansAll(engine, id);
    const subjects = isAll ? engine.tasks.running.map((task) => task.id) : idsIn(id ?? name ?? "");
    const tasks = subjects.flatMap((subject) => engine.tasks.get(subject) ?? []);
    const keys = [...subjects, ...tasks.flatMap((task) => [task.id, task.name ?? task.id])];
    const twinKey =
      tool === "bash_kill" && !restart && subjects.length === 1 && !isAll && tasks[0]
        ? `${tasks[0].id} ${signal}`
        : undefined;
    const waits = given.wait || (isRead && awaitedPattern(given));
    // A command after a kill most often checks on it, or wants its port. A plain read wants what the earlier calls cause.
    const comesAfter = (other: ToolName): boolean =>
      tool === "bash" ? other === "bash_kill" : tool === "bash_output" && !waits && isDirect;
    const isDirect = !/\/\d+$/.test(call.id); // a script's calls have ids of the form parent/n
    const earlier = [...this.#atWork].flatMap(([result, other]) => (comesAfter(other) ? [result] : []));
    const work = async (place: QueuePlace): Promise<Draft> => {
      if (turn) await turn;
      if (earlier.length > 0) await Promise.allSettled(earlier);
      // `bash_watch` adopts by itself, and says so.
      const named = [
        ...(id && !isAll && tool !== "bash_watch" ? subjects : []),
        ...after.filter((key) => !place.startedEarlier(key)),
      ];
      for (const key of named) if (!isPoolId(key.toLowerCase())) await engine.adopt(key);
      checkNotAborted(call); // it may have been queued behind the call that Esc ended
      this.#context.checkOwnsBash();
      return IMPLEMENTATIONS[tool](this.#context, { ...call, ...place, isDirect, stack }, args);
    };
    const starts = tool === "bash" || Boolean(restart);
    const isAboutAll = isAll || (tool === "bash_tasks" && isDirect);
    const usesVerdict = isRead || after.length > 0;
    const result = this.#queue.run({ keys, twinKey, starts, isCommand, isAboutAll, usesVerdict }, work);
    if (edits.length > 0 && waits && tasks.some(({ spec }) => mayReload(spec))) this.#order.addVerdictWait(result);
    this.#atWork.set(result, tool);
    const { refresh, ...done } = await keepingAlive(result).finally(() => this.#atWork.delete(result));
    if (!refresh || !isDirect) return done;
    // The model gets a response's results together, so this one may as well be the newest that it can be.
    for (await nextTurn(); this.#atWork.size > 0; await nextTurn()) await Promise.allSettled(this.#atWork.keys());
    return keepingAlive(refresh());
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
