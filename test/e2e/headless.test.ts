import { expect, test } from "vitest";
import {
  background,
  bash,
  count,
  gate,
  nothingLeft,
  noticesIn,
  open,
  running,
  startHeadless,
} from "../support/core-helpers.ts";
import { useHome } from "../support/fixtures.ts";
import type { Home } from "../support/home.ts";
import { textOf } from "../support/model.ts";
import { isNotice } from "../support/pi.ts";
import { until } from "../support/until.ts";

const requested = (home: Home, n: number) => until(() => home.model.requests.length >= n, `request ${n}`);
const told = (home: Home) => noticesIn(home.model.requests.at(-1)).join("\n");
const results = (home: Home) =>
  home.model.requests
    .at(-1)
    .body.messages.filter(({ role }) => role === "tool")
    .map(textOf);

test.for(["-p", "--mode json"])("pi %s stays open for a job, and not for a service", async (flags) => {
  const mode = flags.split(" ");
  const home = await useHome();
  home.model.respond = ({ news }) => (news.map(textOf).some(isNotice) ? { text: "final answer" } : undefined);
  const pi = startHeadless(
    home,
    [bash("echo READY; sleep 300", { waitFor: "READY" }), background(`${gate()}; echo built`)],
    mode,
  );
  await requested(home, 3);
  open(home);
  const { code, stdout, stderr } = await pi.done;
  expect(code).toBe(0);
  if (mode[0] === "-p") expect(stdout).toBe("final answer\n");
  else {
    const events = stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(textOf(events.findLast((e) => e.type === "message_end").message)).toBe("final answer");
  }
  expect(results(home)[1]).toMatch(/stays open.*600 s/);
  expect(told(home)).toMatch(/bg-2 exited \(code 0\)[\s\S]*\nbuilt\n/);
  expect(count(told(home), "exited")).toBe(1);
  expect(home.model.requests).toHaveLength(4);
  expect(stderr).toMatch(/^[^\n]*bg-1.*sleep 300\n$/);
  await nothingLeft(pi);
});

test("at the limit the model is told what is stopped, while a job with a later deadline runs on", async () => {
  const home = await useHome({ settings: { backgroundBash: { headlessWaitSeconds: 0.3 } } });
  const pi = startHeadless(home, [[background("sleep 300"), background(gate(), { timeout: 200 })]]);
  await requested(home, 3);
  expect(told(home)).toMatch(/bg-1 killed.*headlessWaitSeconds/);
  open(home);
  expect(await pi.done).toEqual({ code: 0, stdout: "ok\n", stderr: "" });
  expect(told(home)).toContain("bg-2 exited (code 0)");
  await nothingLeft(pi);
});

test("print mode promotes only calls that wait for a text", async () => {
  const home = await useHome({ env: { PI_BG_BASH_PROMOTE_MS: "100" } });
  const pi = startHeadless(home, [bash("true; sleep 0.5; echo stayed"), bash("true; sleep 300", { waitFor: "READY" })]);
  expect(await pi.done).toMatchObject({ code: 0, stdout: "ok\n" });
  expect(results(home)).toEqual(["stayed\n", expect.stringContaining("moved to the background as task bg-1")]);
  await nothingLeft(pi);
});

test.for(["SIGTERM", "SIGINT", "SIGHUP"] as const)("%s ends the wait and its jobs", async (signal) => {
  const home = await useHome();
  const pi = startHeadless(home, [background("sleep 300")], ["--mode", "json"]);
  let printed = "";
  pi.child.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  await running(home, "sleep 300");
  await until(() => printed.includes('"text":"ok"'), "the model's last answer");
  pi.child.kill(signal);
  expect((await pi.done).code).not.toBe(0);
  expect(home.model.requests).toHaveLength(2);
  await nothingLeft(pi);
});

test("a provider failure ends the run without waiting for its jobs", async () => {
  const home = await useHome();
  home.model.respond = () => (home.model.requests.length > 1 ? { status: 400 } : undefined);
  const pi = startHeadless(home, [background("sleep 300")]);
  expect(await pi.done).toMatchObject({ code: 1, stderr: expect.stringContaining("bg-1") });
  await nothingLeft(pi);
});

test("jobs that end one after another are each told, and what a command left behind is named at exit", async () => {
  const home = await useHome();
  const pi = startHeadless(home, [
    [bash("sleep 300 &"), background(gate("a"), { name: "a" }), background(`${gate("b")}; exit 1`, { name: "b" })],
  ]);
  await requested(home, 2);
  open(home, "a");
  await requested(home, 3);
  open(home, "b");
  expect(await pi.done).toEqual({ code: 0, stdout: "ok\n", stderr: expect.stringMatching(/^.*sleep 300 &\n$/) });
  expect(told(home).match(/\(\w\) exited \(code \d\)/g)).toEqual(["(a) exited (code 0)", "(b) exited (code 1)"]);
  expect(home.model.requests).toHaveLength(4);
  await nothingLeft(pi);
});
