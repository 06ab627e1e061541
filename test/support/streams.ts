import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { from } from "rxjs";
import { TestScheduler } from "rxjs/testing";
import { expect, onTestFinished } from "vitest";
import { lines, sanitize } from "../../src/streams/index.ts";

export const marbles = (body: Parameters<TestScheduler["run"]>[0]) =>
  new TestScheduler((actual, expected) => expect(actual).toEqual(expected)).run(body);

export const chunk = (data: string | Uint8Array, offset = 0, reset = false) => ({
  bytes: Buffer.from(data),
  offset,
  reset,
});

/** `bytes` as chunks, cut at the given places. */
export function split(bytes: Buffer, cuts: number[]) {
  const edges = [...new Set([0, ...cuts.map((cut) => cut % (bytes.length + 1)), bytes.length])].sort((a, b) => a - b);
  return edges.slice(1).map((end, index) => chunk(bytes.subarray(edges[index], end), edges[index]));
}

/** What a synchronous stream emits. */
export function collect(stream) {
  const values = [];
  let failure: unknown;
  stream.subscribe({
    next: (value) => values.push(value),
    error(error) {
      failure = error;
    },
  });
  if (failure) throw failure;
  return values;
}

export const linesIn = (chunks, options?) => collect(from(chunks).pipe(sanitize(options), lines()));
export const textsIn = (data, options?) => linesIn([chunk(data)], options).map(({ text }) => text);

export function useFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "pi-bg-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

const PIECES = [
  ..."\n \n \r \r\n \t a word é € 列 🚀 \ufeff _ __ \x07 \b \0 \x9b \x1b \x1b[ \x1b[31m \x1b[0m \x1b[2K".split(" "),
  ..."\x1b]0;title\x07 \x1b]8;;x\x1b\\ \x1b]open \x1bP \x1b(B \x1b[?25l \x1b[2D \x1b[9G \x1b[A \x1b[2b".split(" "),
];

/** Bytes as awkward as a log's can be: broken characters, broken escapes, redraws. */
export const awkwardBytes = fc
  .array(fc.oneof({ arbitrary: fc.constantFrom(...PIECES), weight: 6 }, fc.uint8Array({ maxLength: 3 })), {
    maxLength: 60,
    size: "max",
  })
  .map((pieces) => Buffer.concat(pieces.map((piece) => Buffer.from(piece))));

export const cuts = fc.array(fc.nat(), { maxLength: 30, size: "max" });
