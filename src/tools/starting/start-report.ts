import { concatMap, filter, tap } from "rxjs";
import {
  awaitedPattern,
  becomesReady,
  isInLog,
  parseEndpoint,
  SERVER_WAIT_MS,
  type Task,
  type TaskFacts,
} from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { guarded } from "../../streams/guarded.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { earlyEndWords } from "../../wording/early-end.ts";
import { logLimitWords } from "../../wording/log.ts";
import { notReadyWords, remedyWords } from "../../wording/not-ready.ts";
import { waitingWords } from "../../wording/prompt.ts";
import { doubtWords, MAYBE_SILENT, roundWords, staleRoundWords } from "../../wording/round.ts";
import { shapeOf } from "../../wording/shape.ts";
import { portWords } from "../../wording/standing.ts";
import {
  appeared,
  bannerWords,
  mayHaveAppeared,
  movedToBackground,
  neverAppeared,
  waitingFor,
} from "../../wording/start.ts";
import { andPorts, label, stateAndTime, stateWords } from "../../wording/task.ts";
import { adviceOnStart, type ToolCall, type ToolContext } from "../calls/call.ts";
import type { Reply } from "../calls/reply.ts";
import { PAGE } from "../calls/reply.ts";
import { promotions } from "../foreground/promotion.ts";
import { markEndShown, takeAnswer } from "../reading/answer.ts";
import { takeRound } from "../reading/verdict.ts";

const LEAVING_MS = 500;

/** A reply in the shape of `bash`'s structured result. */
interface StartReply extends Reply {
  readonly data: { readonly output: string } & Record<string, unknown>;
}

function lateWords({ spec, ports, ready }: TaskFacts): string {
  const endpoint = ready && parseEndpoint(ready);
  if (!spec.server) return "and its first round has not ended";
  if (!endpoint) return ports.length > 0 ? portWords(ports) : "and listens on no port";
  const what = endpoint.url ? oneLine(ready ?? "") : `port ${endpoint.port}`;
  return `and ${what} does not answer${ports.length > 0 ? `; it is ${portWords(ports)}` : ""}`;
}

function runningWords(facts: TaskFacts, waitEnd: string): string {
  const { spec, standing, status, location } = facts;
  const [pattern, who] = [awaitedPattern(spec), label(facts)];
  if (status.kind === "waiting") return waitingFor(facts);
  if (waitEnd === "promoted") return movedToBackground(facts);
  if (standing.notReady) return `Task ${who} is running${andPorts(facts)}, but is ${notReadyWords(standing.notReady)}.`;
  if (standing.crash || (waitEnd === "crashed" && facts.restarts > 0))
    return `Task ${who} crashed${standing.crash ? ` (code ${standing.crash.code})` : ""}, and is being started again.`;
  if (standing.outage) return `Task ${who} is running, but shows a failure and is not listening.`;
  if (waitEnd === "late" && !(standing.isReady && spec.server)) {
    return `Task ${who} is still running after ${SERVER_WAIT_MS / 1000} s, ${lateWords(facts)}.`;
  }
  if (pattern && standing.isReady)
    return `${appeared(pattern, facts.runtimeMs)}; it keeps running as task ${who}${andPorts(facts)}.`;
  const blind = spec.server && location && !spec.ready ? " Its ports cannot be seen from here." : "";
  return `Task ${who} is running${andPorts(facts)}.${blind}`;
}

function dataOf(facts: TaskFacts, { output = "", skipped = 0 } = {}): StartReply["data"] {
  const { name: _name, location: _location, left_processes: _left, ...shape } = shapeOf(facts);
  return { output, truncated: skipped > 0, ...shape };
}

/** Pi aborts the call for a quit or a switch as it does for Esc, and only afterwards says that the session ends. */
function killUnlessLeaving({ engine }: ToolContext, task: Task): void {
  const kill = engine.clock.after(LEAVING_MS).pipe(
    filter(() => !engine.isClosed && !task.facts.hasEnded),
    concatMap(() => engine.stop(task, { reason: "killed by user", signal: "SIGKILL" })),
    filter(() => task.facts.hasEnded),
    tap(() => engine.reads.markShown(task, "end")),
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
    headline: task.status.kind === "waiting" ? waitingFor(task.facts) : `Started background task ${label(task)}.`,
    advice: adviceOnStart(context, call, task),
    // It may have ended already, and that is for its notice to say.
    data:
      task.status.kind === "waiting"
        ? dataOf(task.facts)
        : { ...dataOf(task.facts), state: undefined, exit_code: undefined, reason: undefined },
  });
  if (atOnce || (!becomesReady(spec) && task.facts.hasRun)) return started();

  const found = await engine.wait.forStart(task, {
    abort: call.signal,
    promotions: promotions(context, call, task).pipe(
      filter((by) => by !== "timer" || Boolean(pattern) || !task.facts.hasRun),
    ),
  });
  if (found.kind === "started") return started();
  let interruption = found.kind === "aborted" ? await abort(context, task) : undefined;
  if (spec.server && !interruption) await engine.inspect(task);
  if ((task.facts.standing.outage || task.facts.standing.isBlocked) && call.isDirect)
    engine.reads.markShown(task, "outage");

  const { round } = task.facts.standing;
  if (found.kind === "verdict" && round && !task.facts.hasEnded) {
    const facts = await engine.inspect(task);
    const headline = `${runningWords(facts, found.kind).replace(/\.$/, "")}; ${roundWords(round)}.`;
    const advice = [staleRoundWords(facts), adviceOnStart(context, call, task)];
    const isUp = spec.server && round.verdict === "passed";
    const banner =
      isUp &&
      bannerWords(facts, (await task.output.tail(PAGE)).text)
        .replace(round.summary ?? "", "")
        .trim();
    const output = await takeRound(context, call, task, round);
    return { headline, advice, output: banner || output, data: dataOf(facts, { output: round.text }) };
  }

  const answer = await takeAnswer(context, call, task, spec.server && !task.facts.hasEnded);
  const { facts, output, footer } = answer;
  const wasSeen = facts.standing.isReady || (pattern && facts.hasEnded && (await isInLog(task, pattern, 0)));
  const notSeen = answer.isUnavailable ? mayHaveAppeared : neverAppeared;
  const missed =
    pattern && !wasSeen && task.facts.hasRun ? (facts.standing.readyUnknown ?? notSeen(pattern)) : undefined;
  if (facts.hasEnded && facts.killReason === "timed out" && spec.timeout) {
    interruption ??= `Command timed out after ${spec.timeout} seconds`;
  }
  if (interruption) {
    const remarks = [missed, `It is listed as task ${label(task)}.`].filter(Boolean).join("\n");
    throw new Error([output.trimEnd(), footer, interruption, remarks].filter(Boolean).join("\n\n"));
  }

  const body = { output: output || (answer.caption ? "" : "(no output)"), footer, data: dataOf(facts, answer) };
  if (!facts.hasEnded) {
    const silent = spec.watcher && !spec.server && found.kind === "late" && task.log.written() === 0 && MAYBE_SILENT;
    const advice = [
      missed,
      silent,
      remedyWords(facts.standing.notReady),
      waitingWords(task.facts, output),
      adviceOnStart(context, call, task),
    ];
    const isUp =
      spec.server &&
      facts.standing.isReady &&
      !answer.caption &&
      !waitingWords(facts, output) &&
      facts.ports.length > 0;
    if (isUp) {
      const headline = runningWords(facts, found.kind);
      return { headline, advice, output: bannerWords(facts, output), data: body.data };
    }
    const shown = facts.standing.outage && answer.skipped > 0 ? { output: facts.standing.outage.output } : {};
    return {
      ...body,
      ...shown,
      headline: runningWords(task.facts, found.kind),
      advice,
      caption: answer.caption ?? "Output so far:",
    };
  }
  return {
    ...body,
    headline: `Task ${label(task)} ${stateAndTime(task.facts)}.`,
    advice: [
      missed ?? (pattern && wasSeen && `${appeared(pattern, task.runtimeMs)}.`),
      facts.standing.notReady && `It was ${notReadyWords(facts.standing.notReady)}.`,
      logLimitWords(task),
      earlyEndWords(task.facts, output),
      doubtWords(task.facts),
    ],
    caption: answer.caption,
    isError: facts.hasFailed || facts.status.kind === "disconnected",
  };
}

/** How a task that was to start after others stands now. */
export async function reportWaiting(context: ToolContext, call: ToolCall, task: Task): Promise<Reply> {
  const facts = await context.engine.wait.forLaunch(task);
  // The end of one that has run is for its notice to say, with its output.
  if (facts.status.kind === "waiting" || (facts.hasRun && facts.hasEnded))
    return reportStart(context, call, task, true);
  // With no output, the state is all that its notice would say.
  if (!facts.hasRun) markEndShown(context, call, task, facts);
  const state = facts.hasRun ? `has started: ${stateWords(facts)}${andPorts(facts)}` : stateWords(facts);
  const advice = facts.hasEnded ? undefined : adviceOnStart(context, call, task);
  return { headline: `Task ${label(task)} ${state}.`, advice, data: dataOf(facts), isError: !facts.hasRun };
}
