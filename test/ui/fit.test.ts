import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { initTheme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import * as fc from "fast-check";
import { asyncScheduler, NEVER } from "rxjs";
import { expect, test } from "vitest";
import { clockOf } from "../../src/engine/clock.ts";
import { TaskLog } from "../../src/engine/store/task-log.ts";
import { Task } from "../../src/engine/task/task.ts";
import { digestLine } from "../../src/streams/digest/trouble.ts";
import { reply } from "../../src/tools/calls/reply.ts";
import { composeMessage } from "../../src/tools/notices/message.ts";
import { renderersFor, renderNotice } from "../../src/ui/chat.ts";
import { ListView } from "../../src/ui/list/list-view.ts";
import { LogView } from "../../src/ui/log/log-view.ts";
import { ASKS } from "../../src/ui/parts/trouble.ts";
import { hintShows } from "../../src/ui/status/status.ts";
import { progressIn, widgetRow } from "../../src/ui/status/widget-row.ts";
import { marbles, useFolder } from "../support/streams.ts";
import { until } from "../support/until.ts";

initTheme("dark");
const paint = (code: number) => (text: string) => `\x1b[${code}m${text}\x1b[0m`;
const theme = { fg: (_colour, text) => paint(36)(text), bold: paint(1), inverse: paint(7) };

const PIECES = ["a", " ", "word ", "\t", "列", "🚀", "👩‍👩‍👧", "e\u0301", "🇳🇱", "❤️", "\n", "\r", "50%", "x".repeat(90)];
const ESCAPES = [
  "\x1b[31m",
  "\x1b[4:3m",
  "\x1b[2J",
  "\x1b]52;c;eA==\x07",
  "\x1b]0;t",
  "\x9b2J",
  "\x07",
  "\b",
  "\ud83d",
];
const wild = fc.string({ unit: fc.constantFrom(...PIECES, ...ESCAPES), maxLength: 80, size: "max" });
const scenes = fc.record({
  command: wild,
  output: wild,
  location: wild,
  name: fc.string({ unit: fc.constantFrom("a", "列", "🚀"), maxLength: 32, size: "max" }),
  width: fc.oneof(fc.integer({ min: 20, max: 30 }), fc.integer({ min: 20, max: 200 })),
  height: fc.integer({ min: 8, max: 50 }),
});

function expectFit(lines: readonly string[], width: number) {
  for (const line of lines) {
    expect(visibleWidth(line), JSON.stringify(line)).toBeLessThanOrEqual(width);
    // Pi's own input line marks its cursor with a private sequence.
    const bare = line.replace(/\x1b\[[\d;:]*m|\x1b_pi:[^\x07]*\x07/g, "");
    expect(bare.isWellFormed() && !/\p{Cc}/u.test(bare), JSON.stringify(line)).toBe(true);
  }
}

function fakeTask({ command, name, location }, path = "") {
  const task = new Task("bg-1", { command }, new TaskLog(path, "n"), clockOf(asyncScheduler));
  const execution = { listeners: async () => [{ port: 3000 }, { port: 8080 }] };
  task.dispatch({ type: "launched", launched: { execution, location }, at: Date.now() - 4000 });
  task.dispatch({ type: "listed", id: "bg-1", listing: { name }, limitSeconds: 600 });
  task.dispatch({ type: "inspected", ports: [3000, 8080] });
  task.dispatch({ type: "matched", matches: { count: 12 } });
  return task;
}

test("the widget and the chat fit every width", () =>
  fc.assert(
    fc.property(scenes, fc.boolean(), (scene, expanded) => {
      const { command, output, name, width } = scene;
      const task = fakeTask(scene);
      const { message } = composeMessage([{ task, kind: "prompted", news: { kind: "prompted", prompt: output } }]);
      const { renderCall, renderResult } = renderersFor("bash_send");
      const components = [
        renderNotice(message, { expanded }, theme),
        renderersFor("bash").renderCall({ command, name, waitFor: output }, theme, { expanded, state: {} }),
        renderCall({ id: name, input: output }, theme, { expanded }),
        renderResult(reply({ headline: command, output, data: {} }), { expanded }, theme, {}),
      ];
      expectFit(
        [
          widgetRow(task.facts, { lastLine: output }, theme, width),
          widgetRow(
            task.facts,
            { trouble: { ...ASKS, lines: [digestLine(1, output)], summary: command }, lastLine: "" },
            theme,
            width,
          ),
          ...components.flatMap((part) => part.render(width)),
        ],
        width,
      );
    }),
    { numRuns: 150 },
  ));

test("the list and the log view fill the screen exactly, at every size", () => {
  const root = useFolder();
  const property = fc.property(scenes, async (scene) => {
    const { width, height } = scene;
    const task = fakeTask(scene, join(root, "log"));
    writeFileSync(task.log.path, `${scene.output}\nEND\n`);
    const host = { theme, redraw() {}, logError: (_where, error) => expect.unreachable(error) };
    const list = new ListView(
      {
        others: { pool: async () => ({ tasks: [], problems: [] }) },
        inspect: async () => {},
        tasks: { forUser: [task] },
        events: NEVER,
      },
      host,
      {},
    );
    const log = new LogView([task], host, {});
    const merged = new LogView([task, task], host, {});
    for (const [view, keys] of [
      [list, ["x", "n", "r"]],
      [log, ["w", "/", "a", "列", "\r", "w", "\x1b[C", "?", "q", "r", "n", "&", "a", "\r"]],
      [merged, ["w", "r"]],
    ]) {
      await until(() => view.render(200, height).join().includes("END"), "the log to load");
      for (const key of keys) {
        view.handleInput(key);
        view.render(width, height);
        await task.log.extent();
        const lines = view.render(width, height);
        expect(lines).toHaveLength(height);
        expectFit(lines, width);
      }
      view.dispose();
    }
  });
  return fc.assert(property, { numRuns: 40 });
});

test.each([
  ["Downloading 42%", 0.42],
  ["[3/12] compiling", 0.25],
  ["Epoch 3/10 loss 0.5 acc 97%", 0.3],
  ["99,5 % done", 0.995],
  ["2026/12/25 12/25/2026 GET /a/1/2 HTTP/1.1 10.0.0.0/8", undefined],
  ["cpu 250% 7/3 0/0", undefined],
])("progress in %j", (line, share) => expect(progressIn(line)).toBe(share));

test("the hint shows from 2 s into a call until its end", () =>
  marbles(({ cold, expectObservable }) => {
    const calls = cold("a 999ms n 999ms b 2999ms n", { a: [{ startedAt: 0 }], b: [{ startedAt: 2000 }], n: [] });
    expectObservable(hintShows(calls, () => asyncScheduler.now())).toBe("4s t 999ms f", { t: true, f: false });
  }));
