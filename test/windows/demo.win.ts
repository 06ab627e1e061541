import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PROJECT } from "../support/home.ts";
import { isWine, useHome } from "./support/windows.ts";

test("the demo plays every step", async (t) => {
  const { home } = await useHome(t);
  // Under Wine bash cannot fork, so it has to become the program.
  const startUp = join(home.root, "start-up.sh").replaceAll("\\", "/");
  writeFileSync(startUp, isWine ? 'node() { exec node.exe "$@"; }\n' : "");
  const { status, stdout, stderr } = spawnSync(process.execPath, [join(PROJECT, "scripts/demo.ts")], {
    env: { ...process.env, BASH_ENV: startUp },
    encoding: "utf8",
  });
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
  assert.match(stdout, /ok {2}the server is killed/);
});
