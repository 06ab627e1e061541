import { defer, filter, map, type OperatorFunction, reduce } from "rxjs";
import type { Line, Passage } from "../shapes.ts";
import { firstBytes, lastBytes } from "./clip.ts";
import { isTrouble } from "./digest/trouble.ts";

export interface DigestOptions {
  /** The most UTF-8 bytes of `text`. Default: 4096. */
  readonly maxBytes?: number;
  /** The most last lines to show. Default: 20. */
  readonly tailLines?: number;
  /** Show only trouble above this line number, and no last lines. */
  readonly beforeLine?: number;
}

export interface Digest {
  readonly text: string;
  readonly lineCount: number;
  /** `text` shows every line of the log. */
  readonly complete: boolean;
}

/** Reduces a log to the lines that say why it failed. Emits once, when the source completes. */
export function digest({
  maxBytes = 4096,
  tailLines = 20,
  beforeLine,
}: DigestOptions = {}): OperatorFunction<Passage | Line, Digest> {
  return (source) =>
    defer(() => {
      const trouble: string[] = [];
      const tail: string[] = [];
      return source.pipe(
        filter((piece) => !piece.partial),
        reduce((count, piece) => {
          for (const line of piece.text.replace(/\n$/, "").split("\n")) {
            count++;
            if (trouble.length < 20 && count < (beforeLine ?? Infinity) && isTrouble(line))
              trouble.push(`${count}: ${line}`);
            if (tail.push(line) > tailLines) tail.shift();
          }
          return count;
        }, 0),
        map((lineCount) => {
          const last = tail.join("\n");
          if (beforeLine !== undefined)
            return { text: firstBytes(trouble.join("\n"), maxBytes), lineCount, complete: false };
          if (lineCount <= tailLines && Buffer.byteLength(last) <= maxBytes)
            return { text: last, lineCount, complete: true };
          const text = `${firstBytes(trouble.join("\n"), maxBytes / 2)}\n…\n${lastBytes(last, maxBytes / 2 - 5)}`;
          return { text: lastBytes(text, maxBytes), lineCount, complete: false };
        }),
      );
    });
}
