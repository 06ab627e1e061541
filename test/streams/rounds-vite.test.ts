// Vite compiles only what is requested, so its rounds wait for its page to be loaded.
import { map, NEVER, of, take, timer } from "rxjs";
import { expect, test } from "vitest";
import { play } from "../support/recordings.ts";

const URL = "http://localhost:5173/";
const START = [{ port: true }, `\n  VITE v8.4.6  ready in 300 ms\n\n  ➜  Local:   ${URL}\n`];
const LATER = 60_000;
const said = (text, environment = "client") => `9:00:00 AM [vite] (${environment}) ${text}\n`;
const change = (file = "/src/a.ts") => [LATER, said(`hmr update ${file}`)];
const GOOD = { verdict: "passed", text: "all compile" };
const BAD = { verdict: "failed", text: "a.ts imports b, which is not there" };

/** Each load takes `ms`, and gives the next of `loads`. */
function played(script, loads, ms = 200) {
  const pages = [];
  const withScheduler = (scheduler) => ({
    loadPage(page) {
      const load = loads[pages.push(page) - 1];
      return load === "hangs" ? NEVER : timer(ms, scheduler).pipe(map(() => load));
    },
  });
  const rounds = play(script, { withScheduler }).rounds.filter(({ chatter }) => !chatter);
  return { pages, rounds, verdicts: rounds.map(({ verdict }) => verdict) };
}

test("the load gives the verdict on a change, and says what the log does not", () => {
  const { rounds } = played([...START, ...change(), ...change()], [GOOD, BAD, GOOD]);
  expect(rounds).toMatchObject([
    { verdict: "passed", summary: expect.stringContaining(URL) },
    { verdict: "failed", text: expect.stringContaining(BAD.text) },
    { verdict: "passed", summary: GOOD.text },
  ]);
  expect(rounds[1].crashed).toBeUndefined();
  expect(rounds[2].at - 2 * LATER).toBeLessThan(600);
});

test("a start waits for a slow load, and fails with it", () =>
  expect(played(START, [BAD], 8000).verdicts).toEqual(["failed"]));

test.each([undefined, "hangs"])("a load that gives %s leaves a start passed and a change unclear", (load) => {
  const { verdicts, rounds } = played([...START, ...change()], [load, load]);
  expect(verdicts).toEqual(["passed", "unclear"]);
  expect(rounds[1].at - LATER).toBeLessThan(11_500);
});

test("an error in the log outweighs a good load", () => {
  const error = said("Pre-transform error: Transform failed with 1 error:");
  expect(played([...START, ...change(), 150, error], [GOOD, GOOD]).verdicts).toEqual(["passed", "failed"]);
});

test.each([50, 200, 1000])("a load from before a change %d ms later does not count", (ms) => {
  const loads = ms < 100 ? [GOOD, BAD] : [GOOD, GOOD, BAD];
  const { verdicts } = played([...START, ...change(), ms, said("page reload src/b.ts")], loads, 2000);
  expect(verdicts.slice(1).filter((verdict) => verdict !== "unclear")).toEqual(["failed"]);
});

test("the files that Vite named are asked for until a load is good", () => {
  const script = [...START, ...change("/src/a.ts, /src/a.css?direct"), ...change("/b.ts"), ...change("/c.ts")];
  expect(played(script, [GOOD, BAD, GOOD, GOOD]).pages.map(({ files }) => files)).toEqual([
    [],
    ["src/a.ts", "src/a.css"],
    ["src/a.ts", "src/a.css", "b.ts"],
    ["c.ts"],
  ]);
});

test("output during a load neither repeats it nor ends the round", () => {
  const requests = Array.from({ length: 50 }, () => [100, "GET /src/a.ts 200\n"]).flat();
  const { pages, verdicts } = played([...START, ...change(), ...requests], [GOOD, GOOD], 4500);
  expect([pages.length, verdicts]).toEqual([2, ["passed", "passed"]]);
});

test("new packages make Vite reload the page, which is no restart", () => {
  const optimized = [1500, said("optimized dependencies changed. reloading")];
  expect(played([...START, ...change(), ...optimized], [GOOD, GOOD, GOOD]).rounds.at(-1).summary).toBe(GOOD.text);
});

test.each([
  ["a type checker", "[TypeScript] Found 0 errors. Watching for file changes.\n"],
  ["another server", "listening on http://localhost:3000\n"],
  ["code for the server", said("page reload src/render.ts", "ssr")],
])("beside %s, a load can fail a round but not pass it", (_, line) => {
  const script = [...START, 20, line, ...change(), ...change()];
  expect(played(script, [GOOD, GOOD, BAD]).verdicts.slice(-2)).toEqual(["unclear", "failed"]);
});

test("a type checker's failure stands through a reload that it takes no part in", () => {
  const failure = "src/a.ts(1,1): error TS2322: no\nFound 1 error. Watching for file changes.\n";
  const { rounds } = played([...START, ...change(), 50, failure, ...change("/index.html")], [GOOD, GOOD, GOOD]);
  expect(rounds.at(-1)).toMatchObject({ verdict: "unclear", stillFailing: [expect.stringContaining("TS2322")] });
});

test("a change that Vite does not name makes a round only if the load fails, or ends a failure", () => {
  const loads = [GOOD, GOOD, BAD, GOOD];
  const withScheduler = (scheduler) => ({
    changes: timer(LATER, LATER, scheduler).pipe(take(3)),
    loadPage: () => of(loads.shift()),
  });
  const { events } = play([...START, 4 * LATER, false], { withScheduler });
  expect(events.flatMap(({ round, announcedAt }) => (round ? [[round.verdict, announcedAt]] : []))).toEqual([
    ["passed", undefined],
    ["failed", 2 * LATER],
    ["passed", 3 * LATER],
  ]);
});

/** A check for an unnamed change is asked for at `LATER`, and each load takes 200 ms. */
function playedWithCheck(script, loads) {
  const withScheduler = (scheduler) => ({
    changes: timer(LATER, scheduler),
    loadPage: () => timer(200, scheduler).pipe(map(() => loads.shift())),
  });
  return play([...START, ...script], { withScheduler }).rounds.map(({ verdict }) => verdict);
}

test.each([50, 150, 310, 400, 2000])("a failed check does not fail a change that Vite names %d ms later", (ms) => {
  const loads = ms < 300 ? [GOOD, GOOD] : [GOOD, BAD, GOOD];
  expect(playedWithCheck([LATER + ms, said("hmr update /src/a.ts")], loads).at(-1)).toBe("passed");
});

test.each([50, 150, 310, 400, 2000])("the old config does not fail a restart that begins %d ms after a check", (ms) => {
  const restart = "9:00:00 AM [vite] vite.config.js changed, restarting server...\n";
  const broken = [LATER / 2, restart, 10, "9:00:00 AM [vite] server restart failed\n", LATER / 2];
  const mended = [ms, restart, 200, "9:00:00 AM [vite] server restarted.\n"];
  const verdicts = playedWithCheck([...broken, ...mended], [GOOD, GOOD, GOOD]);
  expect(verdicts).toEqual(["passed", "failed", ...(ms < 300 ? [] : ["failed"]), "passed"]);
});

test("under a name in a shared log, it passes, and its failure stands while another runs", () => {
  const named = (name, text) => text.replace(/^(?=.)/gm, `[${name}] `);
  const api = named("1", "Restarting 'api.js'\nlistening on http://localhost:3000\n");
  const update = [LATER, named("0", said("hmr update /src/a.ts"))];
  const script = [START[0], named("0", START[1]), 100, api, ...update, LATER, api, ...update];
  const { verdicts, rounds } = played(script, [GOOD, BAD, GOOD]);
  expect(verdicts).toEqual(["passed", "failed", "failed", "passed"]);
  expect(rounds[2].text).toContain(BAD.text);
});

test("another server that prints an address is sent nothing", () =>
  expect(played([{ port: true }, `- Local: ${URL}\n`, LATER, "hmr update /a.js\n"], []).pages).toEqual([]));
