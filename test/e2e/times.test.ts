// Times of real output: for the model, in pi-bg and on the screen.
import { expect, test } from "vitest";
import { background, bash, gate, open } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { piBgIn } from "../support/pi-bg.ts";
import { KEYS } from "../support/terminal.ts";
import { inBackground, useTerminal, waitAt } from "../support/terminal-fixture.ts";
import { until } from "../support/until.ts";

/** Prints its name and the time. The pauses keep it apart from the next line by more than a look at the log's size. */
const stamp = (name) => `sleep 1; node -p '"${name} " + new Date().toISOString()'; sleep 1`;
const timeOf = (name, text) => Date.parse(new RegExp(`${name} (\\S+Z)`).exec(text)[1]);
const TIME = "\\d\\d:\\d\\d:\\d\\d";
/** On a busy machine the looks come late, and a time becomes two. */
const WHEN = `${TIME}(?: to ${TIME})?`;

test("a promoted command's times reach the model and pi-bg, also once Pi is gone", async () => {
  const home = await useHome();
  const pi = await usePi({ home });
  const piBg = piBgIn(home);
  const command = `${stamp("one")}; ${stamp("two")}; echo up; ${gate()}; printf last; ${gate("end")}`;
  const [started] = await pi.run([bash(command, { waitFor: "up", name: "api" })]);
  const since = new Date(timeOf("two", started.text) - 1).toISOString();
  const read = await pi.call("bash_output", { id: "api", since });
  expect(read.data.output).toMatch(new RegExp(`^\\[${WHEN}\\]\ntwo \\S+\n(\\[${WHEN}\\]\n)?up\n$`));

  const following = piBg("logs", "-f", "--times", "--since", since, "api");
  await until(() => following.printed.stdout.includes("up"), "the past");
  open(home);
  await pi.call("bash_output", { id: "api", waitFor: "last" });
  const printedBy = Date.now();
  await until(() => Date.now() > printedBy + 2000, "a silence before the end");
  open(home, "end");
  const followed = await following;
  expect(followed.stdout).toMatch(new RegExp(`^${WHEN} two \\S+\n${WHEN} up\n${WHEN} last\n$`));
  await pi.stop();

  expect((await piBg("logs", "--since", since, "api")).stdout).toMatch(/^two \S+\nup\nlast$/);
  expect((await piBg("logs", "--since", since, "-n", "1", "api")).stdout).toBe("last");
  expect((await piBg("logs", "--since", new Date(printedBy + 1900).toISOString(), "api")).stdout).toBe("");
  expect(await piBg("logs", "--since", "soon", "api")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"5m"'),
  });
});

test("pi-bg logs --since reads through a name's earlier runs", async () => {
  const home = await useHome();
  const pi = await usePi({ home });
  const piBg = piBgIn(home);
  await pi.run([bash("printf first; exit 3", { name: "api", background: true })]);
  await pi.call("bash_output", { id: "api", wait: 30 });
  await pi.run([bash(`echo second; ${gate()}`, { name: "api", waitFor: "second" })]);
  expect(await piBg("logs", "--since", "10m", "api")).toMatchObject({
    stdout: "first\nsecond\n",
    stderr: expect.stringContaining("bg-1 (api), exited (code 3)"),
  });
  expect(await piBg("logs", "--since", "10m", "-n", "5", "api")).toMatchObject({
    stdout: "second\n",
    stderr: expect.stringMatching(/pi-bg logs \S*bg-1/),
  });
  expect(await piBg("logs", "--since", "10m", "bg-2")).toMatchObject({ stdout: "second\n", stderr: "" });
});

test("what a detached task prints while no Pi runs has bounds", async () => {
  const home = await useHome();
  const pi = await usePi({ home });
  const piBg = piBgIn(home);
  await pi.run([background(`${gate()}; ${stamp("away")}`, { detach: true, name: "soak" })]);
  await pi.stop();
  const leftAt = Date.now();
  open(home);
  await piBg("wait", "soak");
  const { stdout, stderr } = await piBg("logs", "--times", "--since", new Date(leftAt + 500).toISOString(), "soak");
  expect(stdout).toMatch(new RegExp(`^${TIME} to ${TIME} away`));
  expect(stderr).toContain("may be older");
});

test("the log view shows times and goes to one, several logs have their past in order, and the list dates an end", async () => {
  const pi = await useTerminal({ columns: 100 });
  await pi.play([
    inBackground(`seq 100; ${stamp("a1")}; touch a; ${waitAt("b")}; ${stamp("a2")}; seq 3`, { name: "api" }),
    inBackground(`${waitAt("a")}; ${stamp("d1")}; touch b; sleep 300`, { name: "db" }),
  ]);
  await pi.see("exited (code 0)");
  pi.submit("/bg log db api");
  const merged = await pi.see(/api │ a1.*\n db {2}│ d1.*\n api │ a2.*\n api │ 1\n/);
  pi.press("t");
  await pi.see(new RegExp(`^[ ≤]${TIME} db {2}│ d1`, "m"));
  pi.press("q");
  await pi.see(/api\) +exited \(code 0\) .*ended \d\d:\d\d /);
  pi.press("q");
  await pi.gone("Background tasks");
  pi.submit("/bg api");
  await pi.see("? help");
  pi.press(`Tnoon${KEYS.enter}`);
  await pi.see('Invalid time "noon"');
  pi.press(`T${new Date(timeOf("d1", merged)).toISOString()}${KEYS.enter}`);
  await pi.see(new RegExp(`^[ ≤]${TIME}▌a2`, "m"));
  pi.press("t");
  await pi.see(/^▌a2/m);
});
