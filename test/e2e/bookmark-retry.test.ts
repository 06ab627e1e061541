import { mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { bash, gate, logFolder, open } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";
import { until } from "../support/until.ts";

test("a detached task's bookmark that could not be written is saved once it can be", async () => {
  const pi = await usePi();
  await pi.run([bash(gate(), { detach: true })]);
  const record = join(await logFolder(pi), "bg-1.detached.json");
  rmSync(record);
  mkdirSync(record);
  open(pi.home);
  await pi.notice(/bg-1 exited/);
  await pi.run([]);
  rmSync(record, { recursive: true });
  const isSaved = () => statSync(record, { throwIfNoEntry: false }) && readFileSync(record, "utf8").includes("toldAt");
  await until(isSaved, "the bookmark to say that the end was told");
});
