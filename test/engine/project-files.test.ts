import { execSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readProjectFiles } from "../../src/engine/changes/project-files.ts";
import { useFolder } from "../support/streams.ts";

test("a tracked file stays tracked, though the model has edited it", async () => {
  const folder = useFolder();
  execSync("git init -q && echo a >a.py && git add a.py", { cwd: folder });
  const path = join(folder, "a.py");
  // If each mention were looked at, the last to answer would decide.
  for (let attempt = 0; attempt < 20; attempt++)
    expect((await readProjectFiles(folder, Array(100).fill(path))).get(path).isTracked).toBe(true);
});
