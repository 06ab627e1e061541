import type { NotReady, Pattern, TaskFacts } from "../engine/index.ts";
import { mayReload } from "../engine/index.ts";
import { parseLine } from "../streams/digest/log-line.ts";
import { isTrouble, judge } from "../streams/digest/trouble.ts";
import { oneLine } from "../streams/text/clean.ts";
import { notReadyWords } from "./not-ready.ts";
import { noRunAdvice, noRunWords } from "./round.ts";
import { idlingWords } from "./standing.ts";
import { duration, label, stateWords, statusWords } from "./task.ts";
import { patternWords } from "./watch.ts";

export const wallSeconds = (ms: number): number => Math.round(ms / 100) / 10;

const awaited = (pattern: Pattern): string => patternWords(pattern, 200);

export const appeared = (pattern: Pattern, ms: number): string =>
  `${awaited(pattern)} appeared after ${wallSeconds(ms)} s`;

export const alreadyAppeared = (pattern: Pattern): string => `${awaited(pattern)} had already appeared`;

/** The line that had the awaited text, unless the result shows it anyway. */
export const matchedLine = (line: string | undefined, output: string): string | undefined =>
  line && !output.includes(line) ? `The line: ${oneLine(line, 400)}` : undefined;

export const neverAppeared = (pattern: Pattern): string => `${awaited(pattern)} never appeared in the output.`;

/** For when the log could not be read. */
export const mayHaveAppeared = (pattern: Pattern): string => `Whether ${awaited(pattern)} appeared is unknown.`;

export const notYetAppeared = (pattern: Pattern, ms: number): string =>
  `${awaited(pattern)} has not appeared after ${duration(ms)}.`;

/** Programs that print nothing until their input ends, and those that print only in blocks when they write to a pipe. */
const HOLDS_ALL = /(?<!\|)\|&?\s*(tail(?!\s+-n\s*\+)|sort|tac|wc)\b[^|;&]*$/;
const BUFFERS = /(?<!\|)\|&?\s*(head|[ef]?grep|sed|awk|cut|tr|uniq|jq)\b(?![^|;&]*(?:buffered|\s-u\b|fflush))/;

/** Why a running command may have printed nothing. */
export function heldOutputWords({ spec: { command }, status }: TaskFacts): string | undefined {
  const holder =
    status.kind === "running" &&
    (HOLDS_ALL.exec(command.slice(-2000).trim()) ?? BUFFERS.exec(command.slice(-2000)))?.[1];
  return holder
    ? `\`${holder}\` in its pipeline holds output back. Run it without that, and read with tail or filter.`
    : undefined;
}

export const waitingFor = (task: TaskFacts): string =>
  `Task ${label(task)} is waiting for ${oneLine(task.spec.after?.join(", ") ?? "")}, and starts after that.`;

/** Why a task that was to come after `name` never ran. */
export function dependencyWords(name: string, task: TaskFacts | undefined, notReady?: NotReady): string {
  if (!task) return `${oneLine(name, 80)} could not be started`;
  const who = task.isListed ? label(task) : oneLine(name, 80);
  const { standing, status } = task;
  if (status.kind === "exited" && status.hiddenCode) return `${who} ${stateWords(task)}`;
  if (status.kind === "exited" && status.code === 0)
    return `${who} ${standing.isReady ? "has ended" : "ended before it was ready"}`;
  if (status.kind !== "running") return `${who} ${statusWords(status)}`;
  if (standing.readyUnknown) return `${who} has a waitForRegex that ran too long`;
  const cause = notReady ?? standing.notReady;
  if (cause && cause.kind !== "port-closed") return `${who} is ${notReadyWords(cause)}`;
  if (standing.outage || cause) return `${who} is not listening`;
  if (standing.missed) return `${who}: ${noRunWords(task)}. ${noRunAdvice(task)?.replace(/\.$/, "")}`;
  if (standing.failingPage) {
    const page = oneLine(standing.failingPage, 120);
    return `${who}: ${page} failed, and has not been served since. Request it without after, or restart the task`;
  }
  const [failing] = standing.round?.stillFailing ?? [];
  if (failing)
    return `${who}: ${oneLine(failing, 120)} failed, and has not passed since. If it is gone, restart the task`;
  return `${who} ${standing.round?.verdict === "unclear" ? "has not said that it passed" : "failed its round"}`;
}

export const movedToBackground = (task: TaskFacts): string =>
  `Command still running after ${Math.round(task.runtimeMs / 1000)} s${task.idling ? `. It ${idlingWords(task.idling, task)}` : ""}; moved to the background as task ${label(task)}.`;

function whatFollows(task: TaskFacts, headlessWaitSeconds: number | undefined): string {
  const outlives = task.poolId ? `It outlives Pi (pool id ${task.poolId}). ` : "";
  if (mayReload(task.spec) && headlessWaitSeconds === undefined) return outlives.trim();
  if (headlessWaitSeconds === undefined) return `${outlives}A notice will report its end.`;
  if (outlives) return `${outlives}This run does not wait for it; resuming the session reports its end.`;
  if (task.isService) return "It is stopped when this run ends.";
  const seconds = Math.max(headlessWaitSeconds, task.limitSeconds ?? 0);
  return `If you end your turn, this run stays open for up to ${seconds} s and a notice reports its end.`;
}

/** What the model should know about a task that has just begun. `headlessWaitSeconds` is for print and JSON modes. */
export function startAdvice(task: TaskFacts, twin: TaskFacts | undefined, headlessWaitSeconds?: number): string {
  const { limitSeconds } = task;
  const sentences = [
    whatFollows(task, headlessWaitSeconds),
    limitSeconds && `Its time limit is ${limitSeconds} s.`,
    twin && `The same command is already running here as ${label(twin)}.`,
    task.spec.name && !task.name && `The name "${task.spec.name}" was taken meanwhile.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

const OWN_URL = /\bhttps?:\/\/(?:[\w.-]*localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\]):(\d+)[^\s)'"]*/gi;
const SHORT_BANNER_CHARACTERS = 160;

/** Of what a server printed as it came up well: its URL, and its gravest warning. The rest stays in the log. */
export function bannerWords({ ports }: TaskFacts, banner: string): string {
  const lines = banner.split("\n").filter((line) => line.trim() !== "");
  if (lines.length <= 2 && banner.length <= SHORT_BANNER_CHARACTERS) return lines.join("\n");
  const url = [...banner.matchAll(OWN_URL)].find(([, port]) => ports.includes(Number(port)))?.[0];
  const warnings = lines.filter((line) => isTrouble(line) || judge(parseLine(0, line).text)?.role === "warning");
  const gravest = warnings.find(isTrouble) ?? warnings.at(-1);
  const more = warnings.length > 1 ? ` (+${warnings.length - 1} more in the log)` : "";
  return [url, gravest && oneLine(gravest.trim(), SHORT_BANNER_CHARACTERS) + more].filter(Boolean).join("\n");
}
