import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { RULES } from "../../src/streams/digest/rules.ts";
import { isTrouble, judge, mayHoldTrouble } from "../../src/streams/digest/trouble.ts";

const TROUBLE = [
  "cart.c:4:16: error: ‘struct item’ has no member named ‘cent’",
  "cart.ts(3,14): error TS2322: Type 'number' is not assignable to type 'string'.",
  "error[E0308]: mismatched types",
  "  3:8  error  'tax' is never used  no-unused-vars",
  "KeyError: 'coffee'",
  "java.lang.NullPointerException",
  "Traceback (most recent call last):",
  "--- FAIL: TestTotal (0.00s)",
  "not ok 3 - adds tax",
  " × cart > adds tax 8ms",
  "Tests: 1 failed, 0 errors",
  "thread 'main' panicked at src/lib.rs:3:25:",
  "npm ERR! code ELIFECYCLE",
  "npm error code ENOENT",
  "[ERROR] Could not resolve dependencies",
  '{"level":"error","msg":"no database"}',
  "make: *** [Makefile:3: cart.o] Error 1",
  "bash: line 1: tcs: command not found",
  "Segmentation fault (core dumped)",
  "E       assert 1080 == 1090",
  "E         Use -v to get the full diff",
  "types (strict)..........Failed",
  "2026-04-22T16:27:50.6028528Z not ok 3 - adds tax",
  "web-1  | Traceback (most recent call last):",
  "@shop/cart:test:  × cart > adds tax 8ms",
  "src/cart.c error: no such member",
  "[error] no database",
  "cart.c:(.text+0x9): undefined reference to `tax'",
];
const FINE = [
  "",
  " ✓ throws TypeError: when the payment failed",
  "test_error_on_empty (test_cart.CartTest) ... ok",
  "test_cart.py::test_failed_lookup PASSED",
  "ok 4 - reports error: none",
  "=== RUN   TestError",
  "  error handling",
  "Found 0 errors. Watching for file changes.",
  "test result: ok. 2 passed; 0 failed; 0 ignored",
  "Tests run: 4, Failures: 0, Errors: 0",
  '{"level":"info","error":null}',
  "cc -Wall -Werror -Werror=format -c error.c -o build/error.o",
  "   Compiling quick-error v1.2.3",
  "src/errors/failed.ts 12ms",
  "cart.c:3:7: warning: unused variable ‘error’",
  "WARNING: download failed, retrying",
  "    3 |   throw new Error('failed');",
  "The command exited with 0.",
  "web-1  | ok 4 - reports error: none",
  "#72 3.1     3 |   throw new Error('failed');",
  "DEBUG config: Failed to load the optional file",
  "$ grep FAILED build.log",
];

describe("isTrouble", () => {
  it.each(TROUBLE)("is true for %j", (line) => expect(isTrouble(line)).toBe(true));
  it.each(FINE)("is false for %j", (line) => expect(isTrouble(line)).toBe(false));
});

describe("judge", () => {
  it.each([
    "[error] src/Cart.scala:10:8: not a member",
    "[ERROR] /src/Cart.java:[3,9] bad operand",
    "ERROR in a.ts(3,9)",
  ])("ranks %j above a label with no position", (line) =>
    expect(judge(line).severity).toBeGreaterThan(judge("[ERROR] Re-run with -X").severity),
  );
});

describe("mayHoldTrouble", () => {
  it.each(RULES.filter(({ role }) => role !== "warning"))(
    "has a stem for each alternative of $role rule %#",
    ({ pattern }) => {
      let reduced = pattern.source.replace(/\\.|\[(?:\\.|[^\]])*\]/g, "x");
      // From the inside out, a group becomes "§" if it is a stem, or if each of its alternatives holds one.
      const holdsStems = (text: string): boolean => text.split("|").every((alternative) => alternative.includes("§"));
      while (reduced.includes("(")) {
        reduced = reduced.replace(/\(([^()]*)\)/, (_, inner) => (inner[0] !== "?" || holdsStems(inner) ? "§" : "x"));
      }
      expect(reduced.split("|").filter((alternative) => !holdsStems(alternative))).toEqual([]);
    },
  );

  it("is false for ordinary output", () => {
    expect(mayHoldTrouble("Compiling cart v0.1.0\nFinished in 0.75s\n")).toBe(false);
  });

  it("is true whenever a line is trouble", () => {
    const others = fc.array(fc.string({ unit: "binary" }));
    return fc.assert(
      fc.property(others, fc.constantFrom(...TROUBLE), others, (above, line, below) =>
        mayHoldTrouble([...above, line, ...below].join("\n")),
      ),
    );
  });
});
