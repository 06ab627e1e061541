// The files that belong to one log. Whatever removes a log, or asks if its name is free, goes by this list.

import { ROLLED_SUFFIX } from "../../streams/log/rolled.ts";

export const TIMES_SUFFIX = ".times.v1";
export const STANDING_SUFFIX = ".standing.v1";
/** What follows the log's path: its rolled part (a folder), its times, its standing, the wrapper's own files, and the log itself. */
const SUFFIXES = [ROLLED_SUFFIX, TIMES_SUFFIX, STANDING_SUFFIX, ".cmd", ".pipe", ".gz", ""];
const NAME = /^((?:bg-\d+|fg-[\da-f]{16})\.log)(.*?)(\.\d+\.tmp)?$/;

/** The log's own files come last, so that a removal that is cut short is taken up again. */
export const filesOfLog = (logPath: string): string[] => SUFFIXES.map((suffix) => logPath + suffix);

/** The name of the log that a file belongs to, if it is one of ours or a draft of one. */
export function logNameOf(fileName: string): string | undefined {
  const [, log, suffix = ""] = NAME.exec(fileName) ?? [];
  return SUFFIXES.includes(suffix) ? log : undefined;
}
