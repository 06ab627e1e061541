import { from, map, NEVER, of } from "rxjs";
import { describe, expect, test } from "vitest";
import { sanitize } from "../../src/streams/index.ts";
import { quietScheduler } from "../../src/streams/quiet-scheduler.ts";
import { lateOutput } from "../../src/streams/task/ending.ts";
import { combineMatches, matchLines } from "../../src/streams/task/matches.ts";
import { settle } from "../../src/streams/task/settle.ts";
import { fold, hasFailed, STARTED } from "../../src/streams/task/status.ts";
import { duration, statusWords } from "../../src/streams/task/words.ts";
import { textMatcher } from "../../src/streams/text/line-matcher.ts";
import { chunk, collect, marbles, split } from "../support/streams.ts";

describe("a task's state", () => {
  const stopping = (reason) => ({ type: "stopping", kill: { kind: "killed", reason } });
  const exiting = { type: "exiting" };
  const ended = (code, leftovers = false) => ({ type: "ended", outcome: { kind: "exited", code }, leftovers, at: 0 });

  test.each([
    ["exited (code 0), left processes running", false, [exiting, ended(0, true)]],
    ["exited (code 139), SIGSEGV", true, [exiting, ended(139)]],
    ["killed (timed out)", true, [stopping("timed out"), stopping("killed by user"), exiting, ended(143)]],
    ["killed (killed by user)", false, [stopping("killed by user"), exiting, ended(0)]],
    ["exited (code 3)", true, [exiting, stopping("killed by user"), ended(3)]],
    ["exited (code 2)", true, [stopping("killed by agent"), { type: "spared" }, exiting, ended(2)]],
    ["killed (log write failed)", true, [exiting, stopping("log write failed"), { type: "spared" }, ended(0)]],
  ])("%s", (words, failed, events) => {
    const status = events.reduce(fold, STARTED);
    expect([statusWords(status), hasFailed(status.state)]).toEqual([words, failed]);
  });

  test("runtimes are short", () => {
    expect([0, 1250, 59_999, 61_000, 3_725_000].map(duration)).toEqual(["0s", "1.2s", "59s", "1m01s", "1h02m"]);
  });
});

describe("output after the exit is awaited", () => {
  const waited = (closed, size, leftovers) => lateOutput(closed, size, () => of(leftovers)).pipe(map(() => "x"));

  test("until no writer is left", () =>
    marbles(({ cold, expectObservable }) => expectObservable(waited(cold("--(a|)"), () => 0, true)).toBe("--(x|)")));

  test("for 100 ms of silence", () =>
    marbles(({ expectObservable }) => {
      const size = () => Math.min(quietScheduler.now(), 50);
      expectObservable(waited(NEVER, size, true), "^ 300ms !").toBe("150ms x");
    }));

  test("for 1 s, if it goes on or if only the relay is slow", () =>
    marbles(({ expectObservable }) => {
      expectObservable(waited(NEVER, () => quietScheduler.now(), true)).toBe("1s (x|)");
      expectObservable(waited(NEVER, () => 0, false)).toBe("1s (x|)");
    }));
});

test.each([
  ["soon after a prompt", "a 99ms b", false, "160ms"],
  ["later after a whole line", "a 99ms c", false, "500ms"],
  ["only at the end of patience after a mere echo", "a", false, "2s"],
  ["at the end of patience after nothing", "-", false, "2s"],
  ["soon on a screen", "a", true, "150ms"],
])("an answer has settled %s", (_name, output, isScreen, at) =>
  marbles(({ cold, expectObservable }) => {
    const source = cold(output, { a: chunk("6*7\n"), b: chunk(">>> ", 4), c: chunk("42\n", 4) });
    const settled = source.pipe(sanitize(), settle({ echoedLines: 1, patienceMs: 2000, showsScreen: () => isScreen }));
    expectObservable(settled.pipe(map(() => "x"))).toBe(`${at} (x|)`);
  }),
);

describe("a watch's matches", () => {
  const gather = (text: string, places: number[]) =>
    collect(from(split(Buffer.from(text), places)).pipe(sanitize(), matchLines(textMatcher("error"), "error"))).reduce(
      combineMatches,
    );

  test("count a growing line once, and bring the indented lines below it", () => {
    const log = "ok\nerror: first one\n    at here\nok\n  not this\nerror: second\n";
    for (let cut = 0; cut < log.length; cut++) {
      expect(gather(log, [cut, cut + 3])).toMatchObject({
        count: 2,
        shown: 2,
        lines: ["error: first one", "    at here", "error: second"],
      });
    }
  });

  test("past 8 KiB are only counted", () => {
    const { count, shown, lines } = gather("error 123456789\n".repeat(5000), [20_000, 50_000]);
    expect([count, shown, lines.length]).toEqual([5000, 512, 512]);
  });
});
