import { from, Subject } from "rxjs";
import { describe, expect, test } from "vitest";
import { awaitTask } from "../../src/engine/probes/await-task.ts";
import { portOpens } from "../../src/engine/probes/port.ts";
import { questionAsked } from "../../src/engine/probes/question.ts";
import { outputSettles } from "../../src/engine/probes/settled.ts";
import { textAppears } from "../../src/engine/probes/text.ts";
import { combineMatches, matchLines } from "../../src/engine/reading/matches.ts";
import { sanitize } from "../../src/streams/index.ts";
import { textMatcher } from "../../src/streams/text/line-matcher.ts";
import { fakeEngine } from "../support/fake-engine.ts";
import { collect, split } from "../support/streams.ts";

describe("a wait ends", () => {
  test.each([
    ["matched", 1000, ({ command }) => command.print("REA") ?? command.print("DY")],
    ["matched", 1000, ({ command }) => command.print("READY") ?? command.exit(1)],
    ["listening", 1050, ({ command }) => command.ports.push(80)],
    ["asked", 3250, ({ command }) => command.print("Overwrite? [y/N] ")],
    ["late", 30_000, ({ command }) => command.print("Compiling... ")],
    ["ended", 1000, ({ command }) => command.exit(0)],
    ["aborted", 1000, ({ esc }) => esc.abort()],
    ["message", 1000, ({ messages }) => messages.next(0)],
    ["promoted", 1000, ({ promotions }) => promotions.next("user")],
    [
      "ended",
      1500,
      ({ engine, task, promotions }) => void engine.stop(task, { reason: "timed out" }) ?? promotions.next("user"),
    ],
  ])("as %s after %i ms", async (kind, after, act) => {
    const { engine, start, outcome, scheduler } = fakeEngine();
    const { task, command } = await start({ stdin: "pipe" });
    const [esc, messages, promotions] = [new AbortController(), new Subject(), new Subject()];
    command.dyingMs = 500;
    const probes = [
      textAppears(task.log.follow(0, task.ended), { text: "READY" }),
      portOpens(task, engine),
      questionAsked(task, engine),
    ];
    const wait = awaitTask(task, probes, { ms: 30_000, abort: esc.signal, messages, promotions });
    scheduler.schedule(() => scheduler.schedule(() => act({ engine, task, command, esc, messages, promotions })), 1000);
    expect(await outcome(wait, 31_000)).toMatchObject({ kind, after });
  });
});

test.each([
  ["soon after a prompt", ["6*7\n", ">>> "], false, 160],
  ["later after a whole line", ["6*7\n", "42\n"], false, 500],
  ["only at the end of patience after a mere echo", ["6*7\n"], false, 2000],
  ["at the end of patience after nothing", [], false, 2000],
  ["soon on a screen", ["6*7\n"], true, 150],
])("an answer has settled %s", async (_name, pieces, isPainted, after) => {
  const { start, outcome, scheduler } = fakeEngine();
  const { task, command } = await start();
  command.screen = { isPainted, text: () => "drawn" };
  for (const [index, piece] of pieces.entries()) scheduler.schedule(() => command.print(piece), index * 100);
  const wait = awaitTask(task, [outputSettles(task, { from: 0, echoedLines: 1, patienceMs: 2000 })]);
  expect(await outcome(wait, 5000)).toEqual({ kind: "settled", after });
});

test.each([
  ["has grown past the position unseen", "another, longer start\n", 0],
  ["was seen shorter, and grew back the same", "first lines\nmore\n", 500],
])("a truncated log is read from its start if it %s", async (_name, regrown, emptyMs) => {
  const { engine, start, pass } = fakeEngine();
  const { task, command } = await start();
  command.print("first lines\n");
  await pass(500);
  await engine.reads.markRead(task, { offset: 12, skip: 0 });
  expect(await engine.reads.position(task)).toMatchObject({ cursor: { offset: 12 }, wasTruncated: false });
  task.log.bytes = Buffer.alloc(0);
  await pass(emptyMs);
  command.print(regrown);
  expect(await engine.reads.position(task)).toMatchObject({ cursor: { offset: 0 }, wasTruncated: true });
});

describe("a watch's matches", () => {
  const gather = (text: string, places: number[]) =>
    collect(
      from(split(Buffer.from(text), places)).pipe(sanitize(), matchLines(textMatcher("error"), { text: "error" })),
    ).reduce(combineMatches);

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
