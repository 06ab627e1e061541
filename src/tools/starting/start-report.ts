import { concatMap, filter, merge, type Observable, takeUntil, tap } from "rxjs";
import {
  awaitedPattern,
  awaitTask,
  becomesReady,
  findPorts,
  firstVerdict,
  hasEnded,
  hasFailed,
  httpStatus,
  isInLog,
  killReasonOf,
  parseEndpoint,
  questionAsked,
  SERVER_WAIT_MS,
  sign,
  statusOf,
  type Task,
  type VerdictSign,
} from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { guarded } from "../../streams/guarded.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { logLimitWords } from "../../wording/log.ts";
import { waitingWords } from "../../wording/prompt.ts";
import { MAYBE_SILENT, roundWords } from "../../wording/round.ts";
import {
  appeared,
  mayHaveAppeared,
  movedToBackground,
  neverAppeared,
  notWatchingWords,
  waitingFor,
  wallSeconds,
} from "../../wording/start.ts";
import { label, portWords, stateWords } from "../../wording/task.ts";
import { adviceOnStart, type ToolCall, type ToolContext } from "../calls/call.ts";
import { type Reply, roundShape, statusFields } from "../calls/reply.ts";
import { promotions } from "../foreground/promotion.ts";
import { type Answer, takeAnswer } from "../reading/answer.ts";
import { takeRound } from "../reading/verdict.ts";

const LEAVING_MS = 500;

/** A reply in the shape of `bash`'s structured result. */
export interface StartReply extends Reply {
  readonly data: { readonly output: string } & Record<string, unknown>;
}

/** The signs that a start can return at, which the engine's readiness policy puts in the task's state. */
function signsOf(
  { engine }: ToolContext,
  task: Task,
): Observable<VerdictSign | { kind: "ready" | "crashed" | "started" | "late" }> {
  const { spec } = task;
  if (!becomesReady(spec)) return sign("started", task.launched);
  const ready = task.when(({ ready, readyUnknown }) => Boolean(ready ?? readyUnknown));
  const failed = task.when(({ round }) => round?.verdict === "failed");
  const late = task.launched.pipe(
    filter(() => Boolean(spec.server || spec.watcher)),
    concatMap(() => task.clock.after(SERVER_WAIT_MS)),
  );
  const up = spec.watcher
    ? merge(ready, failed).pipe(concatMap(() => firstVerdict(task, engine)))
    : sign("ready", ready);
  const crashed = sign(
    "crashed",
    task.when(({ outage }) => outage !== undefined && !spec.watcher),
  );
  // The text may be in the very last output, which is read as the task ends.
  return merge(up, crashed, sign("late", late)).pipe(takeUntil(task.ended));
}

async function notReadyWords({ spec, state }: Task): Promise<string> {
  const endpoint = spec.ready && parseEndpoint(spec.ready);
  if (!spec.server) return "and its first round has not ended";
  if (!endpoint) return state.ports.length > 0 ? portWords(state.ports) : "and listens on no port";
  const status = await httpStatus(endpoint);
  const elsewhere = state.ports.length > 0 && !status ? `; it is ${portWords(state.ports)}` : "";
  const what = endpoint.url ? oneLine(spec.ready ?? "") : `port ${endpoint.port}`;
  return `and ${what} ${status ? `answers ${status}` : "does not answer"}${elsewhere}`;
}

async function runningWords(task: Task, sign: string): Promise<string> {
  const { spec, state } = task;
  const pattern = awaitedPattern(spec);
  const listening = state.ports.length > 0 ? `, ${portWords(state.ports)}` : "";
  if (task.status.kind === "waiting") return waitingFor(task);
  if (sign === "promoted") return movedToBackground(task);
  if (state.outage) return `Task ${label(task)} is running, but shows a failure and is not listening.`;
  if (sign === "late" && !(state.ready && spec.server)) {
    return `Task ${label(task)} is still running after ${SERVER_WAIT_MS / 1000} s, ${await notReadyWords(task)}.`;
  }
  if (pattern && state.ready)
    return `${appeared(pattern, task.runtimeMs)}; it keeps running as task ${label(task)}${listening}.`;
  const blind = spec.server && task.location && !spec.ready ? " Its ports cannot be seen from here." : "";
  return `Task ${label(task)} is running${listening}.${blind}`;
}

function dataOf(task: Task, answer?: Answer): StartReply["data"] {
  const waiting = task.status.kind === "waiting" ? task.status : undefined;
  const status = answer ? statusOf(answer.state) : waiting;
  return {
    output: answer?.output ?? "",
    truncated: Boolean(answer?.skipped),
    ...(status && statusFields(status)),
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

/** Kills the task of a call that Esc has ended, and says so. */
async function abort(context: ToolContext, task: Task): Promise<string> {
  try {
    if (task.poolId) killUnlessLeaving(context, task);
    else await context.engine.stop(task, { reason: "killed by user", signal: "SIGKILL" });
    return "Command aborted";
  } catch (error) {
    return `Command aborted, but task ${label(task)} could not be stopped: ${messageOf(error)}`;
  }
}

/** Waits for a task that has just been started, as its options ask, and words the result. */
export async function reportStart(
  context: ToolContext,
  call: ToolCall,
  task: Task,
  atOnce: boolean,
): Promise<StartReply> {
  const { engine } = context;
  const { spec } = task;
  const pattern = awaitedPattern(spec);
  const started = (): StartReply => ({
    headline: task.status.kind === "waiting" ? waitingFor(task) : `Started background task ${label(task)}.`,
    advice: adviceOnStart(context, call, task),
    data: dataOf(task),
  });
  if (atOnce || (!becomesReady(spec) && task.execution)) return started();

  const found = await awaitTask(task, [signsOf(context, task), questionAsked(task, engine)], {
    abort: call.signal,
    promotions: promotions(context, call, task).pipe(
      filter((by) => by !== "timer" || Boolean(pattern) || !task.execution),
    ),
  });
  if (found.kind === "started") return started();
  let interruption = found.kind === "aborted" ? await abort(context, task) : undefined;
  if (spec.server && !interruption) await findPorts(task).catch(() => []);
  if (task.state.outage && call.isDirect) engine.attention.dispatch({ type: "outageShown", task });

  if (found.kind === "verdict" && found.round && !hasEnded(task.state)) {
    const headline = `${(await runningWords(task, found.kind)).replace(/\.$/, "")}; ${roundWords(found.round)}.`;
    const output = await takeRound(context, call, task, found.round);
    const data = {
      ...dataOf(task, { state: task.state, output: found.round.text, skipped: 0 }),
      round: roundShape(found),
    };
    return { headline, advice: adviceOnStart(context, call, task), output, data };
  }

  const answer = await takeAnswer(context, call, task);
  const { state, output, footer } = answer;
  const wasSeen = state.ready !== undefined || (pattern && hasEnded(state) && (await isInLog(task, pattern, 0)));
  const notSeen = answer.isUnavailable ? mayHaveAppeared : neverAppeared;
  const missed = pattern && !wasSeen && task.execution ? (state.readyUnknown ?? notSeen(pattern)) : undefined;
  if (hasEnded(state) && killReasonOf(state) === "timed out" && spec.timeout) {
    interruption ??= `Command timed out after ${spec.timeout} seconds`;
  }
  if (interruption) {
    const remarks = [missed, `It is listed as task ${label(task)}.`].filter(Boolean).join("\n");
    throw new Error([output.trimEnd(), footer, interruption, remarks].filter(Boolean).join("\n\n"));
  }

  const body = { output: output || (answer.caption ? "" : "(no output)"), footer, data: dataOf(task, answer) };
  if (!hasEnded(state)) {
    const silent = spec.watcher && !spec.server && found.kind === "late" && task.log.written() === 0 && MAYBE_SILENT;
    const advice = [missed, silent, waitingWords(task, output), adviceOnStart(context, call, task)]
      .filter(Boolean)
      .join(" ");
    const shown = state.outage && answer.skipped > 0 ? { output: state.outage.output } : {};
    return {
      ...body,
      ...shown,
      headline: await runningWords(task, found.kind),
      advice,
      caption: answer.caption ?? "Output so far:",
    };
  }
  return {
    ...body,
    headline: `Task ${label(task)} ${stateWords(state, task.runtimeMs)}.`,
    advice: [
      missed ?? (pattern && wasSeen && `${appeared(pattern, task.runtimeMs)}.`),
      logLimitWords(task),
      notWatchingWords(task),
    ]
      .filter(Boolean)
      .join(" "),
    caption: answer.caption,
    isError: hasFailed(state.outcome) || state.outcome.kind === "disconnected",
  };
}
