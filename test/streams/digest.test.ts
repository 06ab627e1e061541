import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { from, type Observable } from "rxjs";
import { TestScheduler } from "rxjs/testing";
import { describe, expect, it } from "vitest";
import { type Digest, type DigestOptions, digest } from "../../src/streams/digest/digest.ts";
import type { Chunk, Line, Passage } from "../../src/streams/shapes.ts";
import { lines } from "../../src/streams/text/lines.ts";
import { sanitize } from "../../src/streams/text/sanitize.ts";

interface Reading {
  readonly readSize?: number;
  readonly byLine?: boolean;
}

function digestOf(log: string, options?: DigestOptions, { readSize = 256 * 1024, byLine }: Reading = {}): Digest {
  const bytes = Buffer.from(log);
  const chunks: Chunk[] = [];
  for (let offset = 0; offset < bytes.length; offset += readSize) {
    chunks.push({ bytes: bytes.subarray(offset, offset + readSize), offset, reset: false });
  }
  const passages = from(chunks).pipe(sanitize());
  const pieces: Observable<Passage | Line> = byLine ? passages.pipe(lines({ partialAfterMs: 0 })) : passages;
  const digests: Digest[] = [];
  pieces.pipe(digest(options)).subscribe((result) => digests.push(result));
  expect(digests).toHaveLength(1);
  return digests[0] as Digest;
}

const fixture = (name: string): string => readFileSync(new URL(`../fixtures/digest/${name}`, import.meta.url), "utf8");
const repeat = (count: number, line: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => `${line(index + 1)}\n`).join("");
const noise = (count: number): string => repeat(count, (step) => `step ${step} finished`);
const buried = (text: string): string => `${noise(3000)}${text.trimEnd()}\n${noise(3000)}`;
/** A different word for each number, since the digest takes lines that differ only in digits for repeats. */
const word = (index: number): string => `w${[...`${index}`].map((digit) => "ghjkmpqvxz"[Number(digit)]).join("")}`;

describe("digest", () => {
  it("emits once, on completion, and ignores previews", () => {
    new TestScheduler((actual, expected) => expect(actual).toEqual(expected)).run(({ cold, expectObservable }) => {
      const line = (text: string, partial: boolean): Line => ({ text, start: 0, end: 0, partial });
      const source = cold("a-p-b-|", { a: line("one", false), p: line("tw", true), b: line("two", false) });
      expectObservable(source.pipe(digest())).toBe("------(d|)", {
        d: { text: "one\ntwo", lineCount: 2, complete: true, lines: expect.any(Array) },
      });
    });
  });

  it("shows a log that fits whole, with numbers once it is longer than the tail", () => {
    expect(digestOf("")).toMatchObject({ text: "", lineCount: 0, complete: true });
    expect(digestOf("a\n\nb")).toMatchObject({ text: "a\n\nb", lineCount: 3, complete: true });
    expect(digestOf("a\nb\nc\n", { tailLines: 2 })).toMatchObject({
      text: "1: a\n2: b\n3: c",
      lineCount: 3,
      complete: true,
    });
    expect(digestOf("a\nb\nc\n", { tailLines: 2, maxBytes: 5 }).text).toBe("a\nb\nc");
  });

  it("shows trouble with its context, then the last line, and counts the gaps", () => {
    const passing = repeat(500, (index) => `✓ reports error ${index}`);
    const log = `${passing}TypeError: x is not a function\n    at main (app.js:3:9)\n${passing}done\n`;
    expect(digestOf(log, { tailLines: 2, maxBytes: 165 })).toMatchObject({
      text: [
        "[500 lines skipped]",
        "501: TypeError: x is not a function",
        "502:     at main (app.js:3:9)",
        "[500 lines skipped]",
        "1003: done",
      ].join("\n"),
      lineCount: 1003,
      complete: false,
    });
  });

  it("shows only the last lines when nothing is wrong", () => {
    expect(digestOf(noise(900), { tailLines: 1 }).text).toBe("[899 lines skipped]\n900: step 900 finished");
    expect(digestOf(noise(900), { tailLines: 0 }).text).toBe("");
  });

  it("finds the last line above any number of blank ones", () => {
    expect(digestOf(`last words${"\n".repeat(200_000)}`).text).toBe("1: last words");
  });

  it("collapses repeats, with a count", () => {
    expect(digestOf("error: refused\n".repeat(5000)).text).toBe(
      "1: error: refused [5000 like this]\n[4979 lines skipped]\n4981-5000: error: refused [×20]",
    );
  });

  it.each([
    ["one error", (index: number) => `error: attempt ${index} timed out`],
    ["errors from one template", (index: number) => `error: cannot reach the host called ${word(index)}`],
    ["passing tests", (index: number) => `  ✓ handles error ${word(index)}`],
  ])("prefers a line unlike any other to a flood of %s", (_, line) => {
    const { text } = digestOf(`${repeat(20_000, line)}error: disk quota used up\n${repeat(20_000, line)}`);
    expect(text).toContain("20001: error: disk quota used up");
  });

  it("tells a count of zero from any other", () => {
    const summaries = "Tests: 9 passed, 0 failed\n".repeat(400);
    expect(digestOf(`${summaries}Tests: 8 passed, 1 failed\n${summaries}`).text).toContain("401: Tests: 8 passed, 1");
  });

  it("shows what came before a failed exit, whatever its words", () => {
    expect(digestOf(buried("would reformat cart.py\nlint exited with code 1")).text).toContain("3001: would reformat");
  });

  it("still shows the last lines after an exit that the command survived", () => {
    expect(digestOf(`worker exited with code 1\n${noise(900)}the disk\nis full\nbye\n`).text).toContain(
      "902: the disk",
    );
  });

  it("clips a giant line around its trouble, and numbers its pieces as one line", () => {
    const filler = "x ".repeat(100_000);
    const { text, lineCount } = digestOf(`first\nstart ${filler}error: no disk ${filler}end\nlast`);
    expect(text).toMatch(/^1: first\n2: start [x …]+error: no disk [x …]+end\n3: last$/);
    expect(lineCount).toBe(3);
  });

  it("gives the end of the last line when nothing else fits", () => {
    expect(digestOf(`${noise(50)}café😀\n`, { maxBytes: 6 }).text).toBe("é😀");
    expect(digestOf(noise(50), { maxBytes: 0 }).text).toBe("");
  });

  it("refuses a negative limit", () => {
    let error: unknown;
    from<Line[]>([])
      .pipe(digest({ maxBytes: -1 }))
      .subscribe({ error: (thrown) => (error = thrown) });
    expect(error).toEqual(new RangeError('"maxBytes" must be 0 or more, not -1'));
  });

  it("gives the lines that it shows as data, with their own numbers", () => {
    expect(digestOf("12: a\n\nerror: no\n").lines).toEqual([
      { number: 1, text: "12: a", count: 1, severity: 0, trouble: false },
      { number: 3, text: "error: no", count: 1, severity: 1, trouble: true },
    ]);
    expect(digestOf(`${noise(900)}error: no\n${"waiting\n".repeat(3)}`).lines.slice(-2)).toMatchObject([
      { number: 901, text: "error: no", trouble: true },
      { number: 902, text: "waiting", count: 3, trouble: false },
    ]);
  });

  it("shows only real trouble above beforeLine", () => {
    const log = "warning: old\ncannot say\nerror: first\nerror: second\nend\n";
    expect(digestOf(log, { beforeLine: 3 })).toMatchObject({ text: "", lineCount: 5, complete: false });
    expect(digestOf(log, { beforeLine: 4 }).text).toBe("1: warning: old\n2: cannot say\n3: error: first");
  });

  it.each([
    ["tsc.log", "cart.ts(2,88): error TS2551", "cart.ts(3,14): error TS2322"],
    ["vitest.log", "to deeply equal { cents: 1090 }", "❯ v/cart.test.js:4:48"],
    ["jest.log", '+   "cents": 1080', "Cannot find module './missing'"],
    ["cargo-build.log", "error[E0308]: mismatched types", "--> src/lib.rs:4:28"],
    ["cargo-test.log", "panicked at src/lib.rs:3:25", "right: 1090"],
    ["gcc.log", "cart.c:4:16: error", "return item->cent;"],
    ["unittest.log", "AssertionError: 1080 != 1090", 'test_cart.py", line 5'],
    ["pytest.log", "AssertionError: 1080 != 1090", "test_cart.py:5"],
    ["traceback.log", "KeyError: 'coffee'", 'prices.py", line 2, in price'],
  ])("finds the failure of %s in noise", (name, ...pieces) => {
    const { text } = digestOf(buried(fixture(name)));
    for (const piece of pieces) expect(text).toContain(piece);
    expect(text).toMatch(/step 3000 finished$/);
  });
});

describe("digest of one failure among passing lines", () => {
  const failure = "not ok 41 - adds tax\n  expected: 1090\n  actual: 1080\n  at cart.test.js:4:48\n";

  it.each([40, 3000])("leaves out the %i on each side, whether or not the log fits", (count) => {
    const passing = repeat(count, (index) => `ok ${index} - ${word(index)}`);
    const { text, complete } = digestOf(`${passing}${failure}${passing}# fail 1\n`);
    expect(complete).toBe(false);
    expect(text.replace(/^\d+: /gm, "")).toBe(`[${count} lines skipped]\n${failure}[${count} lines skipped]\n# fail 1`);
  });

  it.each([
    ["vitest.log", "to deeply equal { cents: 1090 }", '-   "cents": 1090', '+   "cents": 1080', "v/cart.test.js:4:48"],
    ["cargo-test.log", "panicked at src/lib.rs:3:25", "right: 1090"],
    ["unittest.log", "AssertionError: 1080 != 1090", 'test_cart.py", line 5'],
  ])("keeps what matters of %s, and little else", (name, ...pieces) => {
    const { text } = digestOf(repeat(500, (index) => ` ✓ ${word(index)}`) + fixture(name));
    for (const piece of pieces) expect(text).toContain(piece);
    expect(text).not.toContain("✓");
    expect(text.length).toBeLessThan(600);
  });

  it("names every failure when there are several", () => {
    const passing = repeat(200, (index) => `ok ${index}`);
    const names = [1, 2, 3, 4].map((index) =>
      `not ok ${index} - ${word(index)} ${"is a long name ".repeat(10)}`.trim(),
    );
    const { text } = digestOf(`${names.map((name) => `${passing}${name}\n`).join("")}${passing}`);
    for (const name of names) expect(text).toContain(name);
  });

  it("still shows a log whole when nothing in it failed", () => {
    expect(digestOf(repeat(40, (index) => `ok ${index}`)).complete).toBe(true);
  });
});

describe("digest of prefixed lines", () => {
  const prefixed = (log: string, prefix: (index: number) => string): string =>
    log.replace(/^(?=.*\n)/gm, (_, at) => prefix(at));

  describe.each([
    ["2026-04-22T16:27:50.6028528Z ", ""],
    ["[16:27:50] ", ""],
    ["@shop/cart:test: ", "@shop/cart:test: "],
    ["packages/cart test: ", "packages/cart test: "],
    ["web-1  | ", "web-1  | "],
    ["web-1  | 2026-04-22T16:27:50.602Z ", "web-1  | "],
    ["[web] ", "[web] "],
    ["#72 3.104 ", "#72 "],
  ])("with %j", (prefix, source) => {
    it.each(["vitest.log", "cargo-build.log", "pytest.log"])(
      "is that of %s without it, and names the source once",
      (name) => {
        const log = buried(fixture(name));
        expect(digestOf(prefixed(log, () => prefix)).text).toBe(digestOf(log).text.replace(/^\d+: /m, `$&${source}`));
      },
    );
  });

  it("names the source again where it changes", () => {
    const log = `${prefixed(noise(900), () => "web-1 | ")}db-1 | FATAL: no role\ndb-1 | bye\nweb-1 | gave up\n`;
    expect(digestOf(log).text).toBe("[900 lines skipped]\n901: db-1 | FATAL: no role\n902: bye\n903: web-1 | gave up");
  });

  it("keeps a prefix that few lines have", () => {
    expect(digestOf(buried("16:27:50 error: no disk")).text).toContain("3001: 16:27:50 error: no disk");
  });

  it("drops colour codes that are spelled out", () => {
    expect(digestOf(buried("^[[31mFAILED^[[0m test_tax")).text).toContain("3001: FAILED test_tax");
  });
});

describe("digest of a CI job", () => {
  const errors = repeat(
    279,
    (index) => `src/${word(index)}.py:${index}: error: Module has no attribute "${word(index)}"`,
  );
  const chatter = (count: number): string => repeat(count, (index) => `cleaning up ${word(index)}`);
  const { text } = digestOf(
    [
      "##[group]Run ./prepare\nerror: no cache, starting afresh\n",
      `##[group]Run ./check-types\n${chatter(100)}${errors}Found 279 errors in 9 files\n${chatter(30)}`,
      `##[error]Process completed with exit code 1.\n${chatter(100)}`,
    ].join(""),
    { maxBytes: 700 },
  );

  it.each(["Run ./check-types", "src/wh.py:1: error", "Found 279 errors in 9 files", "exit code 1"])(
    "keeps %j in a flood of errors of one kind",
    (fact) => expect(text).toContain(fact),
  );

  it("prefers them to an error in a step that passed", () => expect(text).not.toContain("no cache"));
});

describe("digest of a JSON report", () => {
  const vitestSummary = [
    "JSON test report: 1 failed, 2 passed, 1 skipped, 4 total",
    "FAILED cart adds tax (/project/v/cart.test.js)",
    "  AssertionError: expected { cents: 1080 } to deeply equal { cents: 1090 }",
    "      at /project/v/cart.test.js:4:48",
  ].join("\n");
  const padded = (passes: number): object => {
    const report = JSON.parse(fixture("vitest-report.json"));
    report.testResults[0].assertionResults.unshift(...Array(passes).fill({ title: '"} error: {', status: "passed" }));
    return report;
  };

  it("gives vitest's counts and failures", () => {
    expect(digestOf(fixture("vitest-report.json"))).toMatchObject({
      text: `1: ${vitestSummary}`,
      lineCount: 1,
      complete: false,
    });
  });

  it("gives jest's, with a suite that did not load", () => {
    const { text } = digestOf(fixture("jest-report.json"));
    expect(text).toContain("1 failed, 2 passed, 1 skipped, 4 total, 1 suites not run\nFAILED cart adds tax");
    expect(text).toMatch(/FAILED \/project\/broken.test.js\n.*\n\s+Cannot find module/);
  });

  it("gives pytest's", () => {
    expect(digestOf(fixture("pytest-report.json")).text.split("\n")).toEqual([
      "1: JSON test report: 1 failed, 1 passed, 2 total",
      "FAILED test_cart.py::CartTest::test_adds_tax",
      "  test_cart.py:5: AssertionError: 1080 != 1090",
    ]);
  });

  it.each([0, 2])("reads a large one with indent %i among other output", (indent) => {
    const json = JSON.stringify(padded(4000), null, indent);
    const expected = `1: error: before\n2: ${vitestSummary}\n${json.split("\n").length + 2}: after`;
    expect(digestOf(`error: before\n${json}\nafter\n`).text).toBe(expected);
    expect(digestOf(`error: before\n${json}\nafter\n`, {}, { byLine: true }).text).toBe(expected);
  });

  it("treats one that is cut short, or too large, as text", () => {
    const cutShort = fixture("vitest-report.json").slice(0, 500);
    expect(digestOf(cutShort).text).toBe(cutShort);
    expect(digestOf(JSON.stringify(padded(80_000))).text).toMatch(/^1: \{"numTotalTestSuites"/);
  });
});

describe("digest of any log", () => {
  const part = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom("\n", "\r", "error: 😀\n", "FAIL a\n  at b.js:1\n", "exit code 2\n", "\x1b[31m", "✗ 測試\n"),
    fc.constant(fixture("vitest-report.json")),
    fc.tuple(fc.constantFrom("😀", "ok\n", "failed ", "\n"), fc.nat(20_000)).map(([text, times]) => text.repeat(times)),
  );
  const log = fc.array(part, { maxLength: 12 }).map((parts) => parts.join(""));

  it("is the same however it was read", () => {
    return fc.assert(
      fc.property(log, fc.integer({ min: 200, max: 70_000 }), fc.boolean(), (text, readSize, byLine) => {
        expect(digestOf(text, {}, { readSize, byLine })).toEqual(digestOf(text));
      }),
      { numRuns: 60 },
    );
  });

  it("is well-formed, within maxBytes, and ends as the log does", () => {
    return fc.assert(
      fc.property(log, fc.oneof(fc.nat(120), fc.nat(5000)), (text, maxBytes) => {
        const result = digestOf(`${text}\nthe end\n`, { maxBytes });
        expect(Buffer.byteLength(result.text)).toBeLessThanOrEqual(maxBytes);
        expect(result.text.isWellFormed()).toBe(true);
        expect(result.text.slice(-7)).toBe("the end".slice(Math.max(0, 7 - maxBytes)));
        expect(result.lineCount).toBe(text.split("\n").length + 1);
      }),
    );
  });
});
