import { expect, test } from "vitest";
import { bash, count, finish } from "../support/core-helpers.ts";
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

test("a result whose output is not UTF-8 says so once, and no other does", async () => {
  const pi = await usePi();
  const gbk = "printf '\\xb1\\xe0\\xd2\\xeb\\n\\xca\\xa7\\xb0\\xdc\\n'";
  const { id } = await finish(pi, gbk);
  const serve = `${gbk}; echo up; while read line; do [ "$line" = gbk ] && ${gbk}; echo "got $line"; done`;
  const invalid = await pi.run([
    bash(gbk),
    bash(`${gbk}; exit 1`),
    bash(`${gbk}; sleep 300`, { timeout: 2 }),
    bash(`${gbk}; echo up; sleep 300`, { waitFor: "up" }),
    bash(serve, { waitFor: "up", stdin: "pipe", name: "piped" }),
    bash(serve, { waitFor: "up", stdin: "pty" }),
    ["bash_send", { id: "piped", input: "gbk<Enter>" }],
    ...[{}, { fromLine: 1 }, { digest: true }].map((how) => ["bash_output", { id, ...how }]),
    ["bash_output", { id: (await finish(pi, gbk)).id, latest: true }],
  ]);
  for (const { text, data } of invalid) {
    expect.soft(count(text, "not valid UTF-8"), text).toBe(1);
    expect.soft(data?.output ?? "").not.toContain("UTF-8");
  }
  const valid = await pi.run([
    bash("printf '\\xef\\xbf\\xbd \\xe2\\x82'; sleep 0.2; printf '\\xac\\n'"),
    ["bash_send", { id: "piped", input: "ascii<Enter>" }],
    ["bash_output", { id }],
  ]);
  for (const { text } of valid) expect.soft(text).not.toContain("UTF-8");
});
