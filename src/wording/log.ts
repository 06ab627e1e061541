import type { Task } from "../engine/index.ts";
import { messageOf } from "../streams/errors.ts";
import { MIN_ROLL_SECONDS } from "../streams/log/rolled.ts";
import type { Gap } from "../streams/shapes.ts";

const MIB = 2 ** 20;

const NOT_UTF8 =
  "[The output is not valid UTF-8, and \ufffd stands for the bytes that are not. To read them, pipe the command through iconv.]";

/** For a result that shows `output` from a log, or from a foreground run. */
export const encodingWords = (source: { readonly hasInvalidUtf8: boolean }, output: string): string | undefined =>
  source.hasInvalidUtf8 && output.includes("\ufffd") ? NOT_UTF8 : undefined;

export const unavailableWords = (error: unknown): string => `log unavailable: ${messageOf(error)}`;

export const gapWords = (gap: Gap | undefined): string | undefined =>
  gap &&
  `[${gap.bytes} earlier bytes were dropped when the log reached its limit. It now starts at line ${gap.nextLine}.]`;

/** Why a log ends before its command's output did. A kill for a failed write says so by itself. */
export function lostOutputWords({ facts, log }: Task): string | undefined {
  if (facts.isUnlogged && facts.killReason !== "log write failed")
    return "Its log could not be written, so its last output is lost.";
  return !facts.isLogOpen && log.lacksNewestFile()
    ? "The newest file of its log is gone, so what it printed after the last roll is lost."
    : undefined;
}

/** Why a task was killed at the log limit, and what to change. */
export function logLimitWords({ facts, log: { limitBytes } }: Task): string | undefined {
  if (facts.killReason !== "log limit passed") return undefined;
  const size =
    limitBytes && (limitBytes % MIB === 0 ? `${limitBytes / MIB} MiB (${limitBytes} bytes)` : `${limitBytes} bytes`);
  const reached = `Its log reached ${size ? `${size}, ` : ""}the limit in the setting logLimitBytes.`;
  return facts.isService
    ? `${reached} A service's log rolls instead, unless it fills in under ${MIN_ROLL_SECONDS} s.`
    : reached;
}
