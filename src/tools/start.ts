import { concatMap, filter, type Observable, tap } from "rxjs";
import { messageOf } from "../streams/errors.ts";
import { guarded } from "../streams/guarded.ts";
import {
  awaitTask,
  findPorts,
  hasEnded,
  hasFailed,
  killReasonOf,
  outputSettles,
  type Planner,
  portOpens,
  questionAsked,
  type Starting,
  type StartOptions,
  statusOf,
  type Task,
  type TaskSpec,
  textAppears,
} from "../streams/task/index.ts";
import { logLimitWords } from "../wording/log.ts";
import { checkNameIsFree } from "../wording/names.ts";
import { waitingWords } from "../wording/prompt.ts";
import { appeared, movedToBackground, neverAppeared, wallSeconds } from "../wording/start.ts";
import { label, portWords, stateWords } from "../wording/task.ts";
import { type Answer, takeAnswer } from "./answer.ts";
import { adviceOnStart, type ToolCall, type ToolContext } from "./call.ts";
import { promotions } from "./promotion.ts";
import type { Reply } from "./reply.ts";

const SERVER_WAIT_MS = 30_000;
const STDIN_WAIT_MS = 2000;
const LEAVING_MS = 500;

/** A reply in the shape of `bash`'s structured result. */
export interface StartReply extends Reply {
  readonly data: { readonly output: string } & Record<string, unknown>;
}

/** Starts a task, unless its name is taken or there are too many. */
export function startTask(
  { engine, settings }: ToolContext,
  spec: TaskSpec,
  plan: Planner,
  options?: StartOptions,
): Starting {
  if (spec.name) checkNameIsFree(engine, spec.name);
  if (engine.activeCount >= settings.maxTasks) {
    throw new Error(`Too many running tasks: the limit (maxTasks) is ${settings.maxTasks}. Wait for one, or kill one.`);
  }
  return engine.start(spec, plan, options);
}

function readiness(task: Task): { probe: Observable<{ kind: string }>; ms: number | undefined } {
  const { waitFor, server } = task.spec;
  const ms = server ? SERVER_WAIT_MS : waitFor ? undefined : STDIN_WAIT_MS;
  if (waitFor) return { ms, probe: textAppears(task.log.follow(0, task.ended), waitFor) };
  if (server && !task.location) return { ms, probe: portOpens(task) };
  return { ms, probe: outputSettles(task, { from: 0, echoedLines: 0, patienceMs: ms ?? STDIN_WAIT_MS }) };
}

function runningWords(task: Task, sign: string): string {
  const { waitFor = "", server } = task.spec;
  const { ports } = task.state;
  const listening = ports.length > 0 ? `, ${portWords(ports)}` : "";
  if (sign === "promoted") return movedToBackground(task);
  if (sign === "matched")
    return `${appeared(waitFor, task.runtimeMs)}; it keeps running as task ${label(task)}${listening}.`;
  if (sign === "late" && server && !task.location && !listening) {
    return `Task ${label(task)} is still running after ${SERVER_WAIT_MS / 1000} s, and listens on no port.`;
  }
  const blind = server && task.location ? " Its ports cannot be seen from here." : "";
  return `Task ${label(task)} is running${listening}.${blind}`;
}

function dataOf(task: Task, answer?: Answer): StartReply["data"] {
  const status = answer && statusOf(answer.state);
  return {
    output: answer?.output ?? "",
    truncated: Boolean(answer?.skipped),
    exit_code: status?.kind === "exited" ? status.code : undefined,
    wall_time_seconds: wallSeconds(task.runtimeMs),
    task_id: task.id,
    pool_id: task.poolId,
    ports: answer?.state.ports.length ? answer.state.ports : undefined,
  };
}

/** Pi aborts the call for a quit or a switch as it does for Esc, and only afterwards says that the session ends. */
function killUnlessLeaving({ engine }: ToolContext, task: Task): void {
  const kill = engine.clock.after(LEAVING_MS).pipe(
    filter(() => !engine.isClosed && !hasEnded(task.state)),
    concatMap(() => engine.stop(task, { reason: "killed by user", signal: "SIGKILL" })),
    filter(() => hasEnded(task.state)),
    tap(() => engine.attention.dispatch({ type: "endShown", task, at: engine.clock.now() })),
  );
  guarded(kill, "abort", engine.logError);
}

/** Waits for a task that has just been started, as its options ask, and words the result. */
export async function reportStart(context: ToolContext, call: ToolCall, task: Task): Promise<StartReply> {
  const { engine } = context;
  const { waitFor, server, stdin, timeout } = task.spec;
  if (!waitFor && !server && !stdin) {
    const advice = adviceOnStart(context, call, task);
    return { headline: `Started background task ${label(task)}.`, advice, data: dataOf(task) };
  }

  const { probe, ms } = readiness(task);
  const { kind: sign } = await awaitTask(task, [probe, questionAsked(task, engine)], {
    ms,
    abort: call.signal,
    promotions: promotions(context, call, task).pipe(filter((by) => by !== "timer" || Boolean(waitFor))),
  });
  let interruption = sign === "aborted" ? "Command aborted" : undefined;
  if (interruption && task.poolId) killUnlessLeaving(context, task);
  else if (interruption) {
    await engine.stop(task, { reason: "killed by user", signal: "SIGKILL" }).catch((error) => {
      interruption += `, but task ${label(task)} could not be stopped: ${messageOf(error)}`;
    });
  } else if (server && sign !== "listening") await findPorts(task).catch(() => []);

  const answer = await takeAnswer(context, call, task);
  const { state, output, footer } = answer;
  const missed = waitFor && sign !== "matched" ? neverAppeared(waitFor) : undefined;
  if (hasEnded(state) && killReasonOf(state) === "timed out" && timeout) {
    interruption ??= `Command timed out after ${timeout} seconds`;
  }
  if (interruption) {
    const remarks = [missed, `It is listed as task ${label(task)}.`].filter(Boolean).join("\n");
    throw new Error([output.trimEnd(), footer, interruption, remarks].filter(Boolean).join("\n\n"));
  }

  const body = { output: output || (answer.caption ? "" : "(no output)"), footer, data: dataOf(task, answer) };
  if (!hasEnded(state)) {
    const advice = [missed, waitingWords(task, output), adviceOnStart(context, call, task)].filter(Boolean).join(" ");
    return { ...body, headline: runningWords(task, sign), advice, caption: answer.caption ?? "Output so far:" };
  }
  return {
    ...body,
    headline: `Task ${label(task)} ${stateWords(state, task.runtimeMs)}.`,
    advice: [missed ?? (waitFor && `${appeared(waitFor, task.runtimeMs)}.`), logLimitWords(task)]
      .filter(Boolean)
      .join(" "),
    caption: answer.caption,
    isError: hasFailed(state.outcome) || state.outcome.kind === "disconnected",
  };
}
