// How a foreground command runs when no log can be written.
import { execFileSync } from "node:child_process";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { runUnlogged } from "../../src/process/executions/unlogged.ts";
import { pidExists } from "../../src/process/pid.ts";
import { useFolder } from "../support/streams.ts";
import { until } from "../support/until.ts";

function run(script: string, options = {}, cwd = useFolder()) {
  const seen = { text: "" };
  const onData = (bytes) => (seen.text += bytes);
  return { seen, cwd, ended: runUnlogged(["bash", "-c", script], cwd, { env: process.env, onData, ...options }) };
}

test("output that waits unread while Pi is busy after the exit is not lost", async () => {
  const waitAt = (file) => `until [ -e ${file} ]; do sleep 0.01; done`;
  const { seen, cwd, ended } = run(`(${waitAt("go")}; echo last; : >done) & echo $$; exit 3`);
  while (!seen.text || pidExists(Number(seen.text))) await nextTurn();
  execFileSync("bash", ["-c", `: >go; ${waitAt("done")}; sleep 0.2`], { cwd });
  expect([await ended, seen.text]).toEqual([{ exitCode: 3 }, expect.stringMatching(/\nlast\n$/)]);
});

test("it has both outputs and a signal's code, and does not wait for what is left running", async () => {
  const { seen, ended } = run("sleep 600 & echo $! >&2; kill -TERM $$");
  expect(await ended).toEqual({ exitCode: 143 });
  expect(process.kill(Number.parseInt(seen.text, 10))).toBe(true);
});

test("Esc and a timeout end it with the errors that Pi's tool knows", async () => {
  const esc = new AbortController();
  const { seen, ended } = run("echo $$; sleep 600", { signal: esc.signal });
  await until(() => seen.text, "its start");
  esc.abort();
  await expect(ended).rejects.toThrow(/^aborted$/);
  expect(pidExists(Number(seen.text))).toBe(false);
  await expect(run("sleep 600", { timeout: 0.1 }).ended).rejects.toThrow(/^timeout:0.1$/);
  await expect(run("true", {}, "/no/such/folder").ended).rejects.toThrow("ENOENT");
});
