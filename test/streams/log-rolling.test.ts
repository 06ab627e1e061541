import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  cpSync,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { lastValueFrom, toArray } from "rxjs";
import { describe, expect, onTestFinished, test } from "vitest";
import { TaskLog } from "../../src/engine/store/task-log.ts";
import { rollingRelay } from "../../src/process/platform/posix/rolling-relay.ts";
import { openLog } from "../../src/process/platform/windows/supervisor/job-log.ts";
import { digest, lines, sanitize, tailFile } from "../../src/streams/index.ts";
import { compress } from "../../src/streams/log/compress.ts";
import { findLine } from "../../src/streams/log/find-line.ts";
import { LogReader } from "../../src/streams/log/log-reader.ts";
import { LogRoller } from "../../src/streams/log/log-roller.ts";
import { firstPage } from "../../src/streams/log/page.ts";
import { MIN_ROLL_SECONDS, rolledFolder, rolledParts } from "../../src/streams/log/rolled.ts";
import { follow, useLog } from "../support/following.ts";
import { PROJECT } from "../support/home.ts";
import { which } from "../support/needs.ts";
import { useFolder } from "../support/streams.ts";
import { until } from "../support/until.ts";

const LIMIT = 20_000;
const FULL = 99;
/** Every line has 20 bytes, so its number says where it starts. */
const line = (number: number) => `line € ${String(number).padStart(10, "0")}`;
const range = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, i) => line(from + i));
const bytesOf = (from: number, to: number) => Buffer.from(`${range(from, to).join("\n")}\n`);
const passagesOf = (path: string, from = 0) =>
  tailFile(path, { from, follow: false, orGzipped: true }).pipe(sanitize());
const linesOf = (path: string, from = 0) => lastValueFrom(passagesOf(path, from).pipe(lines(), toArray()));

function useFile(name = "it's a $log *.log") {
  const path = useLog("", name);
  const fd = openSync(path, "a");
  onTestFinished(() => closeSync(fd));
  return { path, fd };
}

function nodeWriter(minSeconds = 0) {
  const { path, fd } = useFile();
  const roller = new LogRoller(fd, LIMIT, () => path, minSeconds);
  onTestFinished(() => roller.close());
  return { path, fd, write: (bytes: Buffer) => roller.write(bytes), end: async () => 0 };
}

function shellWriter([shell, ...args]: string[], minSeconds = 0, isForeground = false, more = {}) {
  const log = useFile();
  const script = rollingRelay({ log, logLimitBytes: LIMIT, isForeground }, FULL, minSeconds);
  const env = { ...process.env, BLOCK_SIZE: "human-readable", ...more };
  const child = spawn(shell, [...args, "-c", script], { env, stdio: ["pipe", log.fd, "inherit"] });
  const exit = once(child, "exit");
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdin.on("error", () => {});
  const end = async () => child.stdin.end() && (await exit)[0];
  return { ...log, write: (bytes: Buffer) => void child.stdin.write(bytes), end };
}

const SHELLS = [["sh"], ["dash"], ["bash", "--posix"], ["busybox", "sh"]].filter(
  ([shell, ...args]) => spawnSync(shell, [...args, "-c", ":"]).status === 0,
);
const WRITERS = [["Node", nodeWriter], ...SHELLS.map((shell) => [shell.join(" "), () => shellWriter(shell)])] as const;

/** The log holds lines up to `last`, each under its own number and offset, after a gap that accounts for the rest. */
async function expectWhole(path: string, last: number) {
  const found = await linesOf(path);
  const { gap } = found[0];
  expect(gap.bytes).toBe((gap.nextLine - 1) * 20);
  expect(found.map(({ text, start }) => [text, start])).toEqual(
    range(gap.nextLine, last).map((text, index) => [text, gap.bytes + index * 20]),
  );
  expect(found.length * 20).toBeGreaterThan(LIMIT * 0.9);
  return gap;
}

describe.each(WRITERS)("a log that %s rolls", (_name, makeWriter) => {
  test("is followed whole, stays under twice its limit, and keeps its offsets and line numbers", async () => {
    const { path, fd, write, end } = makeWriter();
    const { sees } = follow(path);
    for (let last = 700; last <= 4200; last += 700) {
      write(bytesOf(last - 699, last));
      await sees(...range(1, last));
    }
    expect(await end()).toBe(0);
    const files = [path, ...readdirSync(rolledFolder(path)).map((name) => join(rolledFolder(path), name))];
    expect(files.reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThan(2 * LIMIT);
    expect([files.length, statSync(path).mode & 0o777, statSync(rolledFolder(path)).mode & 0o777]).toEqual([
      2, 0o600, 0o700,
    ]);
    expect(fstatSync(fd).size, "the first file, which is still open").toBe(0);
    await expectWhole(path, 4200);
    await compress(path);
    expect(files.filter(existsSync)).toEqual([]);
    await expectWhole(path, 4200);
    expect(await new TaskLog(path, "").extent()).toMatchObject({ size: 4200 * 20 });
    expect(new TaskLog(path, "").written()).toBe(4200 * 20);
  });
});

test("a gzipped log has its raw size, and a damaged one is an error only when it is read", async () => {
  const log = new TaskLog(join(useFolder(), "bg-1.log"), "");
  writeFileSync(log.path, "one\ntwo\n");
  await compress(log.path);
  expect(log.written()).toBe(8);
  truncateSync(`${log.path}.gz`, 18);
  expect(log.written()).toBe(0);
  await expect(log.extent()).rejects.toThrow();
});

test("the relay goes on with a dd that reports in another language, whatever it is told", async () => {
  const bin = useFolder();
  const translated = `{ ${which("dd")} "$@" 2>&1 >&4 | sed 's/records in/enregistrements lus/' >&2; } 4>&1`;
  writeFileSync(join(bin, "dd"), `#!/bin/sh\n${translated}\n`, { mode: 0o755 });
  const { path, write, end } = shellWriter(["sh"], 0, false, { PATH: `${bin}:${process.env.PATH}` });
  write(bytesOf(1, 4200));
  expect(await end()).toBe(0);
  await expectWhole(path, 4200);
});

test("a log that fills too fast does not roll", async () => {
  const [node, shell] = [nodeWriter(600), shellWriter(["sh"], 600)];
  for (const { write } of [node, shell]) write(bytesOf(1, 1500));
  expect(await shell.end()).toBe(FULL);
  expect(statSync(shell.path).size).toBeLessThanOrEqual(LIMIT);
  expect(statSync(node.path).size).toBe(30_000);
  expect([...rolledParts(node.path), ...rolledParts(shell.path)]).toEqual([]);
});

test("a foreground command's log rolls only once it has been renamed", async () => {
  const [unpromoted, promoted] = [shellWriter(["sh"], 0, true), shellWriter(["sh"], 0, true)];
  const path = join(dirname(promoted.path), "bg-1.log");
  renameSync(promoted.path, path);
  for (const { write } of [unpromoted, promoted]) write(bytesOf(1, 3500));
  expect([await unpromoted.end(), await promoted.end()]).toEqual([FULL, 0]);
  await expectWhole(path, 3500);
});

test("the Windows supervisor rolls a promoted service's log, and stops a flood", async () => {
  const reports = [];
  const job = { logPath: useLog(""), logLimitBytes: LIMIT, isService: true, isForeground: true };
  const log = openLog(job, (report) => reports.push(report));
  onTestFinished(() => log.close());
  const path = join(dirname(job.logPath), "bg-1.log");
  renameSync(job.logPath, path);
  const startedAt = Date.now();
  log.write(bytesOf(1, 900));
  await until(() => Date.now() - startedAt > MIN_ROLL_SECONDS * 1000, "the log to be old enough");
  log.write(bytesOf(901, 1200));
  log.mark("exit:0\n");
  expect(reports).toEqual([]);
  expect(rolledParts(path)).toHaveLength(1);
  expect((await linesOf(path)).map(({ text }) => text)).toEqual([...range(1, 1200), "exit:0"]);
  log.write(bytesOf(1, 1000));
  expect(reports).toEqual([{ type: "limit", reason: "log limit passed" }]);
});

test("a prompt reaches a rolling log at once", async () => {
  const { path, write } = shellWriter(["sh"]);
  write(Buffer.from("name? "));
  await until(() => readFileSync(path, "utf8") === "name? ", "the prompt");
});

describe("readers of a log that has rolled", () => {
  function rolledLog(last: number) {
    const writer = nodeWriter();
    for (let first = 1; first <= last; first += 100) writer.write(bytesOf(first, first + 99));
    return writer;
  }

  test.each([true, false])("one that fell behind learns how much it missed (reopen: %s)", async (reopen) => {
    const { path, write } = rolledLog(100);
    const reader = new LogReader(path, { from: "start", mustExist: true, orGzipped: false, reopen });
    onTestFinished(() => reader.close());
    await Array.fromAsync(reader.catchUp());
    for (let first = 101; first < 3500; first += 100) write(bytesOf(first, first + 99));
    const [{ gap, offset, reset }, ...rest] = await Array.fromAsync(reader.catchUp());
    expect({ reset, offset, missed: gap.bytes }).toEqual({
      reset: true,
      offset: (gap.nextLine - 1) * 20,
      missed: offset - 2000,
    });
    expect(Buffer.concat(rest.map(({ bytes }) => bytes)).equals(bytesOf(gap.nextLine, 3500))).toBe(true);
    expect(rest.filter((chunk) => chunk.reset)).toEqual([]);
  });

  test("a line, a page and a digest have the numbers of the whole log", async () => {
    const { path, write } = rolledLog(3500);
    write(Buffer.from("error: it broke\n"));
    const [{ gap }] = await linesOf(path);
    const offsetOf = (number) => lastValueFrom(passagesOf(path).pipe(findLine(number)));
    expect(await Promise.all([1, 2500, 3400, 3502].map(offsetOf))).toEqual([gap.bytes, 49_980, 67_980, undefined]);
    const options = { from: { offset: 40, skip: 3 }, maxLines: 1, maxBytes: 100, showUnfinished: false };
    expect(await lastValueFrom(passagesOf(path, 40).pipe(firstPage(options)))).toMatchObject({
      text: `${line(gap.nextLine)}\n`,
      gap: { bytes: gap.bytes - 40 },
    });
    const digested = await lastValueFrom(passagesOf(path).pipe(digest()));
    expect(digested).toMatchObject({ lineCount: 3501, complete: false, text: expect.stringMatching(/3501\W+error/) });
  });

  test("from the end, in the middle of a roll, or past a damaged part, reading goes on", async () => {
    const { path, write } = rolledLog(2500);
    const { sees } = follow(path, { from: "end" });
    write(bytesOf(2501, 2502));
    await sees(...range(2501, 2502));
    truncateSync(rolledParts(path)[0].path, 1000);
    expect((await linesOf(path)).at(-1)).toMatchObject({ text: line(2502), end: 2502 * 20 });
    renameSync(path, `${path}.away`);
    expect((await linesOf(path)).length).toBeGreaterThan(40);
  });

  test("the stored format opens, plain and gzipped", async () => {
    const folder = useFolder();
    cpSync(join(PROJECT, "test/fixtures/records/rolled-1"), folder, { recursive: true });
    for (const name of ["bg-1.log", "bg-2.log", "bg-2.log.gz"]) {
      const found = await linesOf(join(folder, name));
      expect(found[0].gap).toEqual({ bytes: 140, nextLine: 8 });
      expect(found.map(({ text }) => text)).toEqual(range(8, 15));
    }
  });
});
