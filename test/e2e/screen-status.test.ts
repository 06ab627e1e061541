import { expect, test } from "vitest";
import { textOf } from "../support/model.ts";
import { isNotice } from "../support/pi.ts";
import { KEYS } from "../support/terminal.ts";
import { inBackground, useTerminal, waitAt } from "../support/terminal-fixture.ts";

const sentTo = ({ home }) => home.model.requests.flatMap(({ news }) => news.map(textOf));
const SERVER = `node -e 'require("net").createServer().listen(0, "127.0.0.1")'`;

test("the widget, the footer and the chat show what runs and how it ended", async () => {
  const pi = await useTerminal({ rows: 60 });
  await pi.play([
    ["bash", { command: SERVER, server: true, name: "web" }],
    inBackground(`echo 'step' 5/10; ${waitAt("go")}; echo the rea''son; exit 2`, { name: "build", timeout: 600 }),
    ["bash_watch", { id: "build", text: "step" }],
    inBackground("sleep 300"),
    inBackground("sleep 301", { name: "fourth" }),
  ]);
  await pi.see(/● web +\d+s +:\d+ /);
  await pi.see(/● build +\d+s\/10m00s +1 match +█████░░░░░ +step 5\/10/);
  await pi.see("+1 more");
  expect(await pi.see("bg: 4")).toMatch(/\(background ·\s+name build · timeout 600s\)/);

  pi.open("go");
  const screen = await pi.see(/✗ bg-2 \(build\) exited \(code 2\)/);
  expect(screen).not.toMatch(/the reason|Automatic|A notice will/);
  await pi.see("bg: 3");
  await pi.play([inBackground("sleep 302", { name: "fifth" })]);
  await pi.see("+1 more");
  pi.press(KEYS.expand);
  await pi.see("the reason");
  await pi.see("● fifth");
});

test("the hint shows, and the shortcut, /bg now and a message each move a command to the background", async () => {
  const pi = await useTerminal();
  const ways = [() => pi.press(KEYS.background), () => pi.submit("/bg now"), () => pi.submit("are you there?")];
  for (const [index, promote] of ways.entries()) {
    pi.submit(JSON.stringify([["bash", { command: `printf 'wor''king${index}'; sleep 300` }]]));
    await pi.see(`working${index}`);
    await pi.see("(ctrl+shift+b to background)");
    promote();
    await pi.see(`moved to the background as task bg-${index + 1}`);
    await pi.gone("(ctrl+shift+b to background)");
    await pi.see(/\n ok\s+● bg-1/);
  }
  expect(sentTo(pi).filter((text) => text.includes("Output so far:\nworking"))).toHaveLength(3);
  expect(sentTo(pi)).toContain("are you there?");
});

test("two reloads with the widget showing keep the task, and its end is told once", async () => {
  const pi = await useTerminal();
  await pi.play([inBackground(`while [ ! -e go ]; do echo tick; sleep 0.02; done`)]);
  await pi.see(/● bg-1 .*tick/);
  await pi.see(/\n ok\s+● bg-1/);
  for (const _round of [1, 2]) {
    pi.submit("/reload");
    await pi.see("Reloaded");
    await pi.acceptsCommands();
    expect(await pi.see(/● bg-1 .*tick/)).not.toMatch(/A notice will|Reloaded/);
  }
  pi.submit("/bg");
  await pi.see(/›● bg-1 +running/);
  pi.open("go");
  await pi.see(/›✓ bg-1 +exited \(code 0\)/);
  pi.press("q");
  await pi.see("✓ bg-1 exited (code 0)");
  await pi.play([["bash_tasks", {}]]);
  expect(sentTo(pi).filter(isNotice)).toHaveLength(1);
  expect(pi.text()).not.toContain("bg: ");
});

test.each(["fullscreen", "regular"])(
  "in %s mode everything fits 20 columns, and output only sets colours",
  async (tuiMode) => {
    const pi = await useTerminal({ settings: { tuiMode } });
    const hostile = String.raw`printf '\033]0;ti''tle\007\033]52;c;eA==\007\033[5;5H\033[35mpur''ple\033[0m\n'`;
    await pi.play([inBackground(`${hostile}; printf '\\t列%.0s' $(seq 200); sleep 300 # ${"🚀".repeat(30)}`)]);
    await pi.see(/● bg-1 .*列/);
    pi.resize(20, 20);
    await pi.see(/● bg-1 .*…/);
    pi.submit("/bg");
    await pi.see("q close");
    await pi.see("purple");
    expect(pi.cellAt("purple").getFgColor()).toBe(5);
    pi.press(KEYS.enter);
    await pi.see("esc back");
    pi.press("w");
    await pi.see(/(列.*\n.*){10}/);
    pi.resize(100, 30);
    await pi.see("w unwrap");
    pi.press("q");
    await pi.see("q close");
    pi.press("q");
    await pi.see("bg: 1");
    expect(pi.raw()).not.toMatch(/\x1b\]0;title|\x1b\]52;/);
    expect(pi.emulator.modes.mouseTrackingMode === "none").toBe(tuiMode === "regular");
  },
);

test("the widget puts a red watcher, a server that stopped listening and a question first, and marks them", async () => {
  const pi = await useTerminal({ settings: { backgroundBash: { widgetRows: 2 } }, columns: 160, rows: 20 });
  const round = (...lines: string[]) => `printf '%s\\n' ${lines.map((line) => `'${line}'`).join(" ")}`;
  const red = round(
    "Starting compilation in watch mode...",
    "a.ts(1,7): error TS2322: no good",
    "Found 1 error. Watching for file changes.",
  );
  const green = round(
    "File change detected. Starting incremental compilation...",
    "Found 0 errors. Watching for file changes.",
  );
  const server = `${SERVER} & ${waitAt("crash")}; echo 'TypeError: boom'; kill $!; sleep 300`;
  for (const [index, line] of [
    "--name idle sleep 300",
    `--name api --server ${server}`,
    `--name types --watcher ${red}; ${waitAt("fix")}; ${green}; sleep 300`,
    `--name setup --pty ${waitAt("ask")}; read -p 'Overwrite? [y/N] '`,
  ].entries()) {
    pi.submit(`/bg run ${line}`);
    await pi.see(`Started bg-${index + 1}`);
  }
  await pi.see(/ ✗ types +round 1 failed .*Found 1 error.*TS2322.*\n ● idle .*\n +\+2 more\n/);
  pi.submit("/bg");
  await pi.see(/›✗ bg-3 \(types\) +running, round 1 failed.*\(api\) +running .* :\d+/s);
  pi.press("q");
  pi.open("crash");
  await pi.see(/ ✗ api +not listening .*TypeError: boom\n ✗ types/);
  pi.open("ask");
  await pi.see("+2 more, 1 in trouble");
  pi.open("fix");
  await pi.see(/ ✗ api .*\n \? setup +waiting for input .*Overwrite\? \[y\/N\]\n +\+2 more\n/);
  pi.press(KEYS.expand);
  await pi.see(/● types .* passed/);
  expect(pi.home.model.requests).toEqual([]);
});
