import { concatMap, filter, tap } from "rxjs";
import { messageOf } from "../streams/errors.ts";
import { guarded } from "../streams/guarded.ts";
import { hasFailed, isRunning } from "../streams/task/status.ts";
import type { Task } from "../streams/task/task.ts";
import { label, portWords, statusWords } from "../streams/task/words.ts";
import { after } from "../streams/time.ts";
import { type Answer, takeAnswer } from "./answer.ts";
import type { ToolCall, Workbench } from "./call.ts";
import { waitingWords } from "./prompt-advice.ts";
import { type Readiness, SERVER_WAIT_MS, untilReady } from "./readiness.ts";
import { type Reply, wallSeconds } from "./reply.ts";
import { adviceOnStart, appeared, movedToBackground, neverAppeared } from "./start-words.ts";

const LEAVING_MS = 500;

/** A reply in the shape of `bash`'s structured result. */
export interface StartReply extends Reply {
  readonly data: { readonly output: string } & Record<string, unknown>;
}

function runningWords(task: Task, readiness: Readiness): string {
  const { waitFor = "", server } = task.spec;
  const { ports } = task.status;
  const listening = ports.length > 0 ? `, ${portWords(ports)}` : "";
  if (readiness === "promoted") return movedToBackground(task);
  if (readiness === "matched") {
    return `${appeared(waitFor, task.runtimeMs)}; it keeps running as task ${label(task)}${listening}.`;
  }
  if (readiness === "late" && !listening) {
    return `Task ${label(task)} is still running after ${SERVER_WAIT_MS / 1000} s, and listens on no port.`;
  }
  const blind = server && task.location ? " Its ports cannot be seen from here." : "";
  return `Task ${label(task)} is running${listening}.${blind}`;
}

function dataOf(task: Task, { output, skipped, status }: Answer): StartReply["data"] {
  return {
    output,
    truncated: skipped > 0,
    exit_code: status.state.kind === "exited" ? status.state.code : undefined,
    wall_time_seconds: wallSeconds(task.runtimeMs),
    task_id: task.id,
    pool_id: task.poolId,
    ports: status.ports.length > 0 ? status.ports : undefined,
  };
}

/** Pi aborts the call for a quit or a switch as it does for Esc, and only afterwards says that the session ends. */
function killUnlessLeaving({ session }: Workbench, task: Task): void {
  const kill = after(LEAVING_MS).pipe(
    filter(() => !session.isClosed && isRunning(task.status)),
    concatMap(() => task.stop("killed by user", { signal: "SIGKILL" })),
    tap(() => task.markTold()),
  );
  guarded(kill, "abort", session.absorb);
}

/** Waits for a task that has just been started, as its options ask, and words the result. */
export async function reportStart(bench: Workbench, call: ToolCall, task: Task): Promise<StartReply> {
  const { waitFor, server, stdin, timeout } = task.spec;
  if (!waitFor && !server && !stdin) {
    const data = dataOf(task, { output: "", skipped: 0, status: { ...task.status, state: { kind: "running" } } });
    return { headline: `Started background task ${label(task)}.`, advice: adviceOnStart(bench, call, task), data };
  }

  const readiness = await untilReady(bench, call, task);
  let interruption = readiness === "aborted" ? "Command aborted" : undefined;
  if (interruption && task.poolId) killUnlessLeaving(bench, task);
  else if (interruption) {
    await task.stop("killed by user", { signal: "SIGKILL" }).catch((error) => {
      interruption += `, but task ${label(task)} could not be stopped: ${messageOf(error)}`;
    });
  } else if (server && readiness !== "listening") await task.findPorts().catch(() => []);

  const answer = await takeAnswer(task, call);
  const { status, output, footer } = answer;
  const missed = waitFor && readiness !== "matched" ? neverAppeared(waitFor) : undefined;
  if (status.state.kind === "killed" && status.state.reason === "timed out" && timeout) {
    interruption ??= `Command timed out after ${timeout} seconds`;
  }
  if (interruption) {
    const remarks = [missed, `It is listed as task ${label(task)}.`].filter(Boolean).join("\n");
    throw new Error([output.trimEnd(), interruption, remarks].filter(Boolean).join("\n\n"));
  }

  const body = { output: output || (answer.caption ? "" : "(no output)"), footer, data: dataOf(task, answer) };
  if (isRunning(status)) {
    const advice = [missed, waitingWords(task, output), adviceOnStart(bench, call, task)].filter(Boolean).join(" ");
    return { ...body, headline: runningWords(task, readiness), advice, caption: answer.caption ?? "Output so far:" };
  }
  return {
    ...body,
    headline: `Task ${label(task)} ${statusWords(status, task.runtimeMs)}.`,
    advice: missed ?? (waitFor && `${appeared(waitFor, task.runtimeMs)}.`),
    caption: answer.caption,
    isError: hasFailed(status.state) || status.state.kind === "disconnected",
  };
}
