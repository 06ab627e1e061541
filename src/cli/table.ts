import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { sep } from "node:path";
import type { Task } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { portWords } from "../wording/standing.ts";
import { duration, stateWords } from "../wording/task.ts";
import { largestWords, memoryWords } from "../wording/usage.ts";

const TAG_CHARACTERS = 6;
const HEADINGS = ["TASK", "NAME", "STATE", "TIME", "CPU", "MEMORY", "FOLDER", "COMMAND"];

export const isHere = ({ facts: { project } }: Task): boolean =>
  project === process.cwd() || (existsSync(project) && realpathSync(project) === realpathSync("."));

/** The end of a session's id, since its start is a time that sessions share. */
export const sessionTag = ({ facts }: Task): string => facts.sessionId.slice(-TAG_CHARACTERS);

/** What names a task among those of all sessions. */
export const addressOf = (task: Task): string => task.poolId ?? `${sessionTag(task)}/${task.id}`;

function rowOf(task: Task): string[] {
  const { project, ports, usage } = task.facts;
  const state = [stateWords(task.facts), ports.length > 0 && portWords(ports), task.location && `on ${task.location}`];
  const folder = `${project}${sep}`.startsWith(homedir() + sep) ? `~${project.slice(homedir().length)}` : project;
  const largest = largestWords(task.facts);
  return [
    addressOf(task),
    task.name ?? "-",
    state.filter(Boolean).join(", "),
    duration(task.runtimeMs),
    usage ? `${usage.cpuPercent}%` : "-",
    usage ? memoryWords(usage.memoryBytes) + (largest ? ` (${largest})` : "") : "-",
    isHere(task) ? "." : folder,
    task.spec.command,
  ].map((cell) => oneLine(cell));
}

export function tableOf(tasks: readonly Task[]): string {
  const rows = [HEADINGS, ...tasks.map(rowOf)];
  const widths = HEADINGS.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const lineOf = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return rows.map((row) => lineOf(row).trimEnd()).join("\n");
}
