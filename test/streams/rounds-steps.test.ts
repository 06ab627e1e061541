// A run is not over while a process that it started is still running, and an old process's exit is no verdict.
import { describe, expect, test } from "vitest";
import { play, verdicts } from "../support/recordings.ts";

const [STARTS, ENDS] = [{ process: true }, { process: false }];
const LATER = 120_000;
const FOUND_NONE = "Found 0 errors. Watching for file changes.\n";
const COMPILED = [LATER, "File change detected. Starting incremental compilation...\n", 300, FOUND_NONE, 10];
const PASSES = ["✔ adds (4001.2ms)\nℹ pass 1\nℹ fail 0\n", 20, ENDS];
const FAILS = ["✖ adds (4001.2ms)\nℹ pass 0\nℹ fail 1\n", 20, ENDS];
const LISTENING = "listening on http://127.0.0.1:3000\n";
const delays = (...script) => play(script).events.flatMap(({ at, closedAt, round }) => (round ? at - closedAt : []));

describe("a silent step after a compiler's pass", () => {
  const tested = (ms, result) => [...COMPILED, STARTS, ms, ...result];

  test.each([150, 4000, 9000])("of %d ms gives the verdict, from the first round on", (ms) => {
    const script = [FAILS, PASSES, FAILS, PASSES].flatMap((result) => tested(ms, result));
    expect(verdicts(...script)).toEqual(["failed", "passed", "failed", "passed"]);
  });

  test("passes after a round in which the compiler failed", () => {
    const failed = [
      ...COMPILED.slice(0, 3),
      "a.ts(1,1): error TS2322: no\nFound 1 error. Watching for file changes.\n",
    ];
    const script = [...tested(500, PASSES), ...failed, ...tested(500, PASSES)];
    expect(verdicts(...script)).toEqual(["passed", "failed", "passed"]);
  });

  test("may be a server that takes long to start", () => {
    const booted = (last) => [...COMPILED, STARTS, 900, "Starting application...\n", 4000, last];
    const script = [LISTENING, "Error: no database\n", LISTENING].flatMap(booted);
    expect(verdicts(...script)).toEqual(["passed", "failed", "passed"]);
  });

  test("that has ended before, and now does not, leaves the round unclear", () =>
    expect(verdicts(...tested(2000, PASSES), ...COMPILED, STARTS)).toEqual(["passed", "unclear"]));

  test("that outlasts the first wait is waited for in later rounds", () =>
    expect(verdicts(...tested(15_000, PASSES), ...tested(25_000, FAILS))).toEqual(["passed", "passed", "failed"]));
});

describe("a program that stays", () => {
  test("is waited for at the start and after one change, and never again", () => {
    const script = [1, 2, 3].flatMap(() => [...COMPILED, STARTS]);
    expect(verdicts(...script)).toEqual(["passed", "passed", "passed"]);
    expect(delays(...script).map((ms) => Math.round(ms / 1000))).toEqual([10, 10, 0]);
  });

  test("cannot keep its round open by logging", () => {
    const logs = Array.from({ length: 30 }, () => [1000, "polled the queue\n"]).flat();
    expect(delays(...COMPILED, STARTS, ...logs)[0]).toBeLessThan(11_000);
  });

  test("is not waited for if it is the watcher, or an earlier round's", () => {
    expect(delays(STARTS, 20, FOUND_NONE, ...COMPILED)).toEqual([250, 100]);
    expect(delays(LATER, "Starting compilation...\n", STARTS, 500, FOUND_NONE, ...COMPILED)).toEqual([250, 100]);
  });
});

describe("Go's packages", () => {
  const run = (last) => [500, STARTS, "ok  \tx\t(cached)\n", 20_000, last, ENDS, LATER];
  const [ok, failed] = ["ok  \tx/store\t20.004s\n", "FAIL\tx/store\t20.004s\nFAIL\n"];

  test("are one round, however long the last one sleeps", () =>
    expect(verdicts(...run(failed), ...run(ok), ...run(failed))).toEqual(["failed", "passed", "failed"]));

  test("do not say when the files were read", () =>
    expect(play(run(ok)).events.at(-1)).not.toHaveProperty("durationMs"));
});

describe("an exit that comes with a change", () => {
  const rerun = (code, last) => [
    LATER,
    `[10:00:00] 1 change detected\n[10:00:00] process already dead, exit code: ${code}\n`,
    STARTS,
    4000,
    last,
    ENDS,
  ];

  test("is the last run's", () => {
    const script = ["1 passed in 4s\n", ...rerun(0, "1 failed in 4s\n"), ...rerun(1, "1 passed in 4s\n")];
    expect(verdicts(...script)).toEqual(["passed", "failed", "passed"]);
  });

  test("is this run's once it has printed something, or taken some time", () => {
    expect(verdicts("Change detected\nno such table\nexit status 1\n")).toEqual(["failed"]);
    expect(verdicts("Change detected\n", 400, "exit status 0\n")).toEqual(["passed"]);
  });
});

describe("a server that keeps its port and replaces its worker", () => {
  const log = (level, text) => `[2026-01-02 10:00:00 +0000] [77] [${level}] ${text}\n`;
  const started = [{ port: true }, log("INFO", "Listening at: http://127.0.0.1:8000 (76)")];
  const reloaded = [LATER, log("INFO", "Worker reloading: /app/v.py modified"), 100, log("INFO", "Booting worker")];
  const unparsed = [100, log("ERROR", "'(' was never closed (v.py, line 1)")];

  test("has a round for each reload", () => {
    const script = [...started, ...reloaded, ...unparsed, ...reloaded];
    expect(verdicts(...script)).toEqual(["passed", "failed", "passed"]);
  });

  test("fails when its code does not parse, at its start or with no word of a reload", () => {
    expect(verdicts(...started, ...unparsed)).toEqual(["failed"]);
    expect(verdicts(...started, LATER, ...unparsed)).toEqual(["passed", "failed"]);
  });
});

test("a program that a restart replaces is not taken for a step that ends", () => {
  const script = [...COMPILED, STARTS, ...COMPILED, STARTS, 3000, ENDS, 300, ...COMPILED.slice(1), STARTS];
  expect(verdicts(...script)).toEqual(["passed", "passed", "passed"]);
});

test("the exits that entr repeats as a run starts are earlier runs'", () => {
  const exits = (...codes) => codes.map((code) => `bash returned exit code ${code}\n`).join("");
  const script = ["1 failed\n", LATER, exits(1), 800, "1 passed\n", LATER, exits(1, 0), 800, "1 passed\n"];
  expect(verdicts(...script, LATER, exits(0), 800, "1 failed\n")).toEqual(["failed", "passed", "passed", "failed"]);
});

test("a rebuild just after a server's first build is a round of its own", () => {
  const first = [{ port: true }, "Building...\n", 600, "Server running at http://127.0.0.1:1234\nBuilt in 600ms\n"];
  expect(verdicts(...first, 300, "Building...\n", 50, "Build failed.\n")).toEqual(["passed", "failed"]);
  expect(verdicts("Building...\nBuild failed.\nBuilding...\nBuilt in 3ms\n")).toEqual(["failed"]);
});
