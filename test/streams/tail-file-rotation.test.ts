import { execFileSync, spawnSync } from "node:child_process";
import {
  appendFileSync,
  closeSync,
  ftruncateSync,
  openSync,
  readdirSync,
  readlinkSync,
  renameSync,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { lastValueFrom, Subject, toArray } from "rxjs";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { lines, sanitize, tailFile } from "../../src/streams/index.ts";
import { LogReader } from "../../src/streams/log/log-reader.ts";
import { follow, textsOf, useLog } from "../support/following.ts";
import { needs } from "../support/needs.ts";
import { until } from "../support/until.ts";

function useWriter(path: string, flags = "a") {
  const fd = openSync(path, flags);
  onTestFinished(() => closeSync(fd));
  return Object.assign((text: string, position?: number) => writeSync(fd, text, position), { fd });
}

const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
const hasLogrotate = spawnSync("logrotate", ["--version"], { env }).status === 0;

function logrotate(path: string, ...directives: string[]) {
  const [config, state] = ["rotate.conf", "rotate.state"].map((name) => join(dirname(path), name));
  writeFileSync(config, `"${path}" {\n${["rotate 3", ...directives].join("\n")}\n}\n`, { mode: 0o600 });
  execFileSync("logrotate", ["--force", "--state", state, config], { env });
}

describe("with real logrotate", () => {
  beforeEach((context) => needs(context, hasLogrotate, "logrotate"));

  test("a writer that does not append leaves a hole after copytruncate, which is no output", async () => {
    const path = useLog("");
    const write = useWriter(path, "w");
    const { sees } = follow(path);
    const written = Array.from({ length: 20_000 }, (_, index) => `before ${index}`);
    write(`${written.join("\n")}\n`);
    await sees(...written);
    for (const line of ["after one", "after two"]) {
      logrotate(path, "copytruncate");
      write(`${line}\n`);
      written.push(line);
      await sees(...written);
    }
    expect(statSync(path).size).toBeGreaterThan(200_000);
  });

  test.each(["create", "nocreate", "create compress"])(
    "writers that reopen one by one lose no line, with %s",
    async (options) => {
      const directives = options.split(" ");
      const path = useLog("");
      const slow = useWriter(path);
      const { sees } = follow(path);
      slow("slow 1\n");
      logrotate(path, ...directives);
      const quick = useWriter(path);
      quick("quick 1\n");
      await sees("slow 1", "quick 1");
      slow("slow 2\n");
      await sees("slow 1", "quick 1", "slow 2");
      logrotate(path, ...directives);
      appendFileSync(path, "new\n");
      await sees("slow 1", "quick 1", "slow 2", "new");
      slow("slow 3\n");
      quick("quick 2\n");
      await sees("slow 1", "quick 1", "slow 2", "new", "slow 3", "quick 2");
    },
  );
});

/** A reader that looks only when it is told to. Each look gives the text that it read, with `|` for a reset. */
function useReader(path: string) {
  const reader = new LogReader(path, { from: "start", mustExist: true, orGzipped: false, reopen: true });
  onTestFinished(() => reader.close());
  return async (isLastRead = false) => {
    const chunks = await Array.fromAsync(reader.catchUp(isLastRead));
    return chunks.map(({ bytes, reset }) => (reset ? "|" : bytes)).join("");
  };
}

describe("a renamed file", () => {
  test("and the new one never split each other's lines", async () => {
    const path = useLog("");
    const [look, old] = [useReader(path), useWriter(path)];
    old("old 1\nold");
    renameSync(path, `${path}.1`);
    appendFileSync(path, "new 1\nnew");
    expect(await look()).toBe("old 1\nold");
    old(" 2\nold");
    expect(await look()).toBe(" 2\n|new 1\nnew");
    old(" 3\nold");
    expect(await look()).toBe("");
    appendFileSync(path, " 2\nnew");
    expect(await look()).toBe(" 2\n|old 3\n|new");
    appendFileSync(path, " 3\n");
    expect(await look(true)).toBe(" 3\n|old|");
  });

  test("that gets its name back is not read again", async () => {
    const path = useLog("a\n");
    const look = useReader(path);
    renameSync(path, `${path}.1`);
    writeFileSync(path, "b\n");
    expect(await look()).toBe("a\n|b\n");
    renameSync(`${path}.1`, path);
    appendFileSync(path, "c\n");
    expect((await look()).replaceAll("|", "")).toBe("c\n");
    appendFileSync(path, "d\n");
    expect(await look()).toBe("d\n");
  });

  test.runIf(process.platform === "linux")("is closed once it is quiet, and its last words are read", async () => {
    const path = useLog("a\n");
    const { sees } = follow(path);
    renameSync(path, `${path}.1`);
    writeFileSync(path, "b\n");
    await sees("a", "b");
    appendFileSync(`${path}.1`, "no newline");
    const isOpen = (fd: string) => {
      try {
        return readlinkSync(`/proc/self/fd/${fd}`) === `${path}.1`;
      } catch {
        return false;
      }
    };
    expect(readdirSync("/proc/self/fd").some(isOpen)).toBe(true);
    await sees("a", "b", "no newline");
    await until(() => !readdirSync("/proc/self/fd").some(isOpen), "the old file to be closed");
  });
});

describe("a size that shows before its bytes", () => {
  test.each([
    ["a line", "two\n"],
    ["one byte", "\n"],
    ["many pages", `${"x".repeat(20_000)}\n`],
  ])("is no truncation, for %s", async (_name, late) => {
    const path = useLog("one\n");
    const [look, write] = [useReader(path), useWriter(path, "r+")];
    expect(await look()).toBe("one\n");
    ftruncateSync(write.fd, 4 + late.length);
    expect((await look()) + (await look())).toBe(late.length === 1 ? "\0" : "");
    write(late, 4);
    expect(await look()).toBe(late);
  });

  test("loses nothing when later bytes arrive first, and a real hole is passed in the end", async () => {
    const path = useLog("one\n");
    const [look, write] = [useReader(path), useWriter(path, "r+")];
    write("three\n", 8);
    expect(await look()).toBe("one\n");
    write("two\n", 4);
    expect(await look()).toBe("two\nthree\n");
    write("four\n", 18);
    expect(await until(look, "the hole to be passed")).toBe("\0\0\0\0four\n");
  });

  test("does not hold up UTF-16, or the last read", async () => {
    const path = useLog("");
    const seen = [];
    const done = new Subject<void>();
    const chunks = tailFile(path, { until: done });
    chunks.pipe(sanitize({ encoding: "utf-16le" }), lines()).subscribe(({ text }) => seen.push(text));
    const all = lastValueFrom(chunks.pipe(toArray()));
    appendFileSync(path, "hi\n", "utf16le");
    await until(() => seen.includes("hi"), "the line");
    appendFileSync(path, "\0\0\0\0");
    done.next();
    expect(Buffer.concat((await all).map(({ bytes }) => bytes))).toHaveLength(10);
    expect(await textsOf(tailFile(useLog("a\n\0\0b\n"), { follow: false }))).toEqual(["a", "b"]);
  });
});
