import { appendFileSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, matchesGlob, relative } from "node:path";
import * as fc from "fast-check";
import { endWith, lastValueFrom, map, mergeMap, startWith } from "rxjs";
import { expect, onTestFinished, test } from "vitest";
import { lines, sanitize, tailFiles } from "../../src/streams/index.ts";
import { parseGlob, remaindersAfter } from "../../src/streams/log/glob.ts";
import { sightings, stays } from "../../src/streams/log/tail-files.ts";
import { marbles, useFolder } from "../support/streams.ts";
import { until } from "../support/until.ts";

function useTree(files: Record<string, string>) {
  const cwd = useFolder();
  function write(name: string, text: string) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    appendFileSync(join(cwd, name), text);
  }
  for (const [name, text] of Object.entries(files)) write(name, text);
  function follow(glob: string, options = {}) {
    const seen: string[] = [];
    const subscription = tailFiles(glob, { cwd, ...options })
      .pipe(
        mergeMap(({ path, chunks }) =>
          chunks.pipe(
            sanitize(),
            lines(),
            map(({ text }) => text),
            startWith("found"),
            endWith("gone"),
            map((text) => `${relative(cwd, path)} ${text}`),
          ),
        ),
      )
      .subscribe({ next: (text) => seen.push(text), error: (error) => seen.push(error.message) });
    onTestFinished(() => subscription.unsubscribe());
    return async (...expected: string[]) => {
      await until(
        () => seen.length >= expected.length,
        () => `${expected}, having ${seen}`,
      );
      expect(seen.splice(0).sort()).toEqual(expected.sort());
    };
  }
  return { cwd, write, follow };
}

test("a name that comes back soon is one stay, and one that comes back late is another", () =>
  marbles(({ cold, expectObservable }) => {
    const listings = cold("a-0-a-0------a", { a: [{ path: "a" }], 0: [] });
    const stayed = listings.pipe(
      sightings(),
      stays(4, listings.scheduler),
      mergeMap(({ isOld, gone }) =>
        gone.pipe(
          map(() => "g"),
          startWith(isOld ? "o" : "n"),
        ),
      ),
    );
    expectObservable(stayed).toBe("o---------g--n");
  }));

test("matching a path folder by folder agrees with Node's matching of the whole", async () => {
  const parts = fc.array(fc.constantFrom("**", "*", "a", "*.log", "{a,b}", "?", ".h"), { minLength: 1, maxLength: 4 });
  const names = fc.array(fc.constantFrom("a", "b", "x.log", ".h"), { minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.property(parts, names, (glob, path) => {
      const left = path.reduce((rest, name) => remaindersAfter(rest, name, false), [glob]);
      expect(left.some(({ length }) => length === 0)).toBe(matchesGlob(path.join("/"), glob.join("/")));
    }),
    { numRuns: 1000 },
  );
  expect(parseGlob("../logs/*/a.log", "/x/[y]/z")).toEqual({ base: "/x/[y]/logs", remainders: [["*", "a.log"]] });
  expect(parseGlob("/*.log", "/x").base).toBe("/");
});

test("follows old files from their end, and later ones, in later folders too, from their start", async () => {
  const { write, follow } = useTree({ "logs/a.log": "old\n", "logs/a.txt": "no\n" });
  const sees = follow("logs/**/*.log", { from: "end" });
  await sees("logs/a.log found");
  write("logs/a.log", "new\n");
  write("logs/x/y/b.log", "first\n");
  await sees("logs/a.log new", "logs/x/y/b.log found", "logs/x/y/b.log first");
});

test("waits for its folder, follows a rotation, lets go of a deleted file, and finds it again", async () => {
  const { cwd, write, follow } = useTree({});
  const sees = follow("var/logs/*.log");
  write("var/logs/a.log", "one\n");
  await sees("var/logs/a.log found", "var/logs/a.log one");
  renameSync(join(cwd, "var/logs/a.log"), join(cwd, "var/logs/a.log.1"));
  write("var/logs/a.log", "two\n");
  await sees("var/logs/a.log two");
  rmSync(join(cwd, "var"), { recursive: true });
  await sees("var/logs/a.log gone");
  write("var/logs/a.log", "three\n");
  await sees("var/logs/a.log found", "var/logs/a.log three");
});

test("enters only folders that may hold a match, and stops at its limit", async () => {
  const { cwd, follow } = useTree({ "a/x.log": "", "node_modules/p/y.log": "", ".git/z.log": "" });
  symlinkSync(cwd, join(cwd, "a/loop"));
  await follow("**/*.log", { limit: 2 })("a/x.log found");
  await follow("a/*.log", { limit: 1 })("a/x.log found");
  await expect(lastValueFrom(tailFiles("**/*.log", { cwd, limit: 1 }))).rejects.toThrow("over 1 folders");
  writeFileSync(join(cwd, "a/w.log"), "");
  await expect(lastValueFrom(tailFiles("a/*.log", { cwd, limit: 1 }))).rejects.toThrow("over 1 files");
});

test.each([
  ["", "not empty"],
  ["logs/", "names a folder"],
  ["{a/b,c}/*.log", "braces"],
  ["*/../a.log", "cannot follow a wildcard"],
])("refuses the glob %j", (glob, why) => expect(lastValueFrom(tailFiles(glob))).rejects.toThrow(why));
