import type { AgentToolUpdateCallback, ExtensionContext, ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import type { Observable } from "rxjs";
import { type Engine, isPoolId, type Stack, type Task } from "../../engine/index.ts";
import { startAdvice } from "../../wording/start.ts";
import { unknownTaskError } from "../../wording/task.ts";
import type { Shell } from "../starting/shell.ts";
import type { QueuePlace } from "./call-queue.ts";

const MAX_WAIT_SECONDS = 300;

/** The settings that the tools obey, besides the engine's. */
interface ToolSettings {
  readonly promoteAfterSeconds: number;
  readonly headlessWaitSeconds: number;
  readonly allowInput: boolean | "ask";
}

/** What every tool works with. */
export interface ToolContext {
  readonly engine: Engine;
  readonly settings: ToolSettings;
  readonly shell: Shell;
  /** Emits when the person sends a message during a run. */
  readonly messages: Observable<unknown>;
  canReadTasks(): boolean;
  /** Throws if another extension provides `bash`, which may be a sandbox that we must not go round. */
  checkOwnsBash(): void;
  /** Tells the person, once. */
  warn(message: string): void;
}

/** One call of a tool. */
export interface ToolCall extends QueuePlace {
  readonly id: string;
  readonly signal: AbortSignal | undefined;
  readonly onUpdate: AgentToolUpdateCallback<unknown> | undefined;
  readonly ctx: ExtensionToolContext;
  /** Made by the model itself. What a codemode script gets back, the model may never see. */
  readonly isDirect: boolean;
  /** The project's stack, for a start that has a name. */
  readonly stack?: Stack | undefined;
}

export const isHeadless = ({ mode }: ExtensionContext): boolean => mode === "print" || mode === "json";

export const adviceOnStart = ({ engine, settings }: ToolContext, { ctx }: ToolCall, task: Task): string =>
  startAdvice(task.facts, engine.tasks.twinOf(task)?.facts, isHeadless(ctx) ? settings.headlessWaitSeconds : undefined);

/** Called before each step that changes something, since Esc may have come while the call waited. */
export function checkNotAborted({ signal }: Pick<ToolCall, "signal">): void {
  if (signal?.aborted) throw new Error("Command aborted");
}

export function taskOf({ engine }: ToolContext, id: string): Task {
  const task = engine.tasks.get(id);
  if (task) return task;
  if (isPoolId(id.toLowerCase())) {
    throw new Error(
      `${id} is not one of this session's tasks. If bash_tasks lists it, adopt it with bash_watch first.`,
    );
  }
  throw unknownTaskError(id, engine.tasks.all);
}

/** The ids and names in `"types|tests"`. No name holds a `|`. */
export const idsIn = (id: string): string[] => id.split("|").flatMap((one) => one.trim() || []);

export const meansAll = ({ tasks }: Engine, id: string): boolean => id.trim() === "*" && !tasks.get(id);

/** The tasks that `id` lists, or those of which something runs for `"*"`. `undefined` if it is one task's. */
export function severalOf(context: ToolContext, id: string): Task[] | undefined {
  if (meansAll(context.engine, id)) return context.engine.tasks.all.filter(({ facts }) => facts.isAlive);
  return id.includes("|") && idsIn(id).length > 0
    ? [...new Set(idsIn(id).map((one) => taskOf(context, one)))]
    : undefined;
}

export function checkCount(name: string, value: number | undefined, most = Number.MAX_SAFE_INTEGER): void {
  if (value && !(Number.isInteger(value) && value >= 1 && value <= most)) {
    const range = most === Number.MAX_SAFE_INTEGER ? "1 or more" : `from 1 to ${most}`;
    throw new Error(`Invalid ${name} ${value}: it must be a whole number, ${range}.`);
  }
}

/** A longer wait is cut to 300 s. */
export function waitMs(seconds: number): number {
  if (!(seconds >= 0)) throw new Error(`Invalid wait ${seconds}: it must be from 0 to ${MAX_WAIT_SECONDS} seconds.`);
  return Math.min(seconds, MAX_WAIT_SECONDS) * 1000;
}

/** Throws if more than one of `given` is set. */
export function checkAtMostOne(given: Record<string, unknown>): void {
  const set = Object.keys(given).filter((name) => given[name]);
  if (set.length > 1) throw new Error(`${set.join(" and ")} cannot be combined: use one of them.`);
}

/** Permission gates see only `bash`, so typed input and restarts have the `allowInput` setting instead. */
export async function checkAllowed(
  { settings }: ToolContext,
  call: ToolCall,
  question: string,
  detail: string,
): Promise<void> {
  const { ctx, signal } = call;
  if (settings.allowInput === true) return;
  if (settings.allowInput === false) {
    throw new Error(
      "Refused: the allowInput setting is false, so tasks take no input or restart. Use a new bash call.",
    );
  }
  if (!ctx.hasUI) throw new Error('Refused: the allowInput setting is "ask", and there is nobody to ask in this mode.');
  if (!(await ctx.ui.confirm(question, detail, signal && { signal }))) throw new Error("The user declined.");
}
