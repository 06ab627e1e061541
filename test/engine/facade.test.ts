import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { PROJECT } from "../support/home.ts";
import { useFolder } from "../support/streams.ts";

test("the facade runs a real command in a plain Node script, which then ends by itself", () => {
  const script = `
    import { asyncScheduler } from "rxjs";
    import { awaitTask, currentPlatform, Engine, readTail } from "${pathToFileURL(join(PROJECT, "src/engine/index.ts"))}";
    const settings = { killGraceSeconds: 1, logLimitBytes: 0, defaultTimeoutSeconds: 0, noticeLines: 9, noticeBytes: 99 };
    const [root, logError] = [process.argv[1], console.error];
    const engine = new Engine({ sessionId: "s", root, settings, scheduler: asyncScheduler, platform: currentPlatform(logError), logError });
    const plan = { shell: ["/bin/sh", "-c"], script: "echo hi; exit 3", env: process.env };
    const { task } = engine.start({ command: plan.script, cwd: root }, () => plan);
    await awaitTask(task, []);
    console.log(JSON.stringify([task.id, task.status, (await readTail(task, { maxLines: 9, maxBytes: 99 })).text]));
    await engine.close();`;
  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", script, useFolder()], { cwd: PROJECT });
  expect(JSON.parse(printed.toString())).toEqual(["bg-1", { kind: "exited", code: 3 }, "hi\n"]);
});
