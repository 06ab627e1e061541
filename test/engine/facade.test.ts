import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { PROJECT } from "../support/home.ts";
import { useFolder } from "../support/streams.ts";

test("the facade runs a real command in a plain Node script, which then ends by itself", () => {
  const script = `
    import { Engine } from "${pathToFileURL(join(PROJECT, "src/engine/index.ts"))}";
    const settings = { maxTasks: 1, killGraceSeconds: 1, logLimitBytes: 0, defaultTimeoutSeconds: 0, noticeLines: 9, noticeBytes: 99 };
    const [root, logError] = [process.argv[1], console.error];
    const host = { plan: async ({ command }) => ({ shell: ["/bin/sh", "-c"], script: command, env: process.env }) };
    const engine = new Engine({ sessionId: "s", root, settings, host, logError });
    const { task } = engine.start({ command: "echo hi; exit 3", cwd: root });
    await engine.wait.forEnd([task]);
    console.log(JSON.stringify([task.id, task.status, (await task.output.tail({ maxLines: 9, maxBytes: 99 })).text]));
    await engine.close();`;
  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", script, useFolder()], { cwd: PROJECT });
  expect(JSON.parse(printed.toString())).toEqual(["bg-1", { kind: "exited", code: 3 }, "hi\n"]);
});
