import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, sep } from "node:path";
import type { StoredStanding, Task } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { portWords } from "../wording/standing.ts";
import { duration, stateWords } from "../wording/task.ts";
import { minuteWords } from "../wording/time.ts";
import { largestWords, memoryWords } from "../wording/usage.ts";

const TAG_CHARACTERS = 6;

export const isHere = ({ facts: { project } }: Task): boolean =>
  project === process.cwd() || (existsSync(project) && realpathSync(project) === realpathSync("."));

/** It is of this folder, or of one above it in the same checkout. */
export function isInReach({ facts: { project } }: Task): boolean {
  const target = existsSync(project) && realpathSync(project);
  for (let folder = realpathSync("."); folder !== target; folder = dirname(folder)) {
    if (folder === dirname(folder) || existsSync(join(folder, ".git"))) return false;
  }
  return true;
}

/** The end of a session's id, since its start is a time that sessions share. */
export const sessionTag = ({ facts }: Task): string => facts.sessionId.slice(-TAG_CHARACTERS);

/** What names a task among those of all sessions. */
export const addressOf = (task: Task): string => task.poolId ?? `${sessionTag(task)}/${task.id}`;

function rowOf(task: Task, standing: StoredStanding | undefined): Record<string, string | undefined> {
  const { project, ports, usage, startedAt, endedAt } = task.facts;
  const state = [
    stateWords(task.facts),
    ports.length > 0 && portWords(ports),
    standing?.words,
    task.location && `on ${task.location}`,
  ];
  const folder = `${project}${sep}`.startsWith(homedir() + sep) ? `~${project.slice(homedir().length)}` : project;
  const largest = largestWords(task.facts);
  return {
    TASK: addressOf(task),
    NAME: task.name ?? "-",
    STATE: state.filter(Boolean).join(", "),
    STARTED: minuteWords(startedAt),
    ENDED: endedAt === undefined ? undefined : minuteWords(endedAt),
    TIME: duration(task.runtimeMs),
    CPU: usage && `${usage.cpuPercent}%`,
    MEMORY: usage && memoryWords(usage.memoryBytes) + (largest ? ` (${largest})` : ""),
    FOLDER: isHere(task) ? "." : folder,
    COMMAND: task.spec.command,
  };
}

/** A column that no task has a value for is left out. */
export function tableOf(tasks: readonly Task[], standings: readonly (StoredStanding | undefined)[] = []): string {
  const cells = tasks.map((task, index) => rowOf(task, standings[index]));
  const headings = Object.keys(cells[0] ?? {}).filter((heading) => cells.some((row) => row[heading] !== undefined));
  const rows = [headings, ...cells.map((row) => headings.map((heading) => oneLine(row[heading] ?? "-")))];
  const widths = headings.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const lineOf = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return rows.map((row) => lineOf(row).trimEnd()).join("\n");
}
