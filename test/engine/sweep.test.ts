import { existsSync, lutimesSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { FORMAT_VERSION, logPathOf, poolFolder, writeTaskRecord } from "../../src/engine/store/records.ts";
import { sweep } from "../../src/engine/store/sweep.ts";

test.each([
  [1, true],
  [8, false],
])("a detached task that nobody follows, and that ended %i days ago, is kept: %s", async (days, isKept) => {
  const root = mkdtempSync(join(tmpdir(), "pi-bg-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const identity = { poolId: "pool-0123abcd", sessionId: "one", taskId: "bg-1", nonce: "0123456789abcdef" };
  const facts = { pid: 2 ** 30, processStart: "gone", startedAt: 0, graceMs: 0, spec: { command: "true", cwd: root } };
  const record = { version: FORMAT_VERSION, ...identity, ...facts };
  const [log, code] = [logPathOf(root, record), join(poolFolder(root, record.poolId), "code")];
  for (const path of [log, code]) mkdirSync(dirname(path), { recursive: true });
  writeTaskRecord(root, record);
  writeFileSync(log, "output\n");
  symlinkSync("0", code);
  const endedAt = new Date(Date.now() - days * 24 * 3600 * 1000);
  lutimesSync(code, endedAt, endedAt);

  await sweep(root, (_where, error) => expect.fail(String(error)));
  expect([existsSync(log), existsSync(dirname(code))]).toEqual([isKept, isKept]);
});
