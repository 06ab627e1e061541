import { expect, test } from "vitest";
import { writeExtension } from "../support/core-helpers.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { PROJECT } from "../support/home.ts";
import { CONTROLS } from "../support/pi.ts";
import { KEYS } from "../support/terminal.ts";
import { useTerminal, waitAt } from "../support/terminal-fixture.ts";
import { until } from "../support/until.ts";

const conversation = ({ home }) => JSON.stringify(home.model.requests.at(-1).body.messages);
function countBells({ emulator }) {
  const bells = { count: 0 };
  emulator.onBell(() => bells.count++);
  return bells;
}

test.each([true, false])("with bell %s, the person's task ends in the chat once, and starts no turn", async (bell) => {
  const pi = await useTerminal({ settings: { backgroundBash: { bell } }, rows: 50 });
  const bells = countBells(pi);
  pi.submit("/bg run echo why-$((6*7)); exit 3");
  await pi.see("✗ bg-1 exited (code 3)");
  pi.submit("/reload");
  await pi.see("Reloaded");
  await pi.acceptsCommands();
  expect(pi.home.model.requests).toEqual([]);
  expect(bells.count).toBe(Number(bell));

  await pi.play([["bash_tasks", {}]]);
  expect(JSON.stringify(pi.home.model.requests[0].news)).toMatch(/exited \(code 3\).*why-42.*The user started it/);
  pi.press(KEYS.expand);
  expect((await pi.see("why-42")).match(/✗ bg-1 exited/g)).toHaveLength(1);
});

test("over RPC, the end of the person's task is a notification", async () => {
  const pi = await usePi();
  await pi.command("/bg run exit 3");
  await until(() => pi.notifications().some((text) => text.startsWith("bg-1 exited (code 3)")), "the end");
  expect(pi.home.model.requests).toEqual([]);
});

test("the shortcut moves a !command to the background, and the model never hears of a !!command", async () => {
  const pi = await useTerminal({ rows: 60 });
  for (const [index, start] of ["!echo open", "!!echo secret"].entries()) {
    pi.submit(`${start}-$((1)); ${waitAt("go")}; ${start.replaceAll("!", "")}-$((2))`);
    await pi.see("(ctrl+shift+b to background)");
    pi.press(KEYS.background);
    await pi.see(`moved to the background as task bg-${index + 1}`);
    await pi.gone("(ctrl+shift+b to background)");
  }
  await pi.see(/● bg-2 .*secret-1/);
  await pi.play([
    ["bash_tasks", {}],
    ["bash_output", { id: "bg-2" }],
  ]);
  await pi.see(/\n ok\s+● bg-1/);
  pi.open("go");
  await pi.see("✓ bg-1 exited (code 0)");
  await pi.see("✓ bg-2 exited (code 0)");
  expect(pi.home.model.requests).toHaveLength(3);
  await pi.play([["bash_tasks", {}]]);
  expect(conversation(pi)).toMatch(/open-1.*Unknown task id.*open-2/);
  expect(conversation(pi)).not.toContain("secret");
  pi.submit("/bg bg-2");
  await pi.see(/private.*\n secret-1\n secret-2/);
});

test("a !command otherwise behaves as in Pi: its code, an unfinished line, the person's editor, and Esc", async () => {
  const pi = await useTerminal({ env: { EDITOR: "my-editor" }, settings: { shellCommandPrefix: "n=$((n+1))" } });
  pi.submit('!echo "$EDITOR/$n/$PI_SESSION_ID/"; exit 4');
  await pi.see(/my-editor\/1\/\/.*exit 4\)/s);
  pi.submit("!printf half-$((1)); sleep 300");
  await pi.see("half-1");
  pi.press(KEYS.escape);
  await pi.see("cancelled");
  expect(pi.home.processes().map(({ command }) => command)).not.toContain("sleep 300");
  pi.submit("/bg");
  await pi.see("No background tasks");
});

test.each(["before", "after"])("an extension that handles ! keeps it when it loads %s us", async (order) => {
  const home = await useHome();
  const other = writeExtension(
    home,
    "other",
    `pi.on("user_bash", () => ({ result: { output: "ran elsewhere", exitCode: 0, cancelled: false, truncated: false } }));`,
  );
  const extensions = order === "before" ? [other, PROJECT, CONTROLS] : [PROJECT, other, CONTROLS];
  const pi = await useTerminal({ home, extensions });
  pi.submit("!echo here-$((1))");
  expect(await pi.see("ran elsewhere")).not.toContain("here-1");
});
