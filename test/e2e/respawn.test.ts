// A command that is started again when it fails, with real processes. test/tools/respawn.test.ts has the timing.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { rolledParts } from "../../src/streams/log/rolled.ts";
import { bash, ended, gate, logFolder, open } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";
import { piBgIn } from "../support/pi-bg.ts";
import { until } from "../support/until.ts";

const COUNT_RUN = "n=$(($(cat runs 2>/dev/null) + 1)); echo $n >runs";

test.for([undefined, "pty"])("it stays one task with one log, also through /reload (stdin: %s)", async (stdin) => {
  const pi = await usePi();
  const command = `${COUNT_RUN}; [ $n = 1 ] && (trap '' HUP; exec sleep 601) & echo up $n; ${gate("go$n")}; exit $((n % 3))`;
  await pi.run([bash(command, { name: "worker", respawn: true, waitFor: "up", stdin })]);
  const path = join(await logFolder(pi), "bg-1.log");
  open(pi.home, "go1");
  await until(() => readFileSync(path, "utf8").includes("up 2"), "the second run");
  await ended(pi.home, "sleep 601");
  await pi.reload();
  open(pi.home, "go2");
  await until(() => readFileSync(path, "utf8").includes("up 3"), "the third run");
  expect(readFileSync(path, "utf8")).not.toContain("__PI_BG_");
  const { data } = await pi.call("bash_output", { id: "worker", fromLine: 1 });
  expect(data).toMatchObject({ task_id: "bg-1", state: "running", restarts: 2, output: "up 1\nup 2\nup 3\n" });
  const listed = async () => JSON.parse((await piBgIn(pi.home)("ls", "--json")).stdout)[0];
  await until(async () => (await listed()).memory_bytes > 0, "pi-bg to see the newest run's processes");
  expect(await listed()).toMatchObject({ restarts: 2 });
  open(pi.home, "go3");
  await pi.notice(/bg-1 \(worker\) exited \(code 0\).*2 restarts/);
  expect((await piBgIn(pi.home)("logs", "worker")).stdout).toBe("up 1\nup 2\nup 3\n");
});

test.for([undefined, "pty"])("its log goes on rolling across runs (stdin: %s)", { timeout: 90_000 }, async (stdin) => {
  const pi = await usePi({ settings: { backgroundBash: { logLimitBytes: 20_000 } } });
  // A log rolls no more often than every 10 s, so each run waits for that. Two runs' output is more than one file's.
  const lines = `seq -f '%099g' $((n * 120 - 119)) $((n * 120))`;
  const command = `${COUNT_RUN}; [ $((n % 2)) = 0 ] && sleep 11; ${lines}; [ $n = 4 ] || exit 1; exec sleep 601`;
  await pi.run([bash(command, { name: "chatty", respawn: true, stdin })]);
  await pi.call("bash_output", { id: "chatty", waitFor: "0480", wait: 80 });
  expect(rolledParts(join(await logFolder(pi), "bg-1.log")).map(({ start }) => start > 0)).toEqual([true]);
  const { data } = await pi.call("bash_output", { id: "chatty", fromLine: 479 });
  expect(data).toMatchObject({ state: "running", restarts: 3, output: expect.stringMatching(/^0+479\n0+480\n$/) });
});
