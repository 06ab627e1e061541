import { expect, test } from "vitest";
import { FileHistory } from "../../src/engine/changes/file-history.ts";

test.each([
  ["other", [1, 1, 0, 0]],
  ["command", [1, 1, 1, 1]],
])("a tracked file that %s writes in run after run counts as %j changes", async (by, counts) => {
  const history = new FileHistory(0);
  const found = [];
  for (const at of [100, 200, 300, 400]) {
    const files = new Map([["/a.ts", { version: `${at}`, changedAt: at, isTracked: true }]]);
    found.push((await history.changesIn(files, at, at, () => ({ by, run: "later" }))).length);
  }
  expect(found).toEqual(counts);
});
