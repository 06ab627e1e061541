import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { EMPTY, lastValueFrom } from "rxjs";
import { expect, test } from "vitest";
import { TaskLog } from "../../src/engine/store/task-log.ts";
import { LogBrowser } from "../../src/ui/log/browser.ts";
import { FilteredLines } from "../../src/ui/log/filtered.ts";
import { allLines } from "../../src/ui/log/lines.ts";
import { parseQuery } from "../../src/ui/log/query.ts";
import { BACKWARD_WINDOW_BYTES, search } from "../../src/ui/log/search.ts";
import { sourceOf } from "../../src/ui/log/source.ts";
import { useFolder } from "../support/streams.ts";
import { until } from "../support/until.ts";

const NEEDLE = "a needle\n";
const hay = (bytes: number) => `${"hay\n".repeat((bytes >> 2) - 1)}${"y".repeat(3 + (bytes % 4))}\n`;

test.each([-9, -8, -4, -1, 0, 1])("a backward search finds a line %i bytes from a window's edge", async (shift) => {
  const content = hay(100) + NEEDLE + hay(BACKWARD_WINDOW_BYTES - NEEDLE.length - shift);
  const log = new TaskLog(join(useFolder(), "bg-1.log"), "nonce");
  writeFileSync(log.path, content);
  const { hit } = await lastValueFrom(
    search(
      sourceOf({ log, facts: {}, logClosed: EMPTY, states: EMPTY }),
      parseQuery("needle").matching,
      content.length,
      -1,
    ),
  );
  expect(hit).toMatchObject({ start: 100, text: "a needle" });
});

function logOf(content: string) {
  const log = new TaskLog(join(useFolder(), "bg-1.log"), "nonce");
  writeFileSync(log.path, content);
  return { ...sourceOf({ log, facts: {}, logClosed: EMPTY, states: EMPTY }), changes: EMPTY };
}

test.each([
  ["^b.*\\d$", "beta 12"],
  ["ALPHA|Gamma", "Gamma sum(a, b)"],
  ["gamma\\s\\S", "Gamma sum(a, b)"],
  ["sum(a, b)", "Gamma sum(a, b)"],
  ["sum(", "Gamma sum(a, b)"],
  ["12(?!\\s)", "beta 12"],
  ["Alpha", undefined],
  ["alpha\\sbeta", undefined],
  ["^$", undefined],
])("a search for %j finds %j", async (text, line) => {
  const log = logOf("alpha\n\x1b[31mbeta\x1b[0m 12\nGamma sum(a, b)\n");
  expect((await lastValueFrom(search(log, parseQuery(text).matching, 0, 1))).hit?.text).toBe(line);
});

test("a regex that backtracks for ever is stopped, in a search and in a highlight", async () => {
  const line = `${"a".repeat(60)}!`;
  const query = parseQuery("(a+)+$");
  await expect(lastValueFrom(search(logOf(`${line}\n`), query.matching, 0, 1))).rejects.toThrow("ran too long");
  expect(() => query.marked(line, String)).toThrow("ran too long");
});

test("a filter gives exactly the matching lines, from and before any line", () => {
  const texts = fc.array(fc.constantFrom("hit", "\x1b[31mh\x1b[0mit", "miss", "", "x".repeat(9000)), {
    minLength: 1,
    maxLength: 60,
    size: "max",
  });
  const property = fc.property(
    texts,
    fc.nat(),
    fc.integer({ min: 1, max: 20 }),
    fc.boolean(),
    async (lines, at, count, isWanted) => {
      const log = logOf(`${lines.join("\n")}\n`);
      const filtered = new FilteredLines(log, parseQuery("^hit$")[isWanted ? "matching" : "notMatching"]);
      await lastValueFrom(filtered.changes);
      const every = await allLines(log).from(0, lines.length);
      const offset = every[at % (every.length + 1)]?.start ?? (await log.size());
      const wanted = every.filter(({ text }) => text.endsWith("it") === isWanted);
      expect(await filtered.from(offset, count)).toEqual(wanted.filter(({ start }) => start >= offset).slice(0, count));
      expect(await filtered.before(offset, count)).toEqual(wanted.filter(({ start }) => start < offset).slice(-count));
    },
  );
  return fc.assert(property, { numRuns: 40 });
});

test.each(["", "api │ "])("a JSON line after %j is found, and filtered out, by its level as shown", async (name) => {
  const entry = (level: number) => `${name}{"level":${level},"msg":"paid"}`;
  const log = logOf(`${entry(30)}\n${entry(50)}\n`);
  const found = async (pick) => (await lastValueFrom(search(log, pick, 0, -1))).hit?.text;
  for (const text of ["error", "ERROR|FATAL"]) {
    expect(await found(parseQuery(text).matching)).toBe(entry(50));
    expect(await found(parseQuery(text).notMatching)).toBe(entry(30));
  }
});

test("trouble that is found before the screen's size is known still gets the lines above it", async () => {
  const browser = new LogBrowser(logOf(`${"above\n".repeat(100)}error: first\n${"below\n".repeat(100)}`));
  const subscription = browser.changes.subscribe();
  browser.goToFirstTrouble();
  await until(() => !browser.pager.isFollowing, "the hit");
  browser.pager.layOut({ width: 80, height: 30, wrap: false });
  const { rows } = await until(() => browser.pager.viewport, "the rows");
  subscription.unsubscribe();
  expect(rows.findIndex(({ text }) => text === "error: first")).toBe(10);
});
