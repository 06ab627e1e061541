// What a verdict may claim: when the work was done, that it is over, and what it speaks for.
import { describe, expect, test } from "vitest";
import { isWaitingLine, totalsIn } from "../../src/streams/rounds/rounds.ts";
import { play, verdicts } from "../support/recordings.ts";

const LISTENING = "listening on http://127.0.0.1:3000\n";
const [OPEN, CLOSED] = [{ port: true }, { port: false }];
const LATER = 60_000;
const lastEnd = (...script) => play(script).events.at(-1);
const lastRound = (...script) => play(script).rounds.at(-1);

describe("a round's times", () => {
  test("are those of its last announcement and its closing line", () => {
    const script = [1000, "File change detected\n", 100, "build started\n", 900, "built in 523ms\n"];
    expect(lastEnd(...script)).toMatchObject({ announcedAt: 1100, closedAt: 2000, durationMs: 523 });
  });

  test.each([
    [["webpack compiled successfully\n"]],
    [["\x1bc", 10, "3 passing\n"]],
    [["Starting compilation...\nFound 0 errors.\n"]],
  ])("have no announcement for %j", (writes) => expect(lastEnd(1000, ...writes)).not.toHaveProperty("announcedAt"));

  test("have one if a quick tool names the change as it gives the result", () =>
    expect(lastEnd(1000, "Change detected\nFound 0 errors.\n")).toMatchObject({ announcedAt: 1000 }));

  test("are a queued run's own, though it ends on the heels of the one before", () => {
    const [passed, failed] = ["compiled successfully in 900 ms\n", "asset main.js\ncompiled with 1 error in 20 ms\n"];
    expect(lastEnd(0, passed, 9000, failed, 30, `asset main.js\n${passed}`)).toMatchObject({
      round: { verdict: "passed" },
    });
  });

  test.each([
    ["Tests: 1 passed, 1 total\nTime:        3.1 s, estimated 9 s", 3100],
    ["webpack 5.1 compiled with 1 error in 523 ms", 523],
    ["Tests  1 passed (1)\n   Duration  1.2s (transform 9s)", 1200],
    ["  5 passing (3s)", 3000],
    ["  5 passing (2m)", 120_000],
    ["# pass 1\n# duration_ms 496.2", 496],
    ["=== 3 passed in 0.52s ===", 520],
    ["Ran 3 tests in 0.25s\nOK", 250],
    ["Finished `dev` profile in 1m 05s", 65_000],
    ["built in 20ms\ncompiled successfully in 2 s\nbuilt in 30ms", 2000],
    ["token expires in 60s\nFound 0 errors.", undefined],
  ])("%j took %s ms", (log, ms) => expect(lastEnd(`${log}\n`).durationMs).toBe(ms));
});

describe("a watcher's own endings", () => {
  const build = (closing = "Compiled successfully in 500 ms\n") => ["Change detected. Compiling...\n", 500, closing];
  const delay = (...script) => {
    const { at, closedAt } = lastEnd(...script);
    return at - closedAt;
  };

  test("end a later round at once, however busy the command is", () => {
    expect(delay(...build())).toBe(2000);
    expect(delay(...build(), LATER, true, ...build())).toBe(100);
  });

  test("are learnt apart for a pass and for a failure", () => {
    const failing = build("Failed to compile.\n");
    expect(delay(...build(), LATER, ...failing)).toBe(2000);
    expect(delay(...build(), LATER, ...failing, LATER, ...failing)).toBe(100);
  });

  test("are not learnt from a line that silent work follows", () => {
    const checked = [...build(), true, 1000, false];
    expect(verdicts(...checked, LATER, ...checked, "a.ts(1,1): error TS1: no\n")).toEqual(["passed", "failed"]);
  });

  describe.each([
    ["that names its command", "[nodemon] starting `make`\n", "[nodemon] clean exit - waiting for changes\n"],
    ["that only announces", "Change detected\n", "1 passed\n"],
  ])("under a runner %s", (_name, start, end) => {
    const run = (ms, last) => [start, "Build succeeded\n", ms, last, LATER];

    test("a first round waits for a test that sleeps", () =>
      expect(verdicts(...run(2200, "Error: no\n"))).toEqual(["failed"]));

    test("a later one waits for as long as it takes", () =>
      expect(verdicts(...run(20, end), ...run(25_000, "Error: no\n"))).toEqual(["passed", "failed"]));

    test("one that never gets there has not passed", () => {
      expect(verdicts(...run(20, end), start, "Build succeeded\n")).toEqual(["passed", "unclear"]);
      const interrupted = [start, "Build succeeded\n", 1000, "Restarting\n", ...run(20, end)];
      expect(verdicts(...run(20, end), ...interrupted)).toEqual(["passed", "unclear", "passed"]);
    });
  });

  test("a pass that was overturned is waited out the next time", () => {
    const run = [...build(), 6000, "Error: no\n", LATER];
    expect(verdicts(...run, ...run)).toEqual(["passed", "failed", "failed"]);
  });

  test("totals that come several times are not waited beyond", () => {
    const [fresh, cached] = ["ok  \ta\t0.1s\n", "ok  \tb\t(cached)\n"];
    const runs = [fresh, cached, LATER, cached, fresh, LATER, fresh, fresh];
    expect(verdicts(...runs)).toEqual(["passed", "passed", "passed"]);
    expect(delay(...runs)).toBe(2000);
  });

  test("a waiting line that comes only the first time is not waited for", () => {
    expect(delay("built in 1ms\nWatching for changes\n", LATER, "built in 1ms\n")).toBe(500);
  });

  test("an old program does not mend a failed build", () => {
    const failed = ["Change detected\n", 500, "a.go:1:2: undefined: c\nBuild failed\n", 4000, LISTENING];
    expect(lastRound(...failed)).toMatchObject({ verdict: "failed", text: expect.stringContaining("undefined: c") });
    expect(lastRound(...failed)).not.toHaveProperty("crashed");
    expect(lastRound(...failed, LATER, "Change detected\n", 500, LISTENING).verdict).toBe("passed");
  });
});

describe.each([
  ["packages/a dev: ", "packages/b dev: "],
  ["@shop/a:dev: ", "@shop/b:dev: "],
  ["[API] ", "[WEB] "],
  ["a-1  | ", "b-1  | "],
])("watchers that share a log as %j", (a, b) => {
  const change = (name) => `${name}File change detected. Starting incremental compilation...\n`;
  const passes = (name) => `${name}Found 0 errors. Watching for file changes.\n`;
  const fails = `${a}x.ts(1,1): error TS2304: no total\n${a}Found 1 error. Watching for file changes.\n`;
  const start = [passes(a), passes(b), LATER];

  test("one's failure stands, with its error, until it is mended", () => {
    const script = [...start, change(a), fails, LATER, change(b), passes(b), LATER];
    expect(lastRound(...script)).toMatchObject({
      verdict: "failed",
      summary: expect.stringContaining("Found 1 error"),
      text: expect.stringContaining(`${a}x.ts(1,1): error TS2304: no total`),
      lines: expect.arrayContaining([expect.objectContaining({ trouble: true })]),
    });
    expect(lastRound(...script, change(a), passes(a)).verdict).toBe("passed");
  });

  test.each([
    ["passes", (name) => passes(name), () => fails],
    ["fails", () => fails, () => passes(b)],
  ])("the first round takes in one that begins just after the other %s", (word, first, second) => {
    const [early, late] = word === "passes" ? [b, a] : [a, b];
    const begins = (name) => `${name}Starting compilation in watch mode...\n`;
    expect(verdicts(begins(early), first(early), 20, begins(late), 300, second())).toEqual(["failed"]);
  });

  test("a round waits for one that starts a moment later, and sleeps", () =>
    expect(verdicts(...start, change(b), passes(b), 400, change(a), 20_000, fails)).toEqual(["passed", "failed"]));

  test("a round waits for one that works without a word", () =>
    expect(verdicts(...start, true, change(b), passes(b), 5000, fails, false)).toEqual(["passed", "failed"]));

  test("a failure that may or may not be mended keeps the other's pass in doubt", () => {
    const script = [...start, change(a), fails, LATER, change(a), LATER, change(b), passes(b)];
    expect(lastRound(...script)).toMatchObject({ verdict: "unclear", text: expect.stringContaining(a.trim()) });
  });
});

describe.each([
  ["packages/a dev", "packages/b dev"],
  ["api dev", "Web dev:all"],
])("commands that pnpm announces as %j and %j", (a, b) => {
  const announced = `${a}$ tsx watch --fail-fast server.ts\n${b}$ tsx watch server.ts\n`;

  test("are waited for, though one is up before the other has said a word", () => {
    const crash = `${b}: Error: no total\n${b}: Node.js v24.1.0\n`;
    expect(verdicts(OPEN, announced, 500, `${a}: ${LISTENING}`, 2500, crash)).toEqual(["failed"]);
  });

  const passes = (name) => `${name}: Found 0 errors. Watching for file changes.\n`;

  test.each([
    ["the other has passed", [passes(a), 8000]],
    ["both sleep at first", [5000, passes(a), 3000]],
  ])("are waited for while one sleeps, and %s", (_when, steps) =>
    expect(verdicts(announced, ...steps, `${b}: Found 1 error. Watching for file changes.\n`)).toEqual(["failed"]),
  );

  test("are named in the first pass if they stay silent, and not waited for again", () =>
    expect(play([announced, passes(a), LATER, passes(a)]).rounds.map(({ at, unheard }) => [at, unheard])).toEqual([
      [10_000, [`${b}:`]],
      [LATER + 500, undefined],
    ]));

  test("are not waited for once they are done", () =>
    expect(play([announced, `${b}: Done\n`, passes(a)]).rounds).toMatchObject([{ verdict: "passed", at: 2000 }]));

  test("tell of a crash soon, though another is never idle", () => {
    const crash = [`${a}: Restarting\n`, 300, `${a}: Error: no\n${a}: Node.js v24.1.0\n`];
    const up = [OPEN, announced, `${a}: ${LISTENING}${b}: ${LISTENING}`, LATER, true];
    expect(lastRound(...up, ...crash)).toMatchObject({ verdict: "failed", at: LATER + 3800 });
  });

  test("are waited for as one that crashed at its first start comes up in silence", () => {
    const down = [OPEN, announced, `${a}: ${LISTENING}${b}: Error: no\n${b}: Node.js v24.1.0\n`, LATER];
    expect(verdicts(...down, `${b}: Rerunning...\n`, 5000, `${b}: ${LISTENING}`)).toEqual(["failed", "passed"]);
  });

  test("are read apart", () => {
    const run = (name, errors) => [
      `${name}: 9:05:02 PM - File change detected. Starting incremental compilation...\n`,
      `${name}: 9:05:02 PM - Found ${errors} errors. Watching for file changes.\n`,
    ];
    const script = [announced, ...run(a, 0), ...run(b, 0), LATER, ...run(a, 2), LATER, ...run(b, 0), LATER];
    expect(verdicts(...script, ...run(a, 0))).toEqual(["passed", "failed", "failed", "passed"]);
  });
});

describe("a runner's command", () => {
  const lib = "[lib] Starting compilation in watch mode...\n[lib] \n[lib] Found 0 errors. Watching for file changes.\n";

  test.each(["2", "SIGSEGV"])("that has exited with %s stays failed, whatever the others do", (code) => {
    const exit = `[api] tsc -p server && node server/run.js exited with code ${code}\n`;
    expect(verdicts(exit, 50, lib, LATER, lib)).toEqual(["failed", "failed"]);
    expect(verdicts(lib, LATER, exit, LATER, lib)).toEqual(["passed", "failed", "failed"]);
  });

  test("keeps its error, though another starts between that and its exit", () => {
    const [error, exit] = ["[api] a.ts(1,1): error TS2304: no total\n", "[api] tsc && node a.js exited with code 2\n"];
    expect(play([error, 20, lib, exit]).rounds).toMatchObject([{ text: expect.stringContaining("TS2304") }]);
  });

  test("has not exited if it serves, and tells of a child's exit", () => {
    const child = "[api] job 12: ffmpeg -i a.mov a.mp4 exited with code 1\n";
    expect(lastRound(`[api] ${LISTENING}`, lib, LATER, child, LATER, lib).verdict).toBe("passed");
  });

  test("is waited for once Turborepo has named it", () => {
    const named = ["lib", "web"].map((name) => `${name}:dev: cache bypass, force executing 64660\n`);
    const script = [...named, lib.replaceAll("[lib]", "lib:dev:"), 8000, "web:dev: Found 1 error.\n"];
    expect(verdicts(...script)).toEqual(["failed"]);
  });
});

describe("tools that share a log with no names", () => {
  const FIRST = "Starting compilation in watch mode...\n";
  const compiles = (errors) => [`File change detected\nFound ${errors} errors. Watching for file changes.\n`, LATER];
  const tests = (word) => [` RERUN  a.ts\nTests  1 ${word} (1)\nWaiting for file changes...\n`, LATER];

  test("passing tests do not clear the compiler's errors", () =>
    expect(verdicts(...compiles(2), ...tests("passed"), ...compiles(0))).toEqual(["failed", "unclear", "passed"]));

  test("the compiler's error is shown beside the tests' pass", () => {
    const failed = "a.ts(1,1): error TS2304: no total\nFound 1 error. Watching for file changes.\n";
    expect(lastRound(failed, LATER, ...tests("passed")).text).toContain("the compiler: a.ts(1,1): error TS2304");
  });

  test("the compiler's pass does not clear a failed test", () =>
    expect(verdicts(...tests("failed"), ...compiles(0), ...tests("passed"))).toEqual(["failed", "unclear", "passed"]));

  test("one compiler's pass may not be that of the one that failed", () => {
    expect(lastRound(FIRST, ...compiles(2), ...compiles(0)).verdict).toBe("passed");
    expect(lastRound(FIRST, FIRST, ...compiles(0), ...compiles(0)).verdict).toBe("passed");
    expect(lastRound(FIRST, FIRST, ...compiles(2), ...compiles(0))).toMatchObject({
      verdict: "unclear",
      text: expect.stringContaining("give them labels"),
    });
  });

  test("the first to say that it waits does not end the round while another is still starting", () =>
    expect(
      play([true, FIRST, "Found 0 errors. Watching for file changes.\n", 3000, false]).rounds[0].at,
    ).toBeGreaterThan(3000));
});

describe("a runner that reruns only related files", () => {
  const totals = (word, files) => `Test Files  ${files} ${word} (${files})\nWaiting for file changes...\n`;
  const passing = (...names) =>
    names.map((name) => ` ✓ ${name}.test.js (1 test) 3ms\n`).join("") + totals("passed", names.length);
  const rerun = (trigger, text) => [LATER, ` RERUN  ${trigger} x1\n`, 500, text];
  const broken = [passing("a", "b"), ...rerun("a.js", ` FAIL  a.test.js > adds\n${totals("failed", 1)}`)];

  test("does not pass while a file that failed has not run again", () =>
    expect(lastRound(...broken, ...rerun("b.js", passing("b")))).toMatchObject({
      verdict: "unclear",
      text: expect.stringMatching(/not seen to pass since: a\.test\.js\]$/),
    }));

  test.each([
    ["the file passes", rerun("shared.js", passing("a"))],
    ["its change is rerun, with no file named", rerun("a.js", totals("passed", 1))],
    ["as many files pass as there ever were", rerun("shared.js", passing("b", "renamed"))],
    ["the file is removed", [LATER, " Test removed  a.test.js\n", ...rerun("b.js", passing("b"))]],
    ["vitest says that it is gone", [LATER, "Test removed... [ a.test.js ]\n", ...rerun("b.js", passing("b"))]],
    ["all files are run", [LATER, "PASS b.test.js\nTests: 1 passed, 1 total\nRan all test suites.\nWatch Usage\n"]],
  ])("passes once %s", (_name, steps) => expect(lastRound(...broken, ...steps).verdict).toBe("passed"));

  test("is known by its last line too", () => {
    const related = (text) => [`${text}Ran all test suites related to changed files.\n`, LATER];
    const [a, b] = ["FAIL ./a.test.js\nTests: 1 failed, 1 total\n", "PASS ./b.test.js\nTests: 1 passed, 1 total\n"];
    const mended = "PASS ./a.test.js\nTests: 1 passed, 1 total\n";
    expect(verdicts(...related(a), ...related(b), ...related(mended))).toEqual(["failed", "unclear", "passed"]);
  });

  test("one that names no files has run them all", () =>
    expect(verdicts("FAILED tests/a.py::adds\n1 failed, 1 passed\n", LATER, "1 passed\n")).toEqual([
      "failed",
      "passed",
    ]));
});

describe("a server", () => {
  const RESTART = "10:30:15 AM [tsx] change in ./server.ts Restarting...\n";
  const STACK = "Error: no such user\n    at find (app.js:3:9)\n";
  const TRACEBACK = 'Traceback (most recent call last):\n  File "app.py", line 1\nImportError: nope\n';

  test.each([[[]], [["Welcome aboard\n"]], [["Starting up\n"]]])("that prints %j passes once it listens", (banner) => {
    const script = [CLOSED, ...banner, 8000, OPEN, LATER, RESTART, 100, CLOSED, 8000, OPEN];
    expect(play(script).rounds).toMatchObject([
      { verdict: "passed", chatter: false, at: 10_000 },
      { verdict: "passed", at: 77_250 },
    ]);
  });

  test("that never listens has not passed", () => {
    expect(verdicts(CLOSED, "Welcome aboard\n")).toEqual(["chatter"]);
    expect(verdicts(OPEN, LATER, RESTART, CLOSED)).toEqual(["passed", "unclear"]);
  });

  test("that is never quiet passes too", () => {
    const ticks = Array.from({ length: 100 }, () => [100, "tick\n"]).flat();
    expect(play([CLOSED, 1000, OPEN, ...ticks]).rounds[0]).toMatchObject({ verdict: "passed", at: 3000 });
  });

  test("whose reloader keeps the port open is waited for, if it says when it is up", () => {
    const up = [OPEN, LISTENING, LATER, RESTART, 500, LISTENING, LATER, RESTART];
    expect(lastRound(...up, 20_000, TRACEBACK)).toMatchObject({ number: 3, verdict: "failed", crashed: true });
    expect(lastRound(...up).verdict).toBe("unclear");
  });

  test("is not asked about its CPU once it has said again that it listens", () =>
    expect(lastRound(true, LISTENING, LATER, RESTART, 500, LISTENING)).toMatchObject({
      verdict: "passed",
      at: 61_000,
    }));

  test.each([STACK, TRACEBACK, "ERROR could not save\n", "Error: Command failed: git status\n"])(
    "reports %j for a request as an error, and no round",
    (error) =>
      expect(play([OPEN, LISTENING, LATER, "GET / 200\n", 400, error, "GET /user 500\n"]).rounds.at(-1)).toMatchObject({
        chatter: true,
        hasErrors: true,
        text: expect.stringContaining(error.split("\n")[0]),
      }),
  );

  test("has started well although its first request fails", () => {
    expect(verdicts(LISTENING, 100, STACK, "GET /user 500\n")).toEqual(["passed"]);
    expect(verdicts(LISTENING, 800, STACK)).toEqual(["passed", "chatter"]);
  });

  test("has crashed if the error closed its port", () =>
    expect(lastRound(OPEN, LISTENING, LATER, TRACEBACK, 200, CLOSED)).toMatchObject({
      verdict: "failed",
      crashed: true,
    }));

  test("has not crashed if only a build failed", () => {
    const error = " ⨯ ./pages/index.js\nError: Unexpected token\n ○ Compiling /_error ...\n";
    const round = lastRound(OPEN, LISTENING, LATER, error, 500, " ✓ Compiled /_error in 300ms\n GET / 500 in 9ms\n");
    expect(round).toMatchObject({ verdict: "failed", text: expect.stringContaining("Unexpected token") });
    expect(round).not.toHaveProperty("crashed");
  });

  test("that compiles on request is mended only by the page that failed", () => {
    const change = [LATER, "✓ Compiled in 9ms\n", 5000];
    const script = [LISTENING, ...change, "GET /a 500\n", ...change, "GET /b 200\n", 5000, "GET /a?x=1 200\n"];
    expect(verdicts(...script)).toEqual(["passed", "unclear", "failed", "unclear", "chatter", "passed"]);
  });

  test("that compiles on request is mended by an answer that comes on the heels of the failure", () =>
    expect(verdicts(LISTENING, LATER, "✓ Compiled in 9ms\n", 50, "GET / 500\n", 50, "GET / 200\n")).toEqual([
      "passed",
      "passed",
    ]));

  test("that compiles on request has not passed if it compiles again right after the page was mended", () => {
    const broken = [LISTENING, LATER, "✓ Compiled in 9ms\n", 5000, "GET / 500\n", LATER];
    const script = [...broken, "GET / 200\n", 190, "✓ Compiled in 28ms\n"];
    expect(lastRound(...script).verdict).toBe("unclear");
    expect(lastRound(...script, 2000, "GET / 500\n").verdict).toBe("failed");
  });

  test.each([
    [10, "failed"],
    [900, "chatter"],
  ])("that serves a page %i ms after a compile, and then fails it, ends in %s", (ms, verdict) =>
    expect(verdicts(LISTENING, LATER, "✓ Compiled in 9ms\n", ms, "GET / 200\n", 5000, "GET / 500\n").at(-1)).toBe(
      verdict,
    ),
  );

  test.each([
    ["at once", ["GET / 500\n"], "failed"],
    ["after other requests", ["GET / 200\n", 400, "GET / 500\n", 100], "failed"],
    ["with its error", [STACK, "GET / 500\n"], "failed"],
    ["for a page that failed before", ["✓ Compiled in 9ms\n", 900, "GET / 500\n", LATER, "GET / 500\n"], "failed"],
    ["and another page is served", ["GET / 500\nGET /logo.svg 200\n"], "failed"],
    ["and then serves the page", ["GET / 500\n", 50, "GET / 200\n"], "unclear"],
    ["long before", ["GET / 500\n", 600], "unclear"],
  ])("that logs a 5xx before the compile that it waited for: %s", (_, before, verdict) =>
    expect(lastRound(LISTENING, LATER, ...before, "✓ Compiled in 484ms\n").verdict).toBe(verdict),
  );

  test("with no port is no longer failed once it runs again", () =>
    expect(verdicts(CLOSED, "worker up\n", 500, `${STACK}Node.js v24.1.0\n`, 3000, "worker up\n")).toEqual([
      "failed",
      "unclear",
    ]));
});

test.each([
  ["Watching for changes... ", true, undefined],
  ["web:dev: [10:30:15] Found 0 errors. Watching for file changes.", true, undefined],
  ["Overwrite changes? ", false, undefined],
  ["Tests:       1 failed, 2 passed, 3 total", false, "failed"],
  ["[a] === 3 passed in 0.1s ===", false, "passed"],
  ["Tests  1 passed (3)", false, undefined],
])("%j: waiting is %s, and its totals are %s", (line, isWaiting, totals) =>
  expect([isWaitingLine(line), totalsIn(line)]).toEqual([isWaiting, totals]),
);

test("an old process that finishes starting, and then makes way for the new one, does not pass the round", () => {
  const [up, reload] = [
    "INFO:     Application startup complete.\n",
    "WARNING:  WatchFiles detected changes in 'a.py'. Reloading...\n",
  ];
  const makesWay = `${up}INFO:     Shutting down\nINFO:     Finished server process [7]\n`;
  const crash = 'Traceback (most recent call last):\n  File "a.py", line 7\nRuntimeError: no\n';
  const { round, announcedAt } = lastEnd(0, up, 9000, reload, 1000, up, 9000, reload, 1000, makesWay, 1500, crash);
  expect([round.verdict, announcedAt]).toEqual(["failed", 19_000]);
});

test("an old process's crash, printed after the restart was announced, is not the new one's", () => {
  const [start, up] = ["[nodemon] starting `node a.js`\n", "listening on :80\n"];
  const restart = "[nodemon] restarting due to changes...\n";
  expect(lastEnd(0, start + up, 9000, `${restart}Node.js v24.16.0\n`, 90, start, 900, up).round.verdict).toBe("passed");
});

test("a restart that is told in two different lines is one round", () => {
  const restart = [" * Detected change in 'app.py', reloading\n", 400, " * Restarting with stat\n", 700];
  expect(verdicts(OPEN, LISTENING, LATER, ...restart, "RuntimeError: no total\n")).toEqual(["passed", "failed"]);
});

test("a restart for a file is a round of its own, however soon after the first start", () =>
  expect(verdicts(OPEN, LISTENING, 150, "[tsx] change in ./a.ts Restarting...\n", 400, LISTENING)).toEqual([
    "passed",
    "passed",
  ]));

test("a build that begins as the last one did, right after it waits, is a round of its own", () => {
  const [begin, wait] = ["bundles a.js → dist...\n", "waiting for changes...\n"];
  const failed = `${begin}[!] RollupError: a.js (1:55): Expected a semicolon\n${wait}`;
  expect(verdicts(failed + begin, 40, `created dist in 33ms\n${wait}`)).toEqual(["failed", "passed"]);
});

test("a compiler that was started as a server fails without having crashed", () => {
  const failed = "a.ts(1,1): error TS1: no\nFound 1 error. Watching for file changes.\n";
  const round = lastRound(
    CLOSED,
    "Found 0 errors. Watching for file changes.\n",
    LATER,
    "File change detected\n",
    failed,
  );
  expect([round.verdict, round.crashed]).toEqual(["failed", undefined]);
});
