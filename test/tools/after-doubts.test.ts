// What `after` makes of a change that a watcher has not run for, or has run only some tests for.
import { describe, expect, test } from "vitest";
import { fakeTools } from "../support/fake-tools.ts";

const RAN_WITHOUT_DOUBT = /^(?!.*When it started).*exited \(code 0\)/s;
const SERVER = { command: "manage.py runserver", server: true };

/** A task named `w` that has come up, and a command that comes after it. */
async function after(args, banner = "listening on :80\n") {
  const world = fakeTools({ files: ["app/cost.py", "app/urls.py"] });
  await world.call("bash", { name: "w", ...args }, () => {
    world.command("w").ports = args.server ? [80] : [];
    world.command("w").print(banner);
  });
  await world.pass(5000);
  /** All that the model reads of it. */
  async function smoke() {
    const { text, data } = await world.call("bash", { command: "smoke", after: ["w"], background: true });
    await world.pass(20_000);
    world.command(data.task_id)?.exit(0);
    await world.pass(5000);
    return `${text}\n${world.notice()}`;
  }
  return { ...world, smoke };
}

test("a command runs after the removal of a file that nothing imports, and is told", async () => {
  const { shell, remove, smoke } = await after(SERVER);
  await shell(() => remove("app/cost.py"));
  expect(await smoke()).toMatch(/exited \(code 0\).*w had not run since app\/cost\.py was removed\./s);
});

test("a command is told that a watcher gave no verdict", async () => {
  const { smoke } = await after({ command: "jest --watch", watcher: true }, "No tests found.\n");
  expect(await smoke()).toContain("When it started, w had not said that it passed.");
});

test("a command is told of an edit that the server let pass", async () => {
  const { edit, smoke } = await after(SERVER);
  expect(await smoke()).toMatch(RAN_WITHOUT_DOUBT);
  await edit("app/cost.py");
  expect(await smoke()).toContain("When it started, w had not run since app/cost.py changed.");
});

test("a server that does not reload, such as a database, has nothing to do with changes", async () => {
  const { shell, remove, edit, smoke } = await after({ command: "redis-server", server: true });
  await edit("app/urls.py");
  await shell(() => remove("app/cost.py"));
  expect(await smoke()).toMatch(RAN_WITHOUT_DOUBT);
});

describe("a runner that reruns only related files", () => {
  const totals = (word, files) =>
    ` Test Files  ${files} ${word} (${files})\n      Tests  3 ${word} (3)\n Waiting for file changes...\n`;

  async function runner() {
    const world = await after({ command: "vitest", watcher: true }, totals("passed", 3));
    async function rerun(file, text) {
      await world.edit(file);
      await world.pass(300);
      world.command("w").print(` RERUN  ${file} x1\n`);
      await world.pass(500);
      world.command("w").print(text);
      await world.pass(5000);
    }
    return { ...world, rerun };
  }

  test("lets a command run, and says how far its pass goes", async () => {
    const { rerun, smoke } = await runner();
    await rerun("app/urls.py", totals("passed", 1));
    expect(await smoke()).toContain("When it started, w had run only related test files.");
  });

  test("names the test file that holds a command back", async () => {
    const { rerun, smoke } = await runner();
    await rerun("app/cost.py", ` FAIL  old.test.js > adds\n${totals("failed", 1)}`);
    await rerun("app/urls.py", totals("passed", 1));
    expect(await smoke()).toContain("old.test.js failed, and has not passed since. If it is gone, restart the task.\n");
  });
});
