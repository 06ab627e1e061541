import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { of } from "rxjs";
import { describe, expect, it } from "vitest";
import { briefDigest, digest } from "../../src/streams/digest/digest.ts";
import { foldText } from "../../src/streams/digest/fold.ts";
import { sanitize } from "../../src/streams/index.ts";
import { chunk, collect } from "../support/streams.ts";

const run = (log, operator) => collect(of(chunk(log)).pipe(sanitize(), operator))[0];
const briefOf = (log, options?) => run(log, briefDigest(options));
const errorsOf = (log) => run(log, digest()).errors;
const fixture = (name) => readFileSync(new URL(`../fixtures/${name}.log`, import.meta.url), "utf8");
const repeat = (count, line) => Array.from({ length: count }, (_, at) => `${line(at + 1)}\n`).join("");
const word = (index) => `w${[...`${index}`].map((digit) => "ghjkmpqvxz"[Number(digit)]).join("")}`;
const requests = (count) => repeat(count, (at) => `GET /items/${at} 200`);
const stack = (message, line = 7) => `${message}\n    at load (/app/db.js:${line}:3)\n    at main (/app/api.js:2:1)\n`;

describe("the brief of a real run", () => {
  it.each(["jest-one", "vitest-one", "pytest-one"])("keeps a last line that follows the totals of %s", (name) => {
    const { text } = briefOf(`${fixture(`failures/${name}`)}\nthe licence server hung up\n`);
    expect(text).toMatch(/1 failed.*\nthe licence server hung up$/s);
  });

  it.each([
    ["failures/jest-one", "adds two numbers", "Received:\n  -1", "a.spec.js:3:36", "1 failed, 12 passed"],
    ["failures/vitest-one", "adds two numbers", "expected -1 to be 3", "v.test.mjs:3:46", "1 failed | 12 passed"],
    ["failures/mocha-one", "adds two numbers", "-1 !== 3", "a.spec.js:3:36", "12 passing\n1 failing"],
    ["failures/node-one", "adds two numbers", "-1 !== 3", "n.js:3:36", "pass 12\nℹ fail 1"],
    ["failures/tap-one", "adds two numbers", "-1 !== 3", "n.js:3:2", "pass 12\n# fail 1"],
    ["failures/pytest-one", "test_adds", "-1 != 3", "test_c.py:6", "1 failed, 1 passed"],
    ["failures/unittest-one", "test_adds", "-1 != 3", 'test_c.py", line 6', "failures=1"],
    ["failures/java", "start failed", "Caused by: java.lang.IllegalStateException: no db", "A.java:1"],
    ["digest/cargo-test", "adds_tax", "left: 1080", "src/lib.rs:3:25", "1 passed; 1 failed"],
    ["digest/cargo-build", "mismatched types", "expected `String`, found `u32`", "src/lib.rs:4:28"],
    ["digest/gcc", "cart.c:4:16: error", "did you mean"],
    ["digest/traceback", "KeyError: 'coffee'", 'prices.py", line 2'],
  ])("has the one failure of %s in 300 characters", (name, ...pieces) => {
    for (const passing of [0, 5000]) {
      const { text } = briefOf(repeat(passing, (at) => ` ✓ case ${at}`) + fixture(name));
      for (const piece of pieces) expect(text).toContain(piece);
      expect(text).not.toMatch(/warning|✓|node_modules|node:|={4}|-{4}/);
      expect(text.length).toBeLessThanOrEqual(300);
    }
  });

  it.each(["jest", "vitest", "mocha", "node", "tap", "pytest", "unittest"])("has and counts three of %s", (tool) => {
    const log = fixture(`failures/${tool}-three`);
    const pieces = /^(py|unit)test/.test(tool)
      ? ["test_adds", "-1 != 3", "test_key", "KeyError: 'x'", "test_list", "[1, 2, 4]"]
      : ["adds two numbers", "has totals", "1090", "explodes", "Cannot read properties of null"];
    const { text } = briefOf(log);
    for (const piece of pieces) expect(text).toContain(piece);
    expect(text.length).toBeLessThanOrEqual(700);
    expect(errorsOf(log)).toEqual({ distinct: 3, isExact: true, shown: 3 });
    expect(errorsOf(fixture(`failures/${tool}-one`))).toEqual({ distinct: 1, isExact: true, shown: 1 });
  });

  it("is the digest where the failures may not explain the log", () => {
    const jest = fixture("failures/jest-one");
    const logs = [
      `${requests(900)}would reformat cart.py\nerror: the check did not pass\n`,
      `##[group]Run npm test\n${requests(900)}${jest}`,
      repeat(300, (at) => `about ${word(at)}`) + jest,
    ];
    for (const log of logs) expect(briefOf(log).text).toBe(run(log, digest()).text);
  });

  it("says how many of a compiler's errors it shows", () => {
    const log = repeat(200, (at) => `a.ts(${at},1): error TS2322: Type 'string' is not assignable to type 'number'.`);
    const { text, errors } = briefOf(log, { maxBytes: 1000 });
    expect(errors).toEqual({ distinct: 200, isExact: true, shown: text.split("\n").length });
  });

  it("is well-formed and within maxBytes", () => {
    const lines = ["jest", "pytest", "node"].flatMap((tool) => fixture(`failures/${tool}-three`).split("\n"));
    const log = fc.array(fc.oneof(fc.constantFrom(...lines), fc.string({ unit: "binary" })), { size: "medium" });
    fc.assert(
      fc.property(log, fc.nat(1500), (parts, maxBytes) => {
        const { text } = briefOf(parts.join("\n"), { maxBytes });
        expect(Buffer.byteLength(text)).toBeLessThanOrEqual(maxBytes);
        expect(text.isWellFormed()).toBe(true);
      }),
    );
  });
});

describe("the count of distinct errors", () => {
  it("is true, or a true bound, however the errors repeat and however far apart they lie", () => {
    const plan = fc.array(fc.record({ error: fc.nat(30), gap: fc.constantFrom(0, 3, 1500) }), {
      minLength: 1,
      maxLength: 25,
    });
    const forms = [
      (error, at) => stack(`Error: request ${at} lost ${word(error)}`),
      (error) => stack("TypeError: x is not a function", error),
      (error, at) => `2026-01-01 10:00:00,${100 + at} ERROR app: no ${word(error)} for user ${at}\n`,
      (error) => `a.ts(${error},1): error TS2304: Cannot find name 'x'.\n`,
      (error) =>
        `Traceback (most recent call last):\n  File "a.py", line 2, in f\n    g()\nKeyError: '${word(error)}'\n`,
    ];
    fc.assert(
      fc.property(plan, fc.constantFrom(...forms), (steps, form) => {
        const log = steps.map(({ error, gap }, at) => form(error, at) + requests(gap)).join("");
        const truth = new Set(steps.map(({ error }) => error)).size;
        const { distinct, isExact } = errorsOf(log);
        if (isExact || steps.every(({ gap }) => gap < 1500)) expect([distinct, isExact]).toEqual([truth, true]);
        else expect(distinct).toBeLessThanOrEqual(truth);
      }),
      { numRuns: 40 },
    );
  });

  it("is exact for errors that lie far up a long log", () => {
    const log = repeat(3, (at) => `${repeat(50, (id) => `error: no ${word(at)} for ${id}`)}${requests(9000)}`);
    expect(errorsOf(log)).toEqual({ distinct: 3, isExact: true, shown: 3 });
  });

  it("is a bound in a flood", () => {
    expect(errorsOf(repeat(20_000, (at) => `error: no ${word(at)}`)).isExact).toBe(false);
  });
});

describe("folding", () => {
  it("keeps one of a stack, with its count, at its last place", () => {
    const log = `${stack("Error: no db")}recovered\n${stack("Error: no db").repeat(5)}`;
    expect(foldText(log)).toBe(`recovered\n${stack("Error: no db [×6]")}`);
    expect(briefOf(log).text).toBe("Error: no db [×6]\n  at load (/app/db.js:7:3)");
    expect(run(log, digest())).toMatchObject({ text: foldText(log).trimEnd(), complete: false });
  });

  it("keeps one in the digest of a long log too", () => {
    const { text } = run(
      repeat(6, (at) => requests(300) + stack(`Error: no user ${at}`)),
      digest(),
    );
    expect(text.match(/Error.*|db\.js/g)).toEqual(["Error: no user 1 [6 like this]", "db.js"]);
  });

  it("takes a stack with other numbers in its message for a repeat, and one from another place for none", () => {
    const log = stack("Error: no user 1") + stack("Error: no user 2") + stack("Error: no user 3", 8);
    expect(foldText(log)).toBe(stack("Error: no user 2 [2 like this]") + stack("Error: no user 3", 8));
  });

  it("drops rulers, key hints and stock warnings, but no question", () => {
    const noise =
      "==========\n › Press q to quit watch mode.\n  ➜  press h + enter to show help\nnpm warn deprecated a@1\n";
    expect(foldText(`built\n${noise}Press y to continue\n`)).toBe("built\nPress y to continue\n");
    expect(foldText(noise)).toBe(noise);
  });

  it("drops a warning about a file in which nothing failed", () => {
    const log = `other.c:3:7: warning: unused variable\n    3 |   int x;\n${fixture("digest/gcc")}`;
    expect(run(log, digest()).text).toBe(fixture("digest/gcc").trimEnd());
  });

  it("keeps the last of a build's counted steps, and each step that went wrong", () => {
    const steps = (from) => repeat(9, (at) => `[${from + at}/40] rendered ${word(at)}.html`);
    expect(foldText(`${steps(0)}[10/40] rendered with an error: no title\n${steps(10)}done`)).toBe(
      `[9/40] rendered wz.html [9 like this]\n[10/40] rendered with an error: no title\n[19/40] rendered wz.html [9 like this]\ndone`,
    );
  });

  it("leaves distinct lines as they are, and accounts for every line", () => {
    expect(foldText(`${requests(30)}\n\nerror: 1\nerror: 2`)).toBe(`${requests(30)}\n\nerror: 1\nerror: 2`);
    fc.assert(
      fc.property(fc.array(fc.constantFrom("waiting for it", "ok", "error: no disk"), { minLength: 1 }), (lines) => {
        const unfolded = foldText(lines.join("\n"))
          .split("\n")
          .flatMap((line) => Array(Number(/×(\d+)/.exec(line)?.[1] ?? 1)).fill(line.replace(/ \[.*/, "")));
        expect(unfolded.toSorted()).toEqual(lines.toSorted());
        expect(unfolded.at(-1)).toBe(lines.at(-1));
      }),
    );
  });
});
