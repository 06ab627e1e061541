import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  closeSync,
  copyFileSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { lastValueFrom, Subject } from "rxjs";
import { expect, onTestFinished, test } from "vitest";
import { lines, tailFile } from "../../src/streams/index.ts";
import { fileChanges } from "../../src/streams/log/file-changes.ts";
import { follow, textsOf, useLog } from "../support/following.ts";
import { useFolder } from "../support/streams.ts";
import { until } from "../support/until.ts";

test("waits for a folder and a file that do not exist yet, under a name full of glob characters", async () => {
  const folder = join(useFolder(), "not [yet]", "{a,b}");
  const { sees } = follow(join(folder, "my *.log"), { from: "end" });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "my other.log"), "wrong\n");
  writeFileSync(join(folder, "my *.log"), "first\n");
  await sees("first");
  appendFileSync(join(folder, "my *.log"), "second\n");
  await sees("first", "second");
});

test("starts at the start, at an offset, or at the end as it was on subscribing", async () => {
  const path = useLog("a\nb\n");
  const [start, offset, end] = [follow(path), follow(path, { from: 2 }), follow(path, { from: "end" })];
  appendFileSync(path, "c\n");
  await start.sees("a", "b", "c");
  await offset.sees("b", "c");
  await end.sees("c");
});

test.each([
  ["shorter", "n\n"],
  ["just as long", "new one\n"],
  ["longer", "a new and longer line\n"],
])("starts again after copy-and-truncate, when the new content is %s", async (_name, content) => {
  const path = useLog("old one\n");
  const { sees } = follow(path);
  await sees("old one");
  copyFileSync(path, `${path}.1`);
  truncateSync(path);
  appendFileSync(path, content);
  await sees("old one", content.trim());
});

test("finishes a renamed file first, with what its writer adds before it moves on", async () => {
  const path = useLog("1\n");
  const writer = openSync(path, "a");
  const { sees } = follow(path);
  writeSync(writer, "2\n");
  renameSync(path, `${path}.1`);
  writeFileSync(path, "");
  await sees("1", "2");
  writeSync(writer, "3\nno newline");
  closeSync(writer);
  appendFileSync(path, "4\n");
  await sees("1", "2", "3", "no newline", "4");
});

test("follows a file through deletion, and a link to wherever it points", async () => {
  const [path, other] = [useLog("a\n"), useLog("c\n")];
  const link = useLog(undefined, "current");
  symlinkSync(path, link);
  const { sees } = follow(link);
  await sees("a");
  rmSync(path);
  writeFileSync(path, "b\n");
  await sees("a", "b");
  symlinkSync(other, `${link}.new`);
  renameSync(`${link}.new`, link);
  await sees("a", "b", "c");
});

test("delivers every line once and in order through random appends and rotations", async () => {
  const steps = fc.array(fc.record({ count: fc.integer({ min: 1, max: 3000 }), rotates: fc.boolean() }), {
    maxLength: 6,
  });
  const property = fc.property(steps, async (plan) => {
    const path = useLog("");
    const { sees, subscription } = follow(path);
    const written: string[] = [];
    const append = (count: number) => {
      const batch = Array.from({ length: count }, (_, index) => `line ${written.length + index} €`);
      written.push(...batch);
      appendFileSync(path, `${batch.join("\n")}\n`);
    };
    for (const [index, { count, rotates }] of plan.entries()) {
      append(count);
      if (!rotates) continue;
      renameSync(path, `${path}.${index}`);
      append(1);
      await sees(...written);
    }
    await sees(...written);
    subscription.unsubscribe();
  });
  await fc.assert(property, { numRuns: 20 });
});

test("reads a gzipped log in any letter case, and names a damaged one", async () => {
  const path = useLog("", "OLD.LOG.GZ");
  writeFileSync(path, gzipSync("a\nb\n"));
  expect(await textsOf(tailFile(path))).toEqual(["a", "b"]);
  expect(await textsOf(tailFile(path, { from: 2 }))).toEqual(["b"]);
  writeFileSync(path, gzipSync("a\nb\n").subarray(0, 14));
  await expect(textsOf(tailFile(path))).rejects.toThrow(`Cannot read ${path}: unexpected end of file`);
});

test("with until, reads once more and completes", async () => {
  const path = useLog("a\n");
  const done = new Subject<void>();
  const texts = textsOf(tailFile(path, { until: done }));
  appendFileSync(path, "last words");
  done.next();
  expect(await texts).toEqual(["a", "last words"]);
});

test("what cannot be followed is an error that names the path and the cause", async () => {
  const [folder, fifo, loop] = [useFolder(), useLog(), useLog()];
  execFileSync("mkfifo", [fifo]);
  symlinkSync(loop, loop);
  const causes = [
    [folder, "it is a folder"],
    ["/dev/null", "it is a device"],
    [fifo, "it is a named pipe"],
    [loop, "ELOOP"],
  ];
  for (const [path, cause] of causes)
    await expect(textsOf(tailFile(path))).rejects.toThrow(`Cannot read ${path}: ${cause}`);
  await expect(textsOf(tailFile(useLog(), { follow: false }))).rejects.toMatchObject({ code: "ENOENT" });
  await expect(textsOf(tailFile(useLog(), { mustExist: true }))).rejects.toMatchObject({ code: "ENOENT" });
  await expect(textsOf(tailFile(fifo, { from: -1 }))).rejects.toThrow(
    '"from" must be "start", "end" or a byte offset, not -1',
  );
});

test("a slow consumer holds the reader back", async () => {
  const path = useLog("x".repeat(3_000_000));
  const waiting: (() => void)[] = [];
  const sizes: number[] = [];
  const ready = () => new Promise<void>((resolve) => waiting.push(resolve));
  const subscription = tailFile(path, { ready }).subscribe(({ bytes }) => sizes.push(bytes.length));
  onTestFinished(() => subscription.unsubscribe());
  for (let reads = 1; reads <= 8; reads++) {
    await until(() => waiting.length === reads, "the next read");
    // A second reader gets through the whole file meanwhile.
    await lastValueFrom(tailFile(path, { follow: false }));
    expect(sizes).toHaveLength(reads);
    waiting.at(-1)();
  }
  expect(Math.max(...sizes)).toBeLessThanOrEqual(256 * 1024);
});

test.runIf(process.platform === "linux")("unsubscribing releases the descriptor and the watcher", async () => {
  const path = useLog("a\n");
  const descriptors = () =>
    readdirSync("/proc/self/fd").flatMap((fd) => {
      try {
        const target = readlinkSync(`/proc/self/fd/${fd}`);
        const isWatching =
          target.includes("inotify") && readFileSync(`/proc/self/fdinfo/${fd}`, "utf8").includes("inotify wd");
        return target === path ? "file" : isWatching ? "watcher" : [];
      } catch {
        return [];
      }
    });
  const { subscription } = follow(path);
  await until(() => descriptors().sort().join() === "file,watcher", "the file to be watched");
  subscription.unsubscribe();
  await until(() => descriptors().length === 0, "both to be released");
  expect(descriptors()).toEqual([]);
});

test("a change wakes only the followers of that file, and the others go on when one leaves", async () => {
  const folder = useFolder();
  const heard = { a: [], b: [] };
  const [a, b] = ["a", "b"].map((name) => {
    writeFileSync(join(folder, name), "");
    return fileChanges(join(folder, name)).subscribe((event) => heard[name].push(event));
  });
  onTestFinished(() => b.unsubscribe());
  await until(() => heard.a.includes("watching") && heard.b.includes("watching"), "the watcher");
  appendFileSync(join(folder, "a"), "x");
  await until(() => heard.a.includes("changed"), "the change of a");
  expect(heard.b).not.toContain("changed");
  a.unsubscribe();
  appendFileSync(join(folder, "b"), "x");
  await until(() => heard.b.includes("changed"), "the change of b");
});

test("from the end, a file that is rewritten before it has grown is read from its start", async () => {
  const path = useLog("was ok\n");
  const { sees } = follow(path, { from: "end" });
  writeFileSync(path, "ERROR: first failure\n");
  await sees("ERROR: first failure");
});

test("an error of the consumer's own is not taken for a failed read", async () => {
  const failure = new Error("upload failed");
  await expect(textsOf(tailFile(useLog("a\n"), { ready: () => Promise.reject(failure) }))).rejects.toBe(failure);
});

test("lines without sanitize says what is missing", async () => {
  await expect(lastValueFrom(tailFile(useLog("a\n")).pipe(lines()))).rejects.toThrow("put sanitize() before it");
});

test("without reopen it stays with the file that it opened", async () => {
  const path = useLog("a\n");
  const { sees } = follow(path, { reopen: false });
  renameSync(path, `${path}.1`);
  writeFileSync(path, "other\n");
  await sees("a");
  appendFileSync(`${path}.1`, "b\n");
  await sees("a", "b");
});
