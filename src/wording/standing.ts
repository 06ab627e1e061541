import type { TaskFacts } from "../engine/index.ts";
import { notReadyWords } from "./not-ready.ts";

/** What a running task's line in a list says of its health and its verdict. */
export function standingWords({ ports, standing }: TaskFacts): string[] {
  const { notReady, outage, round, unseen, hasPrintedSinceRound } = standing;
  const since = unseen ? " (older than the last change)" : hasPrintedSinceRound ? " (it has printed more since)" : "";
  const where = outage?.port && ports.length > 0 ? ` on port ${outage.port}` : "";
  const trouble = notReady ? [notReadyWords(notReady)] : outage ? [`not listening${where}`] : [];
  return [...trouble, ...(round ? [`round ${round.number} ${round.verdict}${since}`] : [])];
}

/** Whether a server is up, where its round does not say. */
export function healthWords({ standing: { notReady, outage, isPortClosed, port, round } }: TaskFacts): string {
  if (notReady) return ` It is ${notReadyWords(notReady)}.`;
  if (outage || isPortClosed) return " It is not listening.";
  if (round?.crashed) return port ? ` It has crashed, though port ${port} is still open.` : " It has crashed.";
  return port && round?.verdict !== "passed" ? ` It is ${portWords([port])}.` : "";
}

export const portWords = (ports: readonly number[]): string =>
  `listening on ${ports.length === 1 ? "port" : "ports"} ${ports.join(", ")}`;

/** Why a command will not end by itself. */
export function idlingWords(why: NonNullable<TaskFacts["idling"]>, { ports }: TaskFacts): string {
  if (why === "has tested")
    return "has printed its test totals and is idle, but has not exited: something holds it open";
  return why === "listens"
    ? `is idle and ${portWords(ports)}, so it may never end`
    : "is idle and watching for changes, so it will not end";
}
