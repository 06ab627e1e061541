import type { AgentToolUpdateCallback, ExtensionContext, ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import type { Observable } from "rxjs";
import { awaitedPattern, type Engine, isPoolId, type Pattern, type Task } from "../../engine/index.ts";
import type { Settings } from "../../pi/settings.ts";
import { regexMatcher } from "../../streams/text/line-matcher.ts";
import { findTask } from "../../wording/names.ts";
import { startAdvice } from "../../wording/start.ts";
import type { Shell } from "../starting/shell.ts";
import type { QueuePlace } from "./call-queue.ts";

const MAX_WAIT_SECONDS = 300;

/** What every tool works with. */
export interface ToolContext {
  readonly engine: Engine;
  readonly settings: Settings;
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
}

export const isHeadless = ({ mode }: ExtensionContext): boolean => mode === "print" || mode === "json";

export const adviceOnStart = ({ engine, settings }: ToolContext, { ctx }: ToolCall, task: Task): string =>
  startAdvice(engine, task, isHeadless(ctx) ? settings.headlessWaitSeconds : undefined);

/** Called before each step that changes something, since Esc may have come while the call waited. */
export function checkNotAborted({ signal }: Pick<ToolCall, "signal">): void {
  if (signal?.aborted) throw new Error("Command aborted");
}

export function taskOf({ engine }: ToolContext, id: string): Task {
  if (!engine.tasks.get(id) && isPoolId(id.toLowerCase())) {
    throw new Error(
      `${id} is not one of this session's tasks. If bash_tasks lists it, adopt it with bash_watch first.`,
    );
  }
  return findTask(engine, id);
}

export function checkRange(name: string, value: number | undefined, least: number, most: number): void {
  if (value && !(value >= least && value <= most)) {
    throw new Error(`Invalid ${name} ${value}: it must be from ${least} to ${most} seconds.`);
  }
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

/** What a call waits for, if anything. Throws if it is not valid. */
export function checkedPattern(args: { waitFor?: string; waitForRegex?: string }): Pattern | undefined {
  checkAtMostOne({ waitFor: args.waitFor, waitForRegex: args.waitForRegex });
  if (args.waitForRegex) regexMatcher(args.waitForRegex, "waitForRegex");
  return awaitedPattern(args);
}

/** Throws if more than one of `given` is set. */
export function checkAtMostOne(given: Record<string, unknown>): void {
  const set = Object.keys(given).filter((name) => given[name]);
  if (set.length > 1) throw new Error(`${set.join(" and ")} cannot be combined: use one of them.`);
}
