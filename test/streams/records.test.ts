import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { from, map } from "rxjs";
import { describe, expect, it } from "vitest";
import { briefDigest } from "../../src/streams/digest/digest.ts";
import { digest, lines, records, rounds, sanitize } from "../../src/streams/index.ts";
import { readable } from "../../src/streams/records/readable.ts";
import { chunk, collect, marbles, split } from "../support/streams.ts";

const through = (log, ...operators) => collect(from([chunk(log)]).pipe(sanitize(), ...operators));
const recordsIn = (log) => through(log, records());
const fixture = (name) => readFileSync(new URL(`../fixtures/${name}.log`, import.meta.url), "utf8");
const TIME = Date.UTC(2026, 0, 2, 3, 4, 5, 678);
const CLOCK = new Date(TIME).toTimeString().slice(0, 8);
const pino = (level, msg, more = {}) => `${JSON.stringify({ level, time: TIME, ...more, msg })}\n`;

const TRACEBACK = 'Traceback (most recent call last):\n  File "/a.py", line 3, in f\n    g()\n';

describe("records", () => {
  it("emits a record when the next begins, when the log is quiet, and at the end", () => {
    marbles(({ cold, expectObservable, scheduler }) => {
      const line = (text, partial = false) => ({ text, start: 0, end: 0, partial });
      const values = { e: line("Error: x"), f: line("  at f (a.js:1:1)"), p: line("o", true), o: line("ok") };
      const source = cold("e-f-o-p-----e-|", values).pipe(
        records({ quietMs: 5, scheduler }),
        map(({ text }) => text),
      );
      expectObservable(source).toBe("----s----o----(e|)", { s: "Error: x\n  at f (a.js:1:1)", o: "ok", e: "Error: x" });
    });
  });

  it("reads pino", () => {
    const found = recordsIn(fixture("loggers/pino"));
    expect(found.map(({ level, message, isTrouble }) => [level, message, isTrouble])).toEqual([
      ["info", "listening", false],
      ["info", "retry failed, trying again", false],
      ["warn", "slow query", false],
      ["error", "user is undefined", true],
      ["error", "request lost", true],
      ["fatal", "giving up", true],
      ["error", "write lost", true],
    ]);
    expect(found[0].time).toBe(JSON.parse(found[0].text).time);
    expect(found[0].fields).toEqual({ pid: 5050, hostname: "box", port: 3000 });
  });

  it("reads Python's logging in four formats, with a chained traceback in its entry", () => {
    const found = recordsIn(fixture("loggers/python"));
    const each = [
      ["info", "retry failed, trying again", false],
      ["warn", "slow query", false],
      ["error", "request lost", true],
      ["fatal", "giving up", true],
    ];
    expect(found.map(({ level, message, isTrouble }) => [level, message, isTrouble])).toEqual(
      Array(4).fill(each).flat(),
    );
    expect(found[2].text).toMatch(/^ERROR:app.db:request lost\nTraceback.*KeyError.*ValueError: no user$/s);
    expect(found[4].time).toBe(new Date(found[4].text.slice(0, 23).replace(",", ".")).getTime());
  });

  it.each([
    ["INFO 2026-01-02 03:04:05,678", "info"],
    ["WARNING  2026-01-02 03:04:05,678", "warn"],
    ["[ERROR] [2026-01-02 03:04:05,678]", "error"],
    ["INFO - 2026-01-02 03:04:05,678 -", "info"],
  ])("reads the level before the time in %s", (lead, level) => {
    const time = new Date(2026, 0, 2, 3, 4, 5, 678).getTime();
    const message = "mod retrying failed job";
    expect(recordsIn(`${lead} ${message}\n`)).toMatchObject([{ level, message, time, isTrouble: level === "error" }]);
  });

  it.each([
    ["zap", '{"level":"dpanic","ts":1767323045.678,"msg":"gone","id":"7"}', "fatal"],
    ["logrus", '{"id":"7","level":"warning","msg":"gone","time":"2026-01-02T04:04:05.678+01:00"}', "warn"],
    [
      "structlog",
      '{"id": "7", "event": "gone", "level": "critical", "timestamp": "2026-01-02T03:04:05.678000Z"}',
      "fatal",
    ],
    ["ECS", '{"@timestamp":"2026-01-02T03:04:05.678Z","log":{"level":"ERROR"},"message":"gone","id":"7"}', "error"],
    ["Cloud Logging", '{"severity":"ALERT","time":"2026-01-02T03:04:05.678Z","message":"gone","id":"7"}', "fatal"],
    ["logfmt", 'time="2026-01-02T03:04:05.678Z" level=error msg="gone" id=7', "error"],
    ["log15", "t=2026-01-02T03:04:05.678Z lvl=crit msg=gone id=7", "fatal"],
    ["Compose", `web-1  | ${pino(50, "gone", { id: "7" })}`, "error"],
  ])("reads %s", (_, line, level) => {
    const expected = { level, message: "gone", time: TIME, fields: { id: "7" }, isTrouble: level !== "warn" };
    expect(recordsIn(line)).toMatchObject([expected]);
  });

  it.each(['{"level":60,"name":"orc"}', "CC=gcc make level=error", '{"level":"info","msg":"a"} b', "{}"])(
    "takes %s for plain text",
    (text) => expect(Object.keys(recordsIn(text)[0])).toEqual(["text", "start", "end", "isTrouble"]),
  );

  it.each([
    "Error: no\n    at f (/a.js:1:1) {\n  code: 'X'\n}",
    "AssertionError [ERR_ASSERTION]: Not equal:\n\n1 !== 2\n\n    at f (/a.js:1:1)",
    "java.lang.RuntimeException: a\n\tat A.f(A.java:1)\nCaused by: java.io.IOException: b\n\tat A.g(A.java:2)\n\t... 1 more",
    "panic: no\n\ngoroutine 1 [running]:\nmain.f(0x1)\n\t/a/main.go:4 +0x1d\nmain.main()\n\t/a/main.go:8 +0x2e",
    fixture("digest/traceback").trimEnd(),
    `${TRACEBACK}ValidationError: 2 errors for User\nname\n  Field required\nage\n  Input should be an integer`,
    `${TRACEBACK}IntegrityError: duplicate key\nDETAIL:  Key (id)=(1) exists.\n\n[SQL: INSERT INTO users]`,
  ])("makes one record of %j", (stack) => {
    expect(recordsIn(`before\n${stack}\nafter\n`)).toMatchObject([
      { text: "before", isTrouble: false },
      { text: stack, isTrouble: true },
      { text: "after", isTrouble: false },
    ]);
  });

  it.each(["INFO:app:next", '127.0.0.1 - - [02/Jan/2026 03:04:05] "GET /" 200 -', '{"level":30,"msg":"next"}'])(
    "keeps all of a logged exception's message with its traceback, up to %s",
    (next) => {
      const entry = `ERROR:app:job failed\n${TRACEBACK}ValueError: the row is bad\nit has no name\nand no age`;
      expect(recordsIn(`${entry}\n${next}\n`).map(({ text }) => text)).toEqual([entry, next]);
    },
  );

  it("has every line once, in order, however the log was read", () => {
    const known = ["loggers/python", "loggers/pino", "failures/node-three"].flatMap((name) =>
      fixture(name).split("\n"),
    );
    const log = fc.array(fc.oneof(fc.constantFrom(...known), fc.string(), fc.json()), { size: "medium" });
    fc.assert(
      fc.property(log, fc.array(fc.nat()), (texts, cuts) => {
        const text = texts.map((line) => `${line}\n`).join("");
        const found = collect(from(split(Buffer.from(text), cuts)).pipe(sanitize(), lines(), records()));
        expect(found).toEqual(recordsIn(text));
        expect(found.map((record) => `${record.text}\n`).join("")).toBe(text);
        expect([0, ...found.map(({ end }) => end)]).toEqual([
          ...found.map(({ start }) => start),
          Buffer.byteLength(text),
        ]);
      }),
    );
  });

  it("judges any entry by its level, whatever its words", () => {
    fc.assert(
      fc.property(
        fc.constantFrom(10, 20, 30, 40, 50, 60),
        fc.oneof(fc.string(), fc.constant("Error: failed")),
        (level, msg) => {
          expect(recordsIn(pino(level, msg))).toMatchObject([{ message: msg, isTrouble: level >= 50 }]);
        },
      ),
    );
  });
});

describe("a line over 64 KiB", () => {
  const long = (size) => pino(60, "gone", { body: "x".repeat(size) });

  it("comes whole from lines() up to its limit", () => {
    fc.assert(
      fc.property(fc.nat(400_000), fc.integer({ min: 65_536, max: 300_000 }), (size, maxBytes) => {
        const found = through(`${long(size)}next`, lines({ maxBytes }));
        expect(found.map(({ text, unterminated }) => text + (unterminated ? "" : "\n")).join("")).toBe(
          `${long(size)}next`,
        );
        expect(found.length === 2).toBe(long(size).length <= maxBytes);
      }),
      { numRuns: 30 },
    );
    expect(() => through("a", lines({ maxBytes: 10 }))).toThrow('"maxBytes" must be 65536 or more, not 10');
  });

  it("is one record, and past 1 MiB its first piece is still judged", () => {
    expect(through(long(200_000), lines(), records())).toMatchObject([{ message: "gone", isTrouble: true }]);
    expect(recordsIn(long(1_500_000))[0]).toMatchObject({ level: "fatal", isTrouble: true });
    expect(through(long(200_000) + pino(30, "ok").repeat(600), digest())[0].text).toContain("FATAL gone");
  });
});

describe("a JSON log", () => {
  it("reads as time, level, message, fields and stack, with no control character", () => {
    const err = { type: "Error", message: "no db", stack: "Error: no db\n    at f (/a.js:1:1)" };
    expect(readable(pino(50, "lost\x1b[2J", { pid: 1, err, req: { url: "/a b" } }).trimEnd())).toEqual([
      `${CLOCK} ERROR lost req.url="/a b" pid=1`,
      "  Error: no db",
      "      at f (/a.js:1:1)",
    ]);
  });

  it.each([300, 30_000])("has its fatal line in the digest, among twice %i like it", (count) => {
    const others = pino(30, "request done", { error: null }).repeat(count);
    for (const operator of [digest(), briefDigest()]) {
      const [{ text, errors }] = through(others + pino(60, "request done", { error: null }) + others, operator);
      expect(text).toContain(`${count + 1}: ${CLOCK} FATAL request done`);
      expect(errors).toEqual({ distinct: 1, isExact: true, shown: 1 });
    }
  });

  it("has one error where only the ids differ", () => {
    const err = { stack: "Error: no db\n    at f (/a.js:1:1)" };
    const log = [..."uvwxyz"].map((id) => pino(50, "lost", { id, err })).join("");
    for (const operator of [digest(), briefDigest()]) {
      const [{ text, errors }] = through(log, operator);
      expect(text.match(/ERROR lost .*/g)).toEqual([expect.stringContaining("[6 like this]")]);
      expect(errors).toEqual({ distinct: 1, isExact: true, shown: 1 });
    }
  });

  it.each([
    ["err", (cause) => ({ message: cause, stack: `Error: ${cause}\n    at f (/a.js:1:1)` })],
    ["exc_info", (cause) => `Traceback (most recent call last):\n  File "/a.py", line 3, in f\nValueError: ${cause}`],
    ...["error", "exception", "detail", "errorMessage", "error_message"].map((key) => [key, String]),
  ])("counts and shows each cause of one message, given in %s", (key, held) => {
    const causes = ["connection refused", "no such user", "query timed out", "duplicate key", "invalid token"];
    const entry = (cause, errorId) => pino(50, "request failed", { [key]: held(cause), errorId });
    const quiet = pino(30, "ok").repeat(30);
    const log = causes.map((cause) => entry(cause, "x") + quiet).join("") + entry(causes[0], "y");
    for (const operator of [digest(), briefDigest()]) {
      const [{ text, errors }] = through(log, operator);
      for (const cause of causes) expect(text).toContain(cause);
      expect(errors).toEqual({ distinct: 5, isExact: true, shown: 5 });
    }
  });

  it("leaves out the dash after a time along with the time", () => {
    const entry = (job) =>
      `2026-01-02 03:04:05,678 - worker - ${job % 13 ? "INFO - ok" : `ERROR - job ${job} crashed`}\n`;
    const log = Array.from({ length: 400 }, (_, job) => entry(job + 1)).join("");
    const [{ text }] = through(log, digest());
    expect(text).toContain("13: worker - ERROR - job 13 crashed");
    expect(text).not.toContain("- worker");
  });

  it.each(["listening", "listening on 3000", "server listening"])("has no crash in an error after %j", (said) => {
    const err = { stack: "Error: declined\n    at f (/a.js:1:1)" };
    const log =
      pino(30, said, { port: 3000 }) + pino(50, "unhandled error", { err }) + pino(50, "charge failed", { err });
    const [round] = through(log, rounds());
    expect(round.verdict).toBe("passed");
    expect(round.crashed).toBeUndefined();
    expect(through(log.replace('"level":50', '"level":60'), rounds())[0].verdict).toBe("failed");
  });

  it("has rounds that go by its levels", () => {
    const roundOf = (line) => through(line, rounds())[0];
    expect(roundOf(pino(30, "Error: retry failed"))).toMatchObject({ chatter: true, lines: [] });
    expect(roundOf(pino(60, "giving up"))).toMatchObject({
      text: `${CLOCK} FATAL giving up`,
      lines: [{ trouble: true }],
    });
  });
});
