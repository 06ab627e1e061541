// What earlier releases stored, and when it is swept away.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { lastValueFrom, map, toArray } from "rxjs";
import { expect, test } from "vitest";
import { sweep } from "../../src/engine/store/sweep.ts";
import { lines, sanitize, tailFile } from "../../src/streams/index.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { KEYS, startInTerminal } from "../support/terminal.ts";

const VERSION_1 = join(PROJECT, "test/fixtures/records/version-1");
const SESSION_ID = "01a2ae8e-60cd-775a-aba5-19fee871690d";
const DAY_MS = 24 * 3600 * 1000;

async function homeWithVersion1() {
  const home = await useHome();
  const [root, session] = [join(home.state, "pi-bg"), join(home.root, "session.jsonl")];
  cpSync(join(VERSION_1, "pi-bg"), root, { recursive: true, verbatimSymlinks: true });
  writeFileSync(session, readFileSync(join(VERSION_1, "session.jsonl"), "utf8").replace("/project", home.cwd));
  return { home, root, folder: join(root, SESSION_ID), args: ["--session", session] };
}

test("version 1 detached records open, with their verdicts, read positions and watches", async () => {
  const pi = await usePi(await homeWithVersion1());
  await pi.notice(/bg-2 \(soak\) exited \(code 7\).*while Pi was away/);
  await pi.notice(/bg-2 \(soak\) printed 1 match for \/\^ALERT\//);
  await pi.notice(/bg-3 killed \(timed out\)/);
  const [read, next] = await pi.run([
    ["bash_output", { id: "soak" }],
    ["bash", { command: "true", background: true }],
  ]);
  expect(read.data).toMatchObject({ pool_id: "pool-3492b8eb", exit_code: 7, output: "ALERT unread\n" });
  expect(next.data.task_id).toBe("bg-4");
});

test("a version 1 gzipped log opens from an offset, and with any gunzip", async () => {
  const path = join(VERSION_1, "pi-bg", SESSION_ID, "bg-1.log.gz");
  const read = tailFile(path, { from: 2, follow: false }).pipe(sanitize(), lines());
  const texts = await lastValueFrom(
    read.pipe(
      map(({ text }) => text),
      toArray(),
    ),
  );
  expect(texts).toEqual(["2", "3", expect.stringMatching(/^__PI_BG_EXIT__:\w+:0$/)]);
  expect(gunzipSync(readFileSync(path)).toString()).toMatch(/^1\n2\n3\n/);
});

test("version 1 session entries are drawn", async () => {
  const { home, args } = await homeWithVersion1();
  const pi = await startInTerminal(home, { args, rows: 120 });
  expect(await pi.see("bg-1 exited (code 0)")).not.toContain("Automatic");
  pi.press(KEYS.expand);
  await pi.see(/seq 3\n\s*1\n\s*2\n\s*3\n/);
  await pi.stop();
});

test("a detached task's files go 7 days after it was reported, also when sweeps race", async () => {
  const { root, folder } = await homeWithVersion1();
  const follow = join(folder, "bg-2.detached.json");
  const toldDaysAgo = (days) => {
    const record = JSON.parse(readFileSync(follow, "utf8"));
    record.bookmark.toldAt = Date.now() - days * DAY_MS;
    writeFileSync(follow, JSON.stringify(record));
  };
  const damaged = join(root, "_pool/pool-00000000/record.json");
  mkdirSync(join(damaged, ".."));
  writeFileSync(damaged, "{");
  const longAgo = new Date(Date.now() - 30 * DAY_MS);
  for (const path of [damaged, ...readdirSync(folder).map((name) => join(folder, name))]) {
    utimesSync(path, longAgo, longAgo);
  }
  const errors = [];
  const sweeps = () => Promise.all([1, 2, 3].map(() => sweep(root, (_, error) => void errors.push(error.message))));

  toldDaysAgo(6);
  await sweeps();
  expect(readdirSync(folder).sort()).toEqual(["bg-2.detached.json", "bg-2.log", "bg-3.detached.json", "bg-3.log"]);
  toldDaysAgo(8);
  await sweeps();
  expect(readdirSync(folder).sort()).toEqual(["bg-3.detached.json", "bg-3.log"]);
  expect(readdirSync(join(root, "_pool")).sort()).toEqual(["pool-00000000", "pool-c7b60896"]);
  expect(existsSync(damaged)).toBe(true);
  for (const message of errors) expect(message).toContain(`${damaged} is damaged`);
});
