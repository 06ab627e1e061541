import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { from, map, NEVER, of, startWith, throwError, VirtualTimeScheduler } from "rxjs";
import { describe, expect, test, vi } from "vitest";
import { lines, rounds, sanitize } from "../../src/streams/index.ts";
import { roundEvents } from "../../src/streams/rounds/events.ts";
import { PROJECT } from "../support/home.ts";
import { play, readRecording, replay, verdicts, verdictsByEdit } from "../support/recordings.ts";
import { awkwardBytes, chunk, collect, cuts, marbles, split } from "../support/streams.ts";

const FOLDER = join(PROJECT, "test/fixtures/rounds");
const names = readdirSync(FOLDER).filter((name) => name.endsWith(".jsonl"));
const recorded = (name: string) => readRecording(join(FOLDER, name));

const repeated = (times: number, ...steps) => Array.from({ length: times }, () => steps).flat();
const LISTENING = "listening on http://127.0.0.1:3000\n";

describe("recorded watchers", () => {
  test.each(names)("%s gets the right verdict for each edit", (name) => {
    const played = replay(recorded(name));
    expect(verdictsByEdit(played)).toEqual(played.edits.map(({ expected }) => expected));
  });

  test.each([
    ["tsc5.jsonl", "TS2322", "Found 0 errors"],
    ["vitest.pty.jsonl", "expected -1 to be 3", "3 passed (3)"],
    ["jest.pty.jsonl", "Received: -1", "3 passed, 3 total"],
    ["nodemon.jsonl", "Cannot read properties of undefined", "listening"],
    ["entr-make.jsonl", "undeclared", "unused"],
  ])("the failure in %s holds its reason, and nothing of the round before", (name, reason, older) => {
    const { text } = replay(recorded(name)).rounds[1];
    expect(text).toContain(reason);
    expect(text).not.toContain(older);
  });

  test("how the bytes are split changes nothing", async () => {
    await fc.assert(
      fc.property(fc.constantFrom(...names), cuts, (name, at) => {
        expect(replay(recorded(name), { cuts: at }).events).toEqual(replay(recorded(name)).events);
      }),
    );
  });
});

describe("the verdict", () => {
  test.each([
    "Found 0 errors.",
    "Compiled with warnings.",
    "warning: unused `error`\n    Finished `dev` profile in 0.3s",
    " ✓ Compiled in 212ms (34 modules)",
    "[INFO] BUILD SUCCESS",
    "3 examples, 0 failures",
    "Tests run: 4, Failures: 0, Errors: 0, Skipped: 0",
    "12 runs, 30 assertions, 0 failures, 0 errors, 0 skips",
    "  ✓ handles error case\n  ✓ build failed\n  ✓ restarting\n  3 passing (4ms)",
    "  ✓ a\nError: expected by the test\nBuild failed\n  1 passing",
    "INFO:     Uvicorn running on http://127.0.0.1:8000 (Press CTRL+C to quit)",
    "Server started on port 3000",
    "Listening on [::]:80",
    "Starting development server at http://127.0.0.1:8000/",
    "  ➜  Local:   http://localhost:5173/",
    "[Nest] 7  - 01/02/2026, 10:30:15 AM     LOG [NestApplication] Nest application successfully started +2ms",
    "Tests  3 passed (3)\nType Errors  no errors",
    "ok 1 - found 2 errors\n# pass 1\n# fail 0",
    "[test]   ✓ build failed\n[test]   1 passing",
    "api-1  | Compiled successfully",
    "web:dev: built in 3ms",
    "a.c:1:2: warning: unused\na.c:1:2: note: here\n[Command was successful]",
  ])("passes %j", (log) => expect(verdicts(`${log}\n`)).toEqual(["passed"]));

  test.each([
    "Found 10 errors.",
    "a.ts(1,1): error TS2322: no\n3 passing",
    'Jest: "global" coverage threshold for lines (90%) not met: 50%\nTests: 3 passed, 3 total',
    "  ✓ a\nTests  3 passed (3)\nERROR: Coverage for lines (50%) does not meet global threshold (90%)",
    "FAIL Required test coverage of 90% not reached. Total coverage: 50.00%\n=== 3 passed in 0.1s ===",
    "  ✓ a\nError: 50.00% line coverage does not meet threshold of 90%.\n# pass 1\n# fail 0",
    "  ✓ a\nVitest caught 1 unhandled error during the test run.\nTests  1 passed (1)",
    "Tests  3 passed (3)\nType Errors  1 failed",
    `./main.go:2:37: undefined: c\nrunning...\n${LISTENING}`,
    "Failed to compile.",
    "./a.go:2:37: undefined: c\nDone in 2s",
    "=== RUN   TestA\nFAIL\tb [build failed]\nok  \tc\t0.1s",
    "  ✓ a\n[Command exited with 139]",
    "3 examples, 1 failure",
    "Tests run: 4, Failures: 0, Errors: 1, Skipped: 0",
    "Tests  3 passed (3)\nErrors  1 error",
    "# pass 3\n# fail 0\n# cancelled 1",
    "client compiled with 1 error\nserver compiled successfully",
    "ok  \ta\t0.1s\nFAIL\tb\t0.1s\nok  \tc\t0.1s",
    "✘ [ERROR] no such import\nbuild finished",
    `${LISTENING}Error: no database`,
  ])("fails %j", (log) => expect(verdicts(`${log}\n`)).toEqual(["failed"]));

  test.each([
    "Watching for file changes.",
    "gcc -o app main.c",
    "0 passing (1ms)",
    "Tests  1 passed (3)",
    "Test Suites: 1 passed, 1 of 2 total\nTests: 4 passed, 4 total",
    "  ✓ compiled successfully",
    "  ✓ a\nlistening on port 3000",
    "uploads 3 passed validation today",
    "not listening on port 3000",
    "Job started at 10:30:15",
    "Job started at 2026-01-02T10:30",
    "Update available at https://example.com",
    "Debugger listening on ws://127.0.0.1:9229/a",
    "Successfully compiled 0 files",
    "Compiled successfully\nType-checking in progress...",
    `Error: no cache\n${LISTENING}`,
  ])("is unclear about %j", (log) => expect(play([`${log}\n`]).rounds).toMatchObject([{ verdict: "unclear" }]));

  test("comes with offsets, a summary and a text", () => {
    const script = ["\n\x1b[32mFound 0 errors.\x1b[0m\r\n", 5000, "error: no\nFound 1 error.\n", 5000, "a\n\nb"];
    expect(play(script).rounds.map(({ at, ...round }) => round)).toEqual([
      {
        number: 1,
        verdict: "passed",
        start: 1,
        end: 27,
        summary: "Found 0 errors.",
        text: "Found 0 errors.",
        lines: [],
        chatter: false,
      },
      {
        number: 2,
        verdict: "failed",
        start: 27,
        end: 52,
        summary: "Found 1 error.",
        text: "error: no\nFound 1 error.",
        lines: [expect.objectContaining({ number: 1, text: "error: no" }), expect.objectContaining({ number: 2 })],
        chatter: false,
      },
      { number: 3, verdict: "unclear", start: 52, end: 56, text: "a\nb", lines: [], chatter: true },
    ]);
  });

  test("shows the trouble in an unclear round, however far up it is", () => {
    const [round] = play([`Error: no cache\n${"a\n".repeat(50)}${LISTENING}`]).rounds;
    expect(round).toMatchObject({ verdict: "unclear", text: expect.stringContaining("no cache") });
  });

  test("keeps a long round's text within maxBytes", () => {
    const noise = "a line of é\n".repeat(5000);
    const [failed, unclear] = play([`${noise}error: the cause\n${noise}`, 9000, noise], { maxBytes: 100 }).rounds;
    expect(failed.text).toContain("error: the cause");
    for (const { text } of [failed, unclear]) expect(Buffer.byteLength(text)).toBeLessThanOrEqual(100);
  });
});

describe("where a round ends", () => {
  test("a pause is no end while the command is busy", () => {
    expect(verdicts("Compiling\n", true, 50_000, false, "Found 0 errors.\n")).toEqual(["passed"]);
    expect(verdicts("built in 2ms\n", true, 9000, "a\n", 10, "error: no\n", false)).toEqual(["failed"]);
  });

  test("a closing line ends it although the command never rests or never goes quiet", () => {
    expect(play([true, "built in 2ms\n"]).rounds).toMatchObject([{ verdict: "passed", at: 32_000 }]);
    expect(play([LISTENING, ...repeated(50, 100, "GET / 200\n")]).rounds[0]).toMatchObject({
      verdict: "passed",
      at: 3000,
    });
  });

  test("tests that go on after a build's closing line belong to it", () => {
    const tests = repeated(50, 100, "test a ... ok\n");
    expect(verdicts("Finished `test` profile in 1s\n", ...tests, "0 passed; 1 failed\n")).toEqual(["failed"]);
  });

  test("a change begins a round even if the last was interrupted, but not twice", () => {
    expect(verdicts("RERUN a\n  ✓ a\nError: expected\n", 900, "RERUN a\n1 passed\n")).toEqual(["unclear", "passed"]);
    expect(verdicts("File change detected\n", 20, "Restarting\n", 20, LISTENING)).toEqual(["passed"]);
  });

  test("a command that says when it waits is given time for a test that sleeps", () => {
    const close = "1 passed\nWaiting for file changes...\n";
    expect(verdicts(close, 5000, "RERUN a\n", 20_000, close)).toEqual(["passed", "passed"]);
  });

  test("late output that shows nothing is not where the next round starts", () => {
    const { rounds } = play(["built in 1ms\n", 5000, "\x1b[?25h", 5000, "built in 1ms\n"]);
    expect(rounds.map(({ start }) => start)).toEqual([0, 19]);
  });

  test("npm's banner is part of the first round", () => {
    expect(verdicts("> app@1.0.0 dev\n", 500, "\x1bcStarting compilation\nFound 0 errors.\n")).toEqual(["passed"]);
  });

  test.each(["\x1bc", "\x1b[2J", "\x1b[H\x1b[J", "\x1b[1;1H\x1b[0J"])("%j begins one, also after lines()", (clear) => {
    const log = of(chunk(`error: no\n${clear}built in 1ms\n`)).pipe(sanitize());
    for (const source of [log, log.pipe(lines())]) {
      expect(collect(source.pipe(rounds())).map(({ verdict }) => verdict)).toEqual(["failed", "passed"]);
    }
  });

  test("an unfinished line counts once, and the next round starts after it", () => {
    expect(play(["Found 0 errors.", 5000, "\x1bc", 5000, "\x1bc"]).rounds).toMatchObject([
      { verdict: "passed", start: 0, end: 15 },
      { verdict: "unclear", start: 15, end: 17, chatter: false },
      { verdict: "unclear", start: 17, end: 19, chatter: false },
    ]);
  });

  test("a truncated log ends it", () => {
    const log = of(chunk("error: no\n"), chunk("", 0, true), chunk("built in 1ms\n"));
    expect(collect(log.pipe(sanitize(), rounds()))).toMatchObject([
      { verdict: "failed" },
      { verdict: "passed", start: 0 },
    ]);
  });
});

describe("a server's log", () => {
  test.each([
    "GET /errors 500 3ms",
    "login failed for bob",
    "Starting job 4",
    "Created user 5 in 3 ms",
    "worker exited with code 0",
    "Completed 200 OK in 3ms",
    "import: 3 succeeded, 1 failed",
  ])("%j is chatter", (line) => expect(verdicts(LISTENING, 5000, `${line}\n`)).toEqual(["passed", "chatter"]));

  test("a crash among requests is a failed round that begins at the crash", () => {
    const requests = repeated(45, 100, "GET / 200\n");
    const { rounds } = play([LISTENING, ...requests, 100, "TypeError: no\n", 10, "Node.js v24.1.0\n"]);
    expect(rounds.filter(({ chatter }) => !chatter)).toMatchObject([
      { verdict: "passed" },
      { verdict: "failed", start: LISTENING.length + 450 },
    ]);
  });
});

describe("watchers that share a log", () => {
  const BOTH = ["[a] built in 1ms\n[b] Found 0 errors.\n", 5000];

  test("a round waits for each that has started", () => {
    const fast = "[b] File change detected\n[a] build started\n[a] build finished, watching for changes\n";
    expect(verdicts(...BOTH, fast, 1500, "[b] Found 1 error.\n")).toEqual(["passed", "failed"]);
  });

  test("one's pass does not hide another's failure", () => {
    const script = ["[b] Found 1 error.\n", 5000, "[a] built in 1ms\n", 5000, "[b] Found 0 errors.\n"];
    expect(verdicts(...BOTH, ...script)).toEqual(["passed", "failed", "failed", "passed"]);
  });

  test("a server and what restarts it are one watcher", () => {
    const up = `[api] ${LISTENING}`;
    const script = [up, 5000, "[nodemon] app crashed\n", 5000, "[nodemon] restarting\n", up];
    expect(verdicts(...script)).toEqual(["passed", "failed", "passed"]);
  });
});

describe("as an operator", () => {
  const OUTPUT = { s: chunk("Compiling\n"), p: chunk("built in 1ms\n", 10) };
  const letters = (options?) => (source) =>
    source.pipe(
      sanitize(),
      roundEvents({ quietMs: 8, ...options }),
      map((event) => (event.kind === "began" ? "b" : event.round.verdict[0])),
    );

  test.each([
    ["a round", "-s--p-------", "-b------------------p"],
    ["completion", "-s--|", "-b--(u|)"],
    ["an error", "-s--#", "-b--#"],
    ["nothing", "--|", "--|"],
  ])("%s", (_name, source, expected) =>
    marbles(({ cold, expectObservable }) => expectObservable(cold(source, OUTPUT).pipe(letters())).toBe(expected)),
  );

  test("output drops a question to isBusy, and unsubscribing releases the source", () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const [source, answer] = [cold("p-----s", { ...OUTPUT, s: chunk("more\n", 23) }), cold("-")];
      expectObservable(source.pipe(letters({ isBusy: () => answer })), "^-----------!").toBe("b");
      expectSubscriptions(answer.subscriptions).toBe(["--^---!", "--------^---!"]);
      expectSubscriptions(source.subscriptions).toBe("^-----------!");
    }));

  test("an error from isBusy passes through", () =>
    marbles(({ cold, expectObservable }) =>
      expectObservable(cold("p", OUTPUT).pipe(letters({ isBusy: () => throwError(() => "error") }))).toBe("b-#"),
    ));

  test("no timer runs and nothing is asked while no round is open", () => {
    const scheduler = new VirtualTimeScheduler();
    const isBusy = vi.fn(() => of(false));
    const subscription = NEVER.pipe(startWith(OUTPUT.p), sanitize(), rounds({ scheduler, isBusy })).subscribe();
    scheduler.maxFrames = 2000;
    scheduler.flush();
    expect([scheduler.actions.length, isBusy.mock.calls.length, subscription.closed]).toEqual([0, 2, false]);
  });

  test("names what is wrong with its input", () => {
    expect(() => collect(of(OUTPUT.s).pipe(rounds()))).toThrow("sanitize()");
    expect(() => collect(of().pipe(rounds({ quietMs: Number.NaN })))).toThrow('"quietMs"');
    expect(() => collect(of().pipe(rounds({ maxBytes: -1 })))).toThrow('"maxBytes"');
  });

  test("any bytes, however split, give the same rounds, in order and apart", async () => {
    const signs = fc
      .constantFrom("\x1bc", "Found 0 errors.\n", "error: no\n", "Restarting\n", LISTENING)
      .map(Buffer.from);
    const log = fc.array(fc.oneof(signs, awkwardBytes), { maxLength: 8 }).map((pieces) => Buffer.concat(pieces));
    const eventsOf = (chunks) =>
      collect(from(chunks).pipe(sanitize(), roundEvents({ scheduler: new VirtualTimeScheduler() })));
    await fc.assert(
      fc.property(log, cuts, (bytes, at) => {
        const events = eventsOf(split(bytes, at));
        expect(events).toEqual(eventsOf([chunk(bytes)]));
        expect(events.map(({ kind }) => kind[0]).join("")).toMatch(/^(b(t?w?|wt)e)*$/);
        const offsets = events.flatMap(({ round }) => (round ? [round.start, round.end] : []));
        expect(offsets).toEqual(offsets.toSorted((a, b) => a - b));
      }),
    );
  });
});

test("a script's own word of success closes a round, but one test's does not", () => {
  const said = ["OK", "PASS", "SUCCESS", "build ok", "tests passed", "PASSED", "done"];
  expect(said.flatMap((line) => verdicts(`${line}\n`, 10_000)).map((verdict) => verdict === "passed")).toEqual([
    true,
    true,
    true,
    true,
    true,
    false,
    false,
  ]);
});
