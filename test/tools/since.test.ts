// bash_output with since. Virtual time begins at midnight, UTC.
import * as fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { exactWords, parseTime, spanWords } from "../../src/wording/time.ts";
import { fakeTools } from "../support/fake-tools.ts";

beforeEach(() => void vi.stubEnv("TZ", "UTC"));
afterEach(() => void vi.unstubAllEnvs());

async function running(...names) {
  const world = fakeTools({ logLimitBytes: 0 });
  for (const name of names) await world.call("bash", { command: name, name, background: true });
  const at = (seconds) => world.pass(seconds * 1000 + 100 - world.now());
  return {
    ...world,
    at,
    async print(seconds, name, text) {
      await at(seconds);
      world.command(name).print(text);
    },
    read: (id, since, more = {}) => world.call("bash_output", { id, since, ...more }),
  };
}

test("it shows a time where that changes, goes with filter and tail, and leaves the position", async () => {
  const { print, at, read, call } = await running("api");
  await print(10, "api", "old\nbegun… ");
  await print(70, "api", "done\nGET /a\n");
  await print(75, "api", "GET /b\nready? ");
  await at(120);
  expect((await read("api", "1m")).text).toBe(
    "bg-1 (api): running for 2m00s.\nFrom 00:01:00 until now, 00:02:00:\n[00:01:10]\nbegun… done\nGET /a\n[00:01:15]\nGET /b\nready? ",
  );
  const outputs = [];
  for (const more of [{ filter: "GET" }, { tail: 3 }, { tail: 1, filter: "/a" }, { since: "00:01:20" }])
    outputs.push((await read("api", "00:01", more)).data.output);
  expect(outputs).toEqual([
    "[00:01:10]\nGET /a\n[00:01:15]\nGET /b\n",
    "[00:01:10]\nGET /a\n[00:01:15]\nGET /b\nready? \n",
    "[00:01:10]\nGET /a\n",
    "",
  ]);
  expect((await call("bash_output", { id: "api" })).data.output).toMatch(/^old\n/);
});

test("a name reads through its restarts, an id does not, and several are merged", async () => {
  const { print, at, read, call, command } = await running("api", "db", "gone");
  await print(5, "api", "first\n");
  await print(7, "db", "slow query\n");
  await at(8);
  command("gone").finish("Error: no disk\n", 1);
  await at(10);
  await call("bash_kill", { id: "api", restart: true });
  await print(20, "api", "second\n");
  await at(30);
  expect((await read("API", "5m")).data.output).toBe(
    "[00:00:05]\nfirst\n[00:00:10]\n[bg-1 killed (killed by agent)]\n[restarted as bg-4]\n[00:00:20]\nsecond\n",
  );
  expect((await read("bg-4", "5m")).data.output).toBe("[00:00:20]\nsecond\n");
  const { text, data } = await read("db|api", "5m", { tail: 2 });
  expect(text).toMatch(
    /^bg-2 \(db\): running.*\nbg-4 \(api\): running.*\nFrom .*\n\[00:00:07\]\ndb\| slow query\n.*\napi\| second$/s,
  );
  expect(data.tasks).toMatchObject([{ task_id: "bg-2", output: "[00:00:07]\nslow query\n" }, { task_id: "bg-4" }]);
  expect((await read("*", "5m")).text).toContain("[00:00:08]\ngone| Error: no disk\ngone| [bg-3 exited (code 1)]\n");
});

test("among several, a failure is explained once, and a filter that matches nothing says so", async () => {
  const { at, read, command } = await running("f", "st");
  command("f").finish("Error: no disk\n", 1);
  await at(5);
  const { text: first } = await read("f|st", "1m", { filter: "zzz" });
  const { text: second } = await read("f|st", "1m", { filter: "zzz" });
  expect(first).toMatch(/no line matches the filter.*Why it failed.*no disk/s);
  expect(second).toContain("(no line matches the filter)");
  expect(second).not.toContain("Why it failed");
  expect((await read("f|st", "1m", { filter: "disk" })).text).not.toContain("no line matches");
});

test("going on as the result says gives every line once, also those of one instant", async () => {
  const { print, at, read, call } = await running("a", "b");
  const lines = (name, second, count) =>
    Array.from({ length: count }, (_, n) => `${name} ${second} ${n} ${"x".repeat(90)}\n`);
  const printed = [];
  for (let second = 1; second <= 8; second++) {
    for (const name of ["a", "b"]) {
      printed.push(...lines(name, second, 100));
      await print(second, name, lines(name, second, 100).join(""));
    }
  }
  await print(20, "a", lines("a", 20, 900).join(""));
  await at(30);
  const seen = [];
  let result = await read("a|b", "1h");
  while (!result.text.includes("fromLine")) {
    expect(result.data.output.length).toBeLessThanOrEqual(50 * 1024);
    seen.push(...result.data.output.match(/(?<=\| ).*\n/g));
    result = await read("a|b", /Go on with since "(.*)"/.exec(result.text)[1]);
  }
  expect(seen).toEqual(printed);
  const [, id, fromLine] = /read (\S+) with fromLine (\d+)/.exec(result.text);
  const rest = await call("bash_output", { id, fromLine: Number(fromLine) });
  expect(result.data.output.match(/(?<=\| ).*\n/g).join("") + rest.data.output).toBe(lines("a", 20, 900).join(""));
});

test("a digest is of that time alone, with true line numbers and times", async () => {
  const { print, at, read } = await running("api");
  const requests = (count) => Array.from({ length: count }, (_, n) => `GET /${n} 200\n`).join("");
  await print(5, "api", `Error: long ago\n${requests(99)}`);
  await print(70, "api", `${requests(100)}Error: just now\n`);
  await print(80, "api", requests(300));
  await at(120);
  const { output } = (await read("api", "1m", { digest: true })).data;
  expect(output).toMatch(/^\[00:01:10\]\n.*201: Error: just now\n.*\[00:01:20\]\n.*501: GET \/299/s);
  expect(output).not.toContain("long ago");
});

test("a log with no times gives its bounds", async () => {
  const { print, at, read, engine } = await running("api");
  await print(40, "api", "sometime\n");
  await at(120);
  engine.tasks.get("api").log.times.clear();
  expect((await read("api", "90s")).text).toContain("[00:00:00 to 00:00:40]\nsometime\n\n[Two times are bounds");
  expect((await read("api", "1m")).data.output).toBe("");
});

test("it waits first, and a bad value is refused before that", async () => {
  const { call, command, read } = await running("job");
  const ended = await call("bash_output", { id: "job", since: "5s", wait: 9 }, () => command("job").finish("bye\n", 0));
  expect(ended.data).toMatchObject({ state: "exited", output: "[00:00:00]\nbye\n" });
  expect((await read("job", "lately")).text).toBe(
    'Invalid since "lately": use "90s", "5m", "2h", "10:42" or an ISO time.',
  );
  expect((await read("job", "5s", { fromLine: 2 })).text).toContain("cannot be combined");
});

const NOW = Date.parse("2026-10-25T10:50:00+01:00"); // the day on which Berlin's clocks went back

test.each([
  ["90s", "2026-10-25T09:48:30Z"],
  ["90", "2026-10-25T09:48:30Z"],
  ...["5 minutes ago", "5min", "-5m", "last 5 mins", "300 seconds"].map((given) => [given, "2026-10-25T09:45:00Z"]),
  ...["an hour ago", "the last hour", "1hr"].map((given) => [given, "2026-10-25T08:50:00Z"]),
  ["1 day and 2 hours ago", "2026-10-24T07:50:00Z"],
  ["1792900000", "2026-10-25T03:46:40Z"],
  ["1792900000123", "2026-10-25T03:46:40.123Z"],
  [" 1H 30m", "2026-10-25T08:20:00Z"],
  ["10:42", "2026-10-25T09:42:00Z"],
  ["10:51", "2026-10-24T08:51:00Z"],
  ["9:05:07.25", "2026-10-25T08:05:07.250Z"],
  ["2026-10-24 10:42", "2026-10-24T08:42:00Z"],
  ["2026-10-24 14:07:47,520", "2026-10-24T12:07:47.520Z"],
  ["9:05:07,25", "2026-10-25T08:05:07.250Z"],
  ["2026-10-24", "2026-10-23T22:00:00Z"],
  ["2026-10-24T10:42:00-03:00", "2026-10-24T13:42:00Z"],
])("in Berlin, %j is %s", (given, time) => {
  vi.stubEnv("TZ", "Europe/Berlin");
  expect(parseTime(given, NOW, "since")).toBe(Date.parse(time));
});

test.each([
  "5 months ago",
  "in 5m",
  "ago",
  "5ms",
  "24:00",
  "10:60",
  "2026-02-30",
  "2026-10-24T25:00",
  " ",
  "2027-01-01",
])("%j is refused", (given) => {
  expect(() => parseTime(given, NOW, "since")).toThrow(/^Invalid since .*(ISO time|in the future)/);
});

test("a time that is given to go on from reads back exactly, and another day's has its date", () => {
  vi.stubEnv("TZ", "Europe/Berlin");
  fc.assert(
    fc.property(fc.integer({ min: NOW - 2e8, max: NOW }), (time) => parseTime(exactWords(time, NOW), NOW, "") === time),
  );
  expect(spanWords({ from: NOW - 86_400_000, to: NOW }, NOW)).toBe("2026-10-24 11:50:00 to 2026-10-25 10:50:00");
});
