import type { TaskFacts } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";

export const memoryWords = (bytes: number): string =>
  bytes < 1000 * 2 ** 20 ? `${Math.max(1, Math.round(bytes / 2 ** 20))} MB` : `${(bytes / 2 ** 30).toFixed(1)} GB`;

/** `node, pid 4312`, if the task has several processes. */
export const largestWords = ({ usage }: TaskFacts): string | undefined =>
  usage && usage.processes > 1 ? `${oneLine(usage.largest.name, 24)}, pid ${usage.largest.pid}` : undefined;

/** `12% CPU, 310 MB (most: node, pid 4312)` */
export function usageWords(facts: TaskFacts): string | undefined {
  const [{ usage }, largest] = [facts, largestWords(facts)];
  return usage && `${usage.cpuPercent}% CPU, ${memoryWords(usage.memoryBytes)}${largest ? ` (most: ${largest})` : ""}`;
}

/** `12% 310 MB (node)`, where room is short. */
export const briefUsageWords = ({ usage }: TaskFacts): string | undefined =>
  usage &&
  `${usage.cpuPercent}% ${memoryWords(usage.memoryBytes)}${usage.processes > 1 ? ` (${oneLine(usage.largest.name, 24)})` : ""}`;
