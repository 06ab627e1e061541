import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { background, bash, finish, logFolder } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";

const PIPED = "sh -c \"echo 'not ok: adds tax'; seq 40; exit 3\" | tail -100";
const HID = "but its pipe hid a failure (code 3)";

test("a task whose pipe hid a failure keeps bash's code, says so with a digest, and is remembered so", async () => {
  const pi = await usePi();
  const { id, notice } = await finish(pi, PIPED);
  expect(notice).toMatch(/exited \(code 0\) after [\d.]+s, but its pipe hid a failure \(code 3\).*not ok: adds tax/s);
  expect((await pi.call("bash_output", { id })).data.exit_code).toBe(0);
  expect((await finish(pi, "yes | head -1")).notice).not.toContain("hid");
  await pi.run([bash(PIPED, { stdin: "pty", name: "terminal" })]);
  expect((await pi.call("bash_output", { id: "terminal", wait: 60 })).text).toContain(HID);
  expect(readdirSync(await logFolder(pi)).filter((name) => name.endsWith(".pipe"))).toEqual([]);

  const { sessionFile } = await pi.state();
  await pi.stop();
  const resumed = await usePi({ home: pi.home, args: ["--session", sessionFile] });
  expect((await resumed.call("bash_output", { id })).text).toContain(HID);
});

test("nothing runs after it, also in the foreground, whose own result is as Pi's", async () => {
  const pi = await usePi();
  const deploy = (after) => bash("touch deployed", { after: [after] });
  const [, afterTask, foreground, afterForeground] = await pi.run([
    [background(PIPED, { name: "tests" }), deploy("tests")],
    [bash(PIPED, { name: "again" }), deploy("again")],
  ]);
  for (const { text } of [afterTask, afterForeground]) expect(text).toContain(`exited (code 0), ${HID}`);
  expect(readdirSync(pi.home.cwd)).toEqual([]);
  const { text, data, isError } = await (await usePi({ extensions: [] })).call("bash", { command: PIPED });
  expect(foreground).toMatchObject({ text, isError, data: { output: data.output, exit_code: 0 } });
});
