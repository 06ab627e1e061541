import { expect, test } from "vitest";
import { finish } from "../support/core-helpers.ts";
import { usePi } from "../support/fixtures.ts";

test("the model reads what was meant, in the foreground and in the background", async () => {
  const pi = await usePi();
  const cases = [
    ["printf 'set -e\\r\\n' >run.sh; LC_ALL=C bash run.sh || true", /^run\.sh: line 1: set: -␍: invalid option\n/],
    ["printf 'copied 10%%\\b\\b\\b99%%\\n'", /^copied 99%\n$/],
    ["printf 'step 1\\e[2K\\e[1Gdone\\n'", /^done\n$/],
    ["touch a.c b.c; find a.c b.c -print0", /^a\.c b\.c$/],
    ["printf 'north\\rsouth\\r'", /^north ␍ south$/],
  ] as const;
  for (const [command, output] of cases) {
    expect.soft((await pi.call("bash", { command })).text, command).toMatch(output);
    const { id } = await finish(pi, command);
    expect.soft((await pi.call("bash_output", { id })).data.output, command).toMatch(output);
  }
});

test("a terminal's spinner leaves no frame, and a huge count is cut down", async () => {
  const pi = await usePi();
  const outputOf = async (command: string) => {
    const args = { command: `${command}; echo; echo over; read`, stdin: "pty", waitFor: "over" };
    const start = await pi.call("bash", args);
    const log = await pi.call("bash_output", { id: start.data.task_id, fromLine: 1 });
    return [start.data.output.trim(), log.data.output.trim()];
  };
  const spinner = "for frame in ⠙ ⠹ ⠸; do printf '%s\\e[1G\\e[0K' $frame; done; printf 'npm error'";
  expect(await outputOf(spinner)).toEqual(["npm error\nover", "npm error\nover"]);
  // Unclamped, the emulator would take hours over these.
  for (const output of await outputOf("printf '\\e[2000000000Sx\\e[2000000000b'")) {
    expect(output).toMatch(/^x{500,501}\nover$/);
  }
});
