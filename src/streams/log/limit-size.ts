import { type MonoTypeOperatorFunction, tap } from "rxjs";
import type { Chunk } from "../shapes.ts";

/** The error of `limitSize`. */
export class LogLimitError extends Error {
  override readonly name = "LogLimitError";
  /** The limit that was passed, in bytes. */
  readonly limit: number;

  constructor(limit: number) {
    super(`The log passed its limit of ${limit} bytes`);
    this.limit = limit;
  }
}

/**
 * Passes chunks on until one ends past `bytes` in the file, and then fails with a `LogLimitError`. It also takes
 * plain sizes, so a log can be checked without being read. A limit of 0 is none.
 */
export function limitSize<T extends Chunk | number>(bytes: number): MonoTypeOperatorFunction<T> {
  if (!(bytes >= 0)) throw new RangeError(`limitSize: the limit must be 0 or more bytes, not ${bytes}`);
  return tap((value) => {
    const size = typeof value === "number" ? value : value.offset + value.bytes.length;
    if (bytes > 0 && size > bytes) throw new LogLimitError(bytes);
  });
}
