import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { asyncScheduler, from, lastValueFrom, map, of, takeUntil, toArray } from "rxjs";
import { describe, expect, test } from "vitest";
import { coalesce } from "../../src/streams/coalesce.ts";
import { LogLimitError, limitSize, lines, sanitize, stripMarkers, tailFile } from "../../src/streams/index.ts";
import { compress } from "../../src/streams/log/compress.ts";
import { restDuringFloods } from "../../src/streams/log/file-changes.ts";
import { findLine } from "../../src/streams/log/find-line.ts";
import { lastPage } from "../../src/streams/log/last-page.ts";
import { firstPage } from "../../src/streams/log/page.ts";
import { Polling } from "../../src/streams/log/polling.ts";
import { awkwardBytes, chunk, collect, cuts, marbles, split, useFolder } from "../support/streams.ts";

const NONCE = "0123456789abcdef";
const MARKERS = [
  `__PI_BG_EXIT__:${NONCE}:0\n`,
  `__PI_BG_EXIT__:${NONCE}:255\r\n`,
  `__PI_BG_LIMIT__:${NONCE}\n`,
  `__PI_BG_GONE__:${NONCE}\n`,
];
const joined = (chunks) => Buffer.concat(chunks.map(({ bytes }) => bytes));

describe("stripMarkers", () => {
  test("never leaks a marker, loses a byte or shifts an offset, however the log is split", () => {
    const parts = fc.array(fc.tuple(awkwardBytes, fc.constantFrom("", ...MARKERS)), { maxLength: 4 });
    const property = fc.property(parts, cuts, (pairs, places) => {
      const log = Buffer.concat(pairs.flatMap(([bytes, marker]) => [bytes, Buffer.from(marker)]));
      const kept = collect(from(split(log, places)).pipe(stripMarkers(NONCE)));
      expect(joined(kept)).toEqual(Buffer.concat(pairs.map(([bytes]) => bytes)));
      for (const { bytes, offset } of kept) expect(log.subarray(offset, offset + bytes.length)).toEqual(bytes);
      const linesOf = (chunks) => collect(from(chunks).pipe(stripMarkers(NONCE), sanitize(), lines()));
      expect(linesOf(split(log, places))).toEqual(linesOf([chunk(log)]));
    });
    return fc.assert(property, { numRuns: 400 });
  });

  test("leaves imitations alone", () => {
    const text = "__PI_BG_EXIT__:ffffffffffffffff:0\n__PI_BG_LIMIT__\n__PI_BG_GONE__\n__PI_BG_EX";
    expect(joined(collect(of(chunk(text)).pipe(stripMarkers(NONCE)))).toString()).toBe(text);
  });

  test("lets go of a trailing underscore, but never of what is plainly a marker's start", () =>
    marbles(({ cold, expectObservable }) => {
      const kept = (text) =>
        cold("a", { a: chunk(text) }).pipe(
          stripMarkers(NONCE),
          map(({ bytes }) => bytes.toString()),
        );
      expectObservable(kept("name_")).toBe("a 499ms b", { a: "name", b: "_" });
      expectObservable(kept("name__PI_BG")).toBe("a", { a: "name" });
    }));
});

test("limitSize fails once the log is past the limit, for chunks and for sizes", () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const values = { a: chunk("12345"), b: chunk("6", 5), x: 5, y: 6 };
    const chunks = cold("a-b-a", values);
    expectObservable(chunks.pipe(limitSize(5))).toBe("a-#", values, new LogLimitError(5));
    expectSubscriptions(chunks.subscriptions).toBe("^-!");
    expectObservable(cold("xy", values).pipe(limitSize(5))).toBe("x#", values, new LogLimitError(5));
    expectObservable(cold("xy|", values).pipe(limitSize(0))).toBe("xy|", values);
  }));

test("coalesce merges the wake-ups of a run into one more, and loses none", () =>
  marbles(({ cold, expectObservable }) => {
    expectObservable(cold("aaa-------a|").pipe(coalesce(() => cold("--x|")))).toBe("--x--x------x|");
  }));

test("a watcher rests during a flood, and only then", () =>
  marbles(({ hot, expectObservable, expectSubscriptions }) => {
    const flood = hot(`-(${"a".repeat(150)}) 1s b`);
    expectObservable(flood.pipe(restDuringFloods())).toBe(`-(${"a".repeat(100)}) 1050ms b`);
    expectSubscriptions(flood.subscriptions).toBe(["^!", "1001ms ^"]);
    const steady = hot("a".repeat(150));
    expectObservable(steady.pipe(restDuringFloods())).toBe("a".repeat(150));
    const manyFiles = `(${String.fromCodePoint(...Array.from({ length: 150 }, (_, i) => 0x4e00 + i))})`;
    expectObservable(hot(manyFiles).pipe(restDuringFloods())).toBe(manyFiles);
  }));

describe("the timer behind file events", () => {
  /** The times between looks at a file that is followed for 12 s, and that grows unannounced at the given look. */
  function periods(event, growsAt = -1) {
    const times = [0];
    marbles(({ cold }) => {
      const polling = new Polling();
      polling.heard(event);
      polling.ticks.pipe(takeUntil(cold("12s x"))).subscribe(() => {
        times.push(asyncScheduler.now());
        polling.looking()({ grew: times.length === growsAt, needsPolling: false });
      });
    });
    const gaps = times.slice(1).map((time, index) => time - times[index]);
    return gaps.filter((gap, index) => gap !== gaps[index - 1]);
  }

  test.runIf(process.platform === "linux")("backs off while events work, and returns when one is missed", () => {
    expect(periods("watching")).toEqual([50, 2000]);
    expect(periods("watching", 3)).toEqual([50, 2000, 50, 250]);
  });

  test("stays quick where there are none", () => expect(periods("not watching")).toEqual([50, 250]));
});

describe("pages", () => {
  const passagesOf = (log: Buffer, offset: number) => of(chunk(log.subarray(offset), offset)).pipe(sanitize());
  const cleaned = (log: Buffer) =>
    collect(passagesOf(log, 0))
      .map(({ text, partial }) => (partial ? "" : text))
      .join("");
  const sizes = fc.record({ maxLines: fc.integer({ min: 1, max: 5 }), maxBytes: fc.integer({ min: 4, max: 60 }) });

  test("never overlap, never skip and never pass their size", () => {
    const property = fc.property(awkwardBytes, sizes, (log, size) => {
      let read = "";
      for (let page = { next: { offset: 0, skip: 0 }, more: true, text: "" }; page.more; read += page.text) {
        [page] = collect(
          passagesOf(log, page.next.offset).pipe(firstPage({ ...size, from: page.next, showUnfinished: true })),
        );
        expect(Buffer.byteLength(page.text)).toBeLessThanOrEqual(size.maxBytes);
        expect(page.text.split("\n").length - 1).toBeLessThanOrEqual(size.maxLines);
        expect(page.text.isWellFormed()).toBe(true);
      }
      expect(read).toBe(cleaned(log));
    });
    return fc.assert(property, { numRuns: 400 });
  });

  test("the last one is the end of the log, and says whether it left anything out", async () => {
    const property = fc.property(fc.array(awkwardBytes, { maxLength: 40, size: "max" }), sizes, async (parts, size) => {
      const log = Buffer.concat([...parts, Buffer.from("\nend\n")]);
      const options = { ...size, from: { offset: 0, skip: 0 }, size: log.length, showUnfinished: true };
      const { text, skipped, next } = await lastPage((offset) => passagesOf(log, offset), options);
      expect(cleaned(log).endsWith(text) && text.endsWith("end\n")).toBe(true);
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(size.maxBytes);
      expect(skipped > 0).toBe(text !== cleaned(log));
      expect(next.offset).toBe(log.length);
    });
    await fc.assert(property);
  });

  test("a line is found by its number", () => {
    const offsetOf = (number) =>
      collect(from(split(Buffer.from("a\n\x1b[1mb\nc\nd"), [3, 9])).pipe(sanitize(), findLine(number)))[0];
    expect([1, 2, 3, 4, 5].map(offsetOf)).toEqual([0, 2, 8, 10, undefined]);
  });
});

test("a gzipped log is private, opens with gzip, and reads the same from any offset", async () => {
  const path = join(useFolder(), "a.log");
  for (const content of [Buffer.alloc(0), Buffer.from(randomBytes(700_000).toString("hex"))]) {
    writeFileSync(path, content);
    await compress(path);
    expect(existsSync(path)).toBe(false);
    expect(statSync(`${path}.gz`).mode & 0o777).toBe(0o600);
    expect(
      execFileSync("gzip", ["-dc"], { input: readFileSync(`${path}.gz`), maxBuffer: 2 ** 24 }).equals(content),
    ).toBe(true);
    for (const offset of [0, 1, 65_535, 65_536, 524_287, 524_288, 1_399_999, 1_400_000]) {
      const chunks = await lastValueFrom(tailFile(path, { from: offset, orGzipped: true }).pipe(toArray()));
      expect(joined(chunks).equals(content.subarray(offset))).toBe(true);
      expect(chunks[0]?.offset ?? offset).toBe(offset);
    }
  }
});
