import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { lastValueFrom } from "rxjs";
import { expect, test } from "vitest";
import { TaskLog } from "../../src/streams/task/store/task-log.ts";
import { BACKWARD_WINDOW_BYTES, patternFor, search, testFor } from "../../src/ui/log/search.ts";
import { useFolder } from "../support/streams.ts";

const NEEDLE = "a needle\n";
const hay = (bytes: number) => `${"hay\n".repeat((bytes >> 2) - 1)}${"y".repeat(3 + (bytes % 4))}\n`;

test.each([-9, -8, -4, -1, 0, 1])("a backward search finds a line %i bytes from a window's edge", async (shift) => {
  const content = hay(100) + NEEDLE + hay(BACKWARD_WINDOW_BYTES - NEEDLE.length - shift);
  const log = new TaskLog(join(useFolder(), "bg-1.log"), "nonce");
  writeFileSync(log.path, content);
  const { hit } = await lastValueFrom(search(log, testFor(patternFor("needle")), content.length, -1));
  expect(hit).toMatchObject({ start: 100, text: "a needle" });
});
