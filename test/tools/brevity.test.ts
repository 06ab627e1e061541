// Each thing is said once, and costs no more turns than it must.
import { expect, test } from "vitest";
import { fakeTools } from "../support/fake-tools.ts";
import { fakeWatcher } from "../support/fake-watchers.ts";

const BANNER = `${"  _.-``__ ''-._ a logo\n".repeat(20)}Warning: no config file\n  ➜  Local: http://localhost:5173/app\n  ➜  press h for help\n`;

test("a good start is its URL and its warning, and the banner stays in the log", async () => {
  const { call, command } = fakeTools();
  const { text, data } = await call("bash", { command: "dev", server: true }, () => {
    command().print(BANNER);
    command().ports = [5173];
  });
  expect(text).toBe(
    "Task bg-1 is running, listening on port 5173.\nhttp://localhost:5173/app\nWarning: no config file",
  );
  expect([data.output, (await call("bash_output", { id: "bg-1", fromLine: 1 })).data.output]).toEqual([BANNER, BANNER]);
});

test("a failure that the model saw last round is one line, and asking again shows it", async () => {
  const { change, verdict } = await fakeWatcher();
  expect((await change("edit", true).then(verdict)).text).toContain("TS2322");
  expect((await change("edit", true, "b.ts").then(verdict)).text).toBe(
    "bg-1 (w): round 3 failed: still failing as before.",
  );
  expect((await verdict()).text).toContain("TS2322");
});

test("a task that has also ended by the end of its response leaves that to its notice", async () => {
  const { begin, settle, command, scheduler, notice } = fakeTools();
  scheduler.schedule(() => command("build").exit(0), 1000);
  scheduler.schedule(() => command("deploy").finish("deployed\n", 0), 3000);
  const [, deploy] = await settle(
    Promise.all([
      begin("bash", { command: "build", name: "build", background: true }),
      begin("bash", { command: "deploy", name: "deploy", background: true, after: ["build"] }),
      begin("bash", { command: "serve", name: "api", background: true }),
      begin("bash_output", { id: "api", wait: 10 }),
    ]),
  );
  expect(deploy.text).not.toContain("exited");
  expect(deploy.data.exit_code).toBeUndefined();
  expect(notice()).toMatch(/\(deploy\) exited \(code 0\).*deployed/s);
});

test("a task that has started by the end of its response says so", async () => {
  const { begin, settle, command, scheduler } = fakeTools();
  scheduler.schedule(() => command("build").exit(0), 1000);
  const [, deploy] = await settle(
    Promise.all([
      begin("bash", { command: "build", name: "build", background: true }),
      begin("bash", { command: "deploy", background: true, after: ["build"] }),
      begin("bash_output", { id: "build", wait: 60 }),
    ]),
  );
  expect([deploy.text, deploy.data.state]).toEqual([
    expect.stringMatching(/^Task bg-2 has started: running\./),
    "running",
  ]);
});

test("the last answer to a program that then exits has the end, and no notice follows", async () => {
  const { call, command, scheduler, pass, notice } = fakeTools();
  await call("bash", { command: "setup", stdin: "pipe" }, () => command().print("Name? "));
  const { data } = await call("bash_send", { id: "bg-1", input: "x<Enter>" }, () => {
    command().print("Saved.");
    scheduler.schedule(() => command().exit(0), 100);
  });
  await pass(1000);
  expect([data.state, notice()]).toEqual(["exited", ""]);
});

test("a repeating watch backs off while its matches say the same, drops nothing, and wakes at once for a new message", async () => {
  const { call, command, pass, hear, now, engine } = fakeTools({ logLimitBytes: 0 });
  await call("bash", { command: "api", background: true });
  await call("bash_watch", { id: "bg-1", text: "ERROR", repeat: true });
  const wakes = [];
  let told = 0;
  async function second(line) {
    command().print(line);
    await pass(1000);
    for (const { event } of hear()) {
      wakes.push(now());
      told += Number(/printed (\d+)/.exec(event)[1]);
    }
  }
  for (let count = 0; count < 600; count++) await second(count % 2 ? "" : `ERROR request ${count} timed out\n`);
  const within = (from, to) => wakes.filter((at) => at > from * 1000 && at <= to * 1000).length;
  expect([within(0, 120), within(120, 360), within(360, 600)]).toEqual([4, 2, 0]);
  await second("ERROR disk full\n");
  expect([wakes.at(-1), told, engine.tasks.get("bg-1").facts.matches]).toEqual([601_000, 301, 301]);
});

test("fromLine with tail reads that many lines from there", async () => {
  const { call, command } = fakeTools();
  await call("bash", { command: "job", background: true });
  command().print("a\nb\nc\nd\ne\n");
  expect((await call("bash_output", { id: "bg-1", fromLine: 2, tail: 2 })).data.output).toBe("b\nc\n");
  expect((await call("bash_output", { id: "bg-1", latest: true, tail: 1 })).data.output).toBe("e\n");
});

test.each([0, 1])("the notice of an exit with code %i leaves out what the model has read", async (code) => {
  const { call, command, pass, notice } = fakeTools();
  await call("bash", { command: "job", background: true });
  command().print("first\nerror: old\n");
  await call("bash_output", { id: "bg-1" });
  command().print("error: new\n");
  command().exit(code);
  await pass(500);
  const text = notice();
  expect([text.includes("error: new"), /first|old/.test(text)]).toEqual([true, false]);
});
