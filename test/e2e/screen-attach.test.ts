import { expect, test } from "vitest";
import { textOf } from "../support/model.ts";
import { KEYS } from "../support/terminal.ts";
import { inBackground, useTerminal, waitAt } from "../support/terminal-fixture.ts";
import { until } from "../support/until.ts";

const modesOf = ({ emulator }) => ({
  ...emulator.modes,
  synchronizedOutputMode: false,
  buffer: emulator.buffer.active.type,
});

test.each(["fullscreen", "regular"])("in %s mode the person attaches, types, resizes and leaves", async (tuiMode) => {
  const pi = await useTerminal({ settings: { tuiMode } });
  await pi.play([
    inBackground(`${waitAt("go")}; echo meanwhile`),
    ["bash", { command: "echo ear''lier; PS1='sh> ' sh", stdin: "pty", name: "shell", waitFor: "sh> " }],
  ]);
  await pi.see(/\n ok\s+● bg-1/);
  const before = modesOf(pi);
  pi.submit("/bg attach shell");
  await pi.see(/^earlier\nsh>.*ctrl\+\] leaves/s);
  pi.press("stty size\r");
  await pi.see("30 100");
  pi.resize(90, 25);
  pi.press(`until [ "$(stty size)" = "25 90" ]; do sleep 0.02; done; echo re''sized\r`);
  await pi.see("resized");

  pi.press(String.raw`printf '\033[?1h\033[?1002h\033[?1006h\033[?1004h\033[?2004h\033='; cat -v`, "\r");
  await until(() => pi.emulator.modes.applicationKeypadMode, "the program's modes to reach the terminal");
  expect(pi.emulator.modes).toMatchObject({
    mouseTrackingMode: "drag",
    sendFocusMode: true,
    applicationCursorKeysMode: true,
  });
  pi.press("\x1b[<0;3;4M\x1b[I");
  await pi.see("^[[<0;3;4M^[[I");

  pi.open("go");
  await until(
    () => pi.home.model.requests.at(-1).news.some((message) => textOf(message).includes("meanwhile")),
    "the notice",
  );
  expect(pi.text()).not.toContain("exited");
  pi.press(KEYS.leave);
  await pi.see("✓ bg-1 exited (code 0)");
  expect(await pi.see("bg: 1")).not.toContain("ctrl+] leaves");
  expect(modesOf(pi)).toEqual(before);
  await pi.play([["bash_tasks", {}]]);
  await pi.see("bg-2 (shell) | running");
});

test("a password typed while attached reaches the task alone, and the last screen stays", async () => {
  const pi = await useTerminal();
  await pi.play([
    inBackground("echo pla''in; sleep 300"),
    [
      "bash",
      { command: `read -rsp 'Password: ' secret; echo "length ${"$"}{#secret}"`, stdin: "pty", waitFor: "Password" },
    ],
  ]);
  pi.submit("/bg");
  await pi.see("›● bg-2");
  pi.press("a");
  await pi.see(/^Password:/);
  pi.press("hunter2\r");
  await pi.see(/length 7.*bg-2 exited \(code 0\), read-only/s);
  pi.press(KEYS.leave);
  await pi.see("›✓ bg-2");
  pi.press(KEYS.up, "a");
  await pi.see(/ plain\n.*attached read-only.*ctrl\+\] leave/s);
  pi.press(KEYS.leave);
  await pi.see("›● bg-1");
  await until(() => JSON.stringify(pi.home.model.requests).includes("length 7"), "the notice");
  expect(JSON.stringify(pi.home.model.requests)).not.toContain("hunter2");
});
