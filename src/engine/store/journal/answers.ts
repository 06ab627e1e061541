// What the Pi that owns a task answers to `pi-bg`.

import { mergeMap, type Observable } from "rxjs";
import { messageOf } from "../../../streams/errors.ts";
import type { SessionContext } from "../../context.ts";
import { checkServer } from "../../probes/port.ts";
import { STABLE_MS } from "../../starting/crash-loop.ts";
import type { Restart, RestartOptions } from "../../starting/restart.ts";
import { gateOf } from "../../task/standing.ts";
import { runOf } from "../../task/state.ts";
import type { Task } from "../../task/task.ts";
import { type Answer, serve, type Verb } from "./requests.ts";
import { storedStandingOf } from "./standing-file.ts";

/** An answer of "not yet" is held back this long, so that a wait does not have the files read over and over. */
const HOLD_MS = 2000;

type Restarter = SessionContext & { restart(task: Task, options: RestartOptions): Promise<Restart> };

async function readiness({ changes, clock, host }: SessionContext, task: Task): Promise<Answer> {
  const gate = () => gateOf(task.spec, task.state);
  // In a crash loop each run may be ready for a moment.
  const isProven = () => task.facts.restarts === 0 || clock.now() >= runOf(task.state).at + STABLE_MS;
  await changes.look(task);
  const decided = task.when(() => (gate() === "open" && isProven()) || gate() === "shut");
  await clock.firstWithin(HOLD_MS, decided);
  // A port that has just closed may be a restart's, and the health policy is about to say.
  const fault = gate() === "open" && task.spec.server ? await checkServer(task) : undefined;
  if (task.successor || fault?.kind === "port-closed") return { is: "not yet" };
  if (gate() === "shut" || fault) return { is: "no", words: host.explain(task.id, task.facts, fault) };
  if (gate() !== "open" || !isProven()) return { is: "not yet" };
  // A server is ready whatever has changed since. A watcher's pass holds only for the files that it saw.
  const { isFresh, round, unseen } = task.facts.standing;
  if (!round || task.spec.server) return { is: "yes" };
  if (task.state.freshness.isBlind) return { is: "unknown", words: "its Pi cannot see which files have changed" };
  return isFresh ? { is: "yes" } : { is: "unknown", words: `it has not run since ${unseen?.path ?? "a file"} changed` };
}

async function restarted(owner: Restarter, task: Task): Promise<Answer> {
  const restart = await owner.restart(task, { by: "user" });
  if (restart.kind === "started") return { is: "yes", words: restart.task.id };
  return { is: "no", words: restart.kind === "refused" ? `it ${restart.why}` : "it could not be stopped" };
}

async function answer(owner: Restarter, task: Task, verb: Verb): Promise<Answer> {
  if (verb === "ready") return readiness(owner, task);
  if (verb === "restart") return restarted(owner, task).catch((error) => ({ is: "no", words: messageOf(error) }));
  await owner.changes.look(task);
  return { is: "yes", standing: storedStandingOf(owner, task) };
}

/** Answers the requests among `files` while subscribed. */
export const answerRequests = (owner: Restarter, files: Observable<string[]>): Observable<unknown> =>
  files.pipe(
    mergeMap((names) => names),
    mergeMap((name) =>
      serve(owner, name, (task, verb) => answer(owner, task, verb)).catch((error) => owner.logError("request", error)),
    ),
  );
