import assert from "node:assert/strict";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { type TestContext, test } from "node:test";
import { pathToFileURL } from "node:url";
import { lastValueFrom, toArray } from "rxjs";
import { writeAtomically } from "../../src/engine/store/folders.ts";
import { sweep } from "../../src/engine/store/sweep.ts";
import { tailFile } from "../../src/streams/index.ts";
import { compress } from "../../src/streams/log/compress.ts";
import { LogRoller } from "../../src/streams/log/log-roller.ts";
import { rolledParts } from "../../src/streams/log/rolled.ts";
import { until } from "../support/until.ts";

function useFolder(t: TestContext) {
  const folder = fs.mkdtempSync(join(tmpdir(), "pi-bg with spaces-"));
  t.after(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 10 }));
  return folder;
}

/**
 * Opens a file as most programs do, so that it cannot be renamed or deleted, and returns how to let go. Node's own
 * files allow both. SQLite's do not, and it reads nothing before the first query.
 */
function holdOpen(path: string) {
  const holder = new DatabaseSync(path, { readOnly: true });
  return () => holder.close();
}

async function contentOf(path: string) {
  const chunks = await lastValueFrom(tailFile(path, { follow: false, orGzipped: true }).pipe(toArray()));
  return Buffer.concat(chunks.map(({ bytes }) => bytes)).toString();
}

test("tailFile follows a path with spaces, a drive letter and either slash, through a rotation", async (t) => {
  const path = join(useFolder(t), "My App.log");
  fs.writeFileSync(path, "one\n");
  const spellings = [path, path.replaceAll("\\", "/"), path.toLowerCase(), pathToFileURL(path)];
  const texts = spellings.map(() => "");
  const following = spellings.map((spelling, index) =>
    tailFile(spelling).subscribe(({ bytes }) => {
      texts[index] += Buffer.from(bytes);
    }),
  );
  const allRead = (expected: string) =>
    until(
      () => texts.every((text) => text === expected),
      () => JSON.stringify(texts),
    );
  try {
    await allRead("one\n");
    fs.appendFileSync(path, "two\n");
    await allRead("one\ntwo\n");
    fs.renameSync(path, `${path}.1`);
    fs.writeFileSync(path, "three\n");
    await allRead("one\ntwo\nthree\n");
  } finally {
    for (const subscription of following) subscription.unsubscribe();
  }
});

test("a log that is held open is gzipped without a loss, whether or not its holder lets it be deleted", async (t) => {
  const [strict, lenient] = ["strict.log", "lenient.log"].map((name) => join(useFolder(t), name));
  for (const path of [strict, lenient]) fs.writeFileSync(path, "all of it\n");
  const letGo = holdOpen(strict);
  const fd = fs.openSync(lenient, "r");
  try {
    await Promise.all([compress(strict), compress(lenient)]);
    assert.ok(fs.existsSync(strict));
    for (const path of [strict, `${strict}.gz`, lenient]) assert.equal(await contentOf(path), "all of it\n");
  } finally {
    fs.closeSync(fd);
    letGo();
  }
});

test("a record that is held open is still rewritten", async (t) => {
  const folder = useFolder(t);
  const path = join(folder, "owner.pid");
  writeAtomically(path, "old");
  const letGo = holdOpen(path);
  try {
    writeAtomically(path, "new");
  } finally {
    letGo();
  }
  assert.deepEqual([fs.readdirSync(folder), fs.readFileSync(path, "utf8")], [["owner.pid"], "new"]);
});

test("the sweep passes over a file that is held open, and removes it the next time", async (t) => {
  const root = useFolder(t);
  const folder = join(root, "session");
  fs.mkdirSync(folder);
  for (const name of ["bg-1.log", "bg-2.log"]) {
    fs.writeFileSync(join(folder, name), "old");
    fs.utimesSync(join(folder, name), 1e9, 1e9);
  }
  const fail = (_where, error) => assert.fail(error);
  const letGo = holdOpen(join(folder, "bg-1.log"));
  await sweep(root, fail).finally(letGo);
  assert.deepEqual(fs.readdirSync(folder), ["bg-1.log"]);
  await sweep(root, fail);
  assert.deepEqual(fs.readdirSync(root), []);
});

test("a roll waits while the log is held open, and a part that is held is dropped later", async (t) => {
  const path = join(useFolder(t), "bg-1.log");
  const fd = fs.openSync(path, "a");
  const roller = new LogRoller(fd, 1000, () => path, 0);
  let count = 0;
  const write = (lines: number) => {
    for (let n = 0; n < lines; n++) roller.write(Buffer.from(`${String(++count).padStart(9)}\n`));
  };
  try {
    const letLogGo = holdOpen(path);
    write(150);
    letLogGo();
    assert.deepEqual([rolledParts(path), roller.isFull], [[], false]);
    write(1);
    assert.equal((await contentOf(path)).length, 1510);

    const letPartGo = holdOpen(rolledParts(path)[0].path);
    write(100);
    letPartGo();
    assert.equal((await contentOf(path)).length, 2510);
    write(100);
    assert.equal(rolledParts(path).length, 1);
    assert.match(await contentOf(path), / 351\n$/);
  } finally {
    roller.close();
    fs.closeSync(fd);
  }
});
